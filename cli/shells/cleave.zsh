#compdef cleave
# Completion of cleave for zsh. The command itself says what may come next.

_cleave() {
  local -a answer whole open
  local line word
  answer=("${(@f)$(command cleave __complete "${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
  repeat ${#answer[2]//[^=]} compset -P 1 '*='
  case $answer[1] in
    words)
      for line in "${(@)answer[3,-1]}"; do
        word=${line%%$'\t'*}
        if [[ $word == *= ]]; then
          open+=("$word")
        else
          whole+=("$word${${line#*$'\t'}:+:${line#*$'\t'}}")
        fi
      done
      compadd -S '' -a open || _describe argument whole
      ;;
    programs) _files -g '*.clv(-.)' ;;
    commands) _command_names -e ;;
    folders) _files -/ ;;
    files) _files ;;
  esac
}

# Zsh either loads this file from $fpath as the body of the function, or is told to source it.
if [[ $funcstack[1] == _cleave ]]; then
  _cleave "$@"
else
  compdef _cleave cleave
fi
