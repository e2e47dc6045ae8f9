#compdef jailexec
# Completion for jailexec. The build fills in the tables.

_jailexec() {
    local -A following=() # from the help
    local -A with_files=() # from the help
    local -a specs=() # from the help
    local curcontext=$curcontext state state_descr line expl word run=jailexec has_operand
    local -A opt_args
    local -i separator=${words[(i)--]} result=1

    if (( separator < CURRENT )); then
        shift $separator words
        (( CURRENT -= separator ))
        _normal
        return
    fi

    _arguments -C : $specs '*: :->operand' && result=0
    [[ $state == operand && $PREFIX != -* ]] || return result
    for word in ${line[1,-2]}; do
        if [[ -z $has_operand && " $following[$run] " == *" $word "* ]]; then run+=" $word"; else has_operand=yes; fi
    done
    [[ -z $has_operand ]] && _wanted commands expl command compadd -- ${=following[$run]} && return
    [[ -n $with_files[$run] ]] && _files
}

_jailexec "$@"
