# shellcheck shell=bash
# Completion for jailexec. The build fills in the tables.

_jailexec_offer() {
    local kind=$1 typed=$2
    case $kind in
    file | directory | command)
        compopt -o filenames 2>/dev/null
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -A "$kind" -- "$typed")
        ;;
    folder) _jailexec_offer directory "$typed" ;;
    *) mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "${kind#word}" -- "$typed") ;;
    esac
}

_jailexec() {
    local -A following=() # from the help
    local -A with_files=() # from the help
    local -A option_values=() # from the help
    local typed=$2 line=$COMP_LINE words=() word
    COMPREPLY=()

    # bash also splits words at = and :, so join those that no space parts.
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        if [[ ${#words[@]} -eq 0 || $line == [[:space:]]* ]]; then words+=("$word"); else words[-1]+=$word; fi
        line=${line#*"$word"}
    done

    local path=jailexec pending='' has_operand='' program=''
    for word in "${words[@]:1:${#words[@]}-2}"; do
        if [[ $program ]]; then
            program='file'
        elif [[ $pending ]]; then
            pending=''
        elif [[ $word == -- ]]; then
            program='command'
            [[ ! $has_operand ]] || program='file'
        elif [[ $word == -* ]]; then
            pending=${option_values[$word]-}
        elif [[ ! $has_operand && $word && " ${following[$path]-} " == *" $word "* ]]; then
            path+=" $word"
        else
            has_operand=yes
        fi
    done

    if [[ $program$pending ]]; then
        _jailexec_offer "$program$pending" "$typed"
    elif [[ ${words[-1]} == --*=* ]]; then
        _jailexec_offer "${option_values[${words[-1]%%=*}]-}" "$typed"
    elif [[ $typed == -* ]]; then
        _jailexec_offer "word ${!option_values[*]}" "$typed"
    else
        [[ $has_operand ]] || _jailexec_offer "word ${following[$path]-}" "$typed"
        # With files beside it, a command that shares its name with a folder would get a slash.
        [[ ${#COMPREPLY[@]} -gt 0 || ! ${with_files[$path]-} ]] || _jailexec_offer file "$typed"
    fi
}

complete -F _jailexec jailexec
