# Completion of ephrun for fish. The program itself says what fits: see src/cli/complete.h.

function __ephrun_complete
    set -l words (commandline -opc | string replace -r '^~' $HOME)
    set -l typed (commandline -ct)
    set -l lines (command $words[1] --complete $words[2..] "$typed" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]*=' "$typed")
    set -l value (string replace -r -- '^--[^=]*=' '' "$typed")

    switch "$lines[1]"
        case words
            string join \n -- $lines[2..]
        case files
            string join \n -- "$flag"(__fish_complete_path "$value")
        case directories
            string join \n -- "$flag"(__fish_complete_directories "$value" '')
        case 'command *'
            set -l first (math (count $words) + 1 - (string replace 'command ' '' $lines[1]))
            complete --do-complete=(string join ' ' -- (string escape -- $words[$first..]) "$typed")
    end
end

complete -c ephrun --no-files --arguments '(__ephrun_complete)'
