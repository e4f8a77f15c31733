# Completes h3studio in fish.
function __h3studio_choices
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    $program __complete $words[2..] "$typed" 2>/dev/null
end

complete -c h3studio -f -a '(__h3studio_choices | string match -v :file)'
complete -c h3studio -F -n '__h3studio_choices | string match -q :file'
