# Completion of cleave for bash. The command itself says what may come next.
# shellcheck shell=bash

_cleave() {
  local kind kept word rest=$2 front=''
  COMPREPLY=()
  {
    IFS= read -r kind && IFS= read -r kept || return 0
    # Readline replaces only what follows the last `=`, unless that is quoted or breaks no words.
    [[ -n $kept && $rest == "$kept"* ]] && front=$kept rest=${rest#"$kept"}
    case $kind in
      words)
        while IFS=$'\t' read -r word _; do
          [[ $word == *= ]] && compopt -o nospace
          [[ $word == *[![:alnum:]_,=-]* ]] && printf -v word %q "$word"
          COMPREPLY+=("$front$word")
        done
        ;;
      programs)
        compopt -o filenames -o plusdirs
        mapfile -t COMPREPLY < <(compgen -f -X '!*.clv' -- "$rest")
        ;;
      commands) mapfile -t COMPREPLY < <(compgen -c -P "$front" -- "$rest") ;;
      folders) compopt -o dirnames ;;
      files)
        if [[ -z $front ]]; then
          compopt -o default
        else
          compopt -o filenames
          mapfile -t COMPREPLY < <(compgen -f -P "$front" -- "$rest")
        fi
        ;;
    esac
  } < <(command cleave __complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}

complete -F _cleave cleave
