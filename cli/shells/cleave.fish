# Completion of cleave for fish. The command itself says what may come next.

function __cleave_complete
    set --local word (commandline --current-token --cut-at-cursor)
    set --local earlier (string escape -- (commandline --current-process --cut-at-cursor --tokenize))
    set --local answer (command cleave __complete "$earlier $word" 2>/dev/null)
    set --local kept "$answer[2]"
    set --local rest (string split --max (count (string match --all --regex = -- "$kept")) = -- "$word")[-1]
    # Fish offers files for the words of a command that it does not know.
    set --local paths "__cleave_takes_files $rest"
    set --local found
    switch "$answer[1]"
        case words
            set found $answer[3..]
        case programs
            set found (complete --do-complete $paths | string match --regex '.*(?:\.clv|/)$')
        case commands
            set found (complete --do-complete " $rest")
        case folders
            set found (complete --do-complete $paths | string match --regex '.*/$')
        case files
            set found (complete --do-complete $paths)
    end
    string join \n -- $kept$found
end

complete --command cleave --no-files --arguments '(__cleave_complete)'
