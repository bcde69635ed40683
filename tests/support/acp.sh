#!/bin/sh
# An agent that speaks version 1 of the Agent Client Protocol. It keeps each message that it gets in
# stage/heard, and plays stage/turn for each prompt.
# shellcheck disable=SC2317 # The script calls the functions.

stage=$HOME/../stage
if [ "$1" = --version ]; then exec echo 9.8.7; fi
echo "${0##*/} $*" >>"$stage/started"

hear() {
    IFS= read -r message || exit 0
    printf '%s\n' "$message" >>"$stage/heard"
}

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
result() { send "\"id\":$id,\"result\":$1"; }
fail() { send "\"id\":$id,\"error\":$1"; }
update() { send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s1\",\"update\":$1}"; }
say() { update "{\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}}"; }

# finish [REASON [USAGE]]
finish() { result "{\"stopReason\":\"${1:-end_turn}\",\"usage\":${2:-null}}"; }

# ask COMMAND: asks leave under the prompt's own id, and says whether that was given for once.
ask() {
    call="{\"toolCallId\":\"c\",\"title\":\"Shell\",\"kind\":\"execute\",\"rawInput\":{\"command\":\"$1\"}}"
    options='[{"optionId":"a","name":"Always","kind":"allow_always"},{"optionId":"b","name":"Once","kind":"allow_once"},{"optionId":"c","name":"No","kind":"reject_once"}]'
    send "\"id\":$id,\"method\":\"session/request_permission\",\"params\":{\"sessionId\":\"s1\",\"toolCall\":$call,\"options\":$options}"
    hear
    case $message in *'"optionId":"b"'*) true ;; *) false ;; esac
}

# Plays the test's script of this name, if there is one.
# shellcheck source=/dev/null
play() { [ -f "$stage/$1" ] && { . "$stage/$1" || true; }; }

while hear; do
    id=$(printf '%s\n' "$message" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\),.*/\1/p')
    case $message in
    *'"method":"initialize"'*)
        play initialize || result '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}'
        ;;
    *'"method":"session/new"'*)
        play new || result '{"sessionId":"s1","configOptions":[{"id":"m","category":"model","currentValue":"usual"}]}'
        ;;
    *'"method":"session/load"'*)
        say 'Replayed.'
        result null
        ;;
    *'"method":"session/set_config_option"'*) result '{}' ;;
    *'"method":"session/prompt"'*) play turn ;;
    esac
done
