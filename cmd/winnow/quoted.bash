
# Filters and orders are typed inside quotes, which the function above cannot
# complete while they are open.
__winnow_in_quotes() {
    local before=${COMP_LINE:0:COMP_POINT-${#2}} words=() word
    if [[ $before != *[\ =][\"\'] ]]; then
        __start_winnow "$@"
        COMPREPLY=("${COMPREPLY[@]//\\,/,}") # a comma needs no backslash
        return
    fi
    compopt +o default
    # xargs takes the quotes off the earlier words, and runs none of them.
    while IFS= read -r word; do
        words+=("${word/#\~\//$HOME/}")
    done < <(xargs printf '%s\n' <<<"${before%??}" 2>/dev/null)
    COMPREPLY=()
    while IFS= read -r word; do
        if [[ $word == :0 ]]; then
            compopt -o default
        elif [[ $word != :* && $word == "$2"* ]]; then
            [[ $before == *\" && $word == *\"* ]] && word=${word//\"/\\\"}
            COMPREPLY+=("$word")
        fi
    done < <("${words[0]}" __completeNoDesc "${words[@]:1}" "$2" 2>/dev/null)
    # Readline closes the quote after a lone match, but not after what two share.
    ((${#COMPREPLY[@]} == 1)) && COMPREPLY+=("${COMPREPLY[0]} ")
}
complete -o default -F __winnow_in_quotes winnow
