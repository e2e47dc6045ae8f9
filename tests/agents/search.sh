# Usage: bash search.sh REVERSED
# Prints each place in the jail that holds the text, and then "searched". The text is given backwards, and reaches grep
# through a pipe, so that the search does not find itself.
reversed=$1
holding() { grep -alsF -D skip -f <(rev <<<"$reversed") "$@"; }
env | holding --label=environment
holding /proc/[0-9]*/environ /proc/[0-9]*/cmdline
holding -r . "$HOME" "${TMPDIR:-/tmp}" /etc /jailexec
echo searched
