# Bash completion for spillway(1). Commands and options come from --help.
_spillway() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} choices
    if ((COMP_CWORD == 1)); then
        choices="$("$1" --help | sed -n 's/^  \([a-z]*\) .*/\1/p') --help --version"
    elif [[ $before == --log-level ]]; then
        choices="debug info warn error"
    elif [[ $before == --log-format ]]; then
        choices="text json"
    elif [[ $word == -* ]]; then
        choices="$("$1" "$command" --help 2>/dev/null | grep -o -e '--[a-z-]*' | sort -u) --help --version"
    elif [[ $command == import ]] && ((COMP_CWORD == 2)); then
        choices="hermes litellm"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _spillway spillway
