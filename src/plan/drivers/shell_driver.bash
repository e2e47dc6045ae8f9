# shellcheck shell=bash
# Each command of a session is a new bash, which reads this first. Descriptor 253 holds two texts, each ended by a NUL:
# the script that restores the shell's state, and the command. The new state is written after them, as fields.

# A subshell's state is not the session's. This runs once, as the first end that the shell comes to is the real one.
__jailexec_save() {
    [[ $BASHPID == "$$" ]] || builtin return 0
    builtin unset -f __jailexec_save exit
    builtin unset -v BASH_EXECUTION_STRING
    {
        builtin printf 'options\0%s\0umask\0' "$BASHOPTS"
        builtin umask -p
        builtin printf '\0variables\0'
        builtin declare -p
        # The command ends within a function. Unsetting a local variable of that shows the one that it has hidden.
        [[ ${FUNCNAME[*]:1} == @(|exit) ]] || (
            for _ in "${FUNCNAME[@]:1}"; do
                builtin eval "builtin unset -v $(builtin compgen -v -P ' ' -S " \\")"$'\n' || :
                builtin declare -p
            done
        )
        builtin printf '\0functions\0'
        builtin declare -f
        builtin printf '\0aliases\0'
        builtin alias -p
        builtin printf '\0stack\0'
        ((${#DIRSTACK[@]} < 2)) || builtin printf '%q\n' "${DIRSTACK[@]:1}"
        builtin printf '\0folder\0'
        builtin pwd
        builtin printf '\0'
    } >&253
    # shellcheck disable=SC2317
    __jailexec_save() { :; }
}

# The command may set a trap of its own in place of ours. With stderr closed, "set -x" shows nothing of this.
# In a trap, a bare "exit" keeps the status from before the trap. So it stays bare, and $? is put back for it.
exit() {
    if {
        builtin set -- "$?" "$@"
        __jailexec_save
        __jailexec_return() { builtin return "$1"; }
        __jailexec_return "$1"
    } 2>&-; then
        builtin exit "${@:2}"
    else
        builtin exit "${@:2}"
    fi
}
trap '{ __jailexec_save || :; } 2>&-' EXIT

IFS= read -r -d '' -u 253 BASH_JAILEXEC
IFS= read -r -d '' -u 253 BASH_EXECUTION_STRING
eval "unset -v BASH_JAILEXEC; $BASH_JAILEXEC"
