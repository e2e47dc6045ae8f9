# shellcheck shell=bash disable=SC2154
case $path in
*.py | *.py::*) ;;
*.js | *.mjs | *.cjs) exec node --test "$path" ;;
*.sh) exec bash "$path" ;;
*)
    [ -d "$path" ] || { echo "$path is neither a folder nor a .py, .js or .sh file" >&2 && exit 2; }
    [ ! -f "$path/package.json" ] || exec npm test --prefix "$path"
    [ ! -f "$path/Cargo.toml" ] || exec cargo test --manifest-path "$path/Cargo.toml"
    [ ! -f "$path/go.mod" ] || exec go -C "$path" test ./...
    ! grep -qs '^test *:' "$path/Makefile" || exec make -C "$path" test
    if [ -z "$(find "$path" -name '*.py' -print -quit)" ]; then
        [ -n "$(find "$path" -name '*.*js' -print -quit)" ] || { echo "$path holds no tests" >&2 && exit 2; }
        cd "$path" && exec node --test
    fi
    ;;
esac
! python3 -c 'import pytest' 2>/dev/null || exec python3 -m pytest -q -p no:cacheprovider "$path"
[ -f "$path" ] || exec python3 -m unittest discover -s "$path"
exec python3 -m unittest "$path"
