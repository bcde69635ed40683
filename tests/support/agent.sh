#!/bin/sh
# Stands in for any agent, under the name of the link that it was started by. It leaves an account
# of its launch under stage/launches, then plays stage/script, which the test wrote.
# shellcheck disable=SC2317 # The script calls the functions.

agent=${0##*/}
stage=$HOME/../stage
account=$stage/launches/$(date +%s%N)-$$

# save FILE [TEXT]: commits a file.
save() {
    mkdir -p "$(dirname "$1")" && echo "${2:-$1}" >"$1" && git add -- "$1" && git commit -qm "Save $1"
}

publish() {
    git push -q origin "HEAD:refs/heads/$(git branch --show-current)"
}

# Works until the test lets this launch finish.
work() {
    until [ -e "$account/finish" ]; do sleep 0.1; done
}

mkdir -p "$account"
printf '%s\0' "$agent" "$@" >"$account/arguments"
cat "/proc/$$/environ" >"$account/environment"
case $agent in
claude | codex | gemini)
    if [ "$1" = --version ]; then
        rm -r "$account"
        echo "$agent 9.8.7"
        exit
    fi
    if [ -t 0 ]; then : >"$account/prompt"; else cat >"$account/prompt"; fi
    ;;
*) cat "$RA_PROMPT_FILE" >"$account/prompt" ;;
esac
ln -s "$(pwd -P)" "$account/folder"

# shellcheck source=/dev/null
[ ! -f "$stage/script" ] || . "$stage/script"
work
