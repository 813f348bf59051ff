# Sourced by the scripts here: answers --help with the comment at the head of the script.
if [[ ${1:-} == --help || ${1:-} == -h ]]; then
  sed -nE '2,$ { /^#/!q; s/^# ?//p }' "$0"
  exit
fi
