# The agent, the gate, git's filter and a wrapper of git, told apart by the name that they run
# under. Each waits for the test in a `sleep`, whose length says who is waiting: see processes.rs.
# shellcheck shell=sh

stage=$HOME/../stage

# spring TRAP SECONDS: counts down a trap that the test has set, and waits when it reaches zero.
spring() {
    [ -e "$stage/trap-$1" ] && read -r left <"$stage/trap-$1" || return 0
    if [ "$left" -gt 0 ]; then
        echo $((left - 1)) >"$stage/trap-$1"
    else
        rm "$stage/trap-$1" && sleep "$2"
    fi
}

case ${0##*/} in
scripted)
    if [ "$RA_ROLE" = review ]; then
        echo '{"verdict": "ship", "findings": []}'
        exit
    fi
    # The test does the agent's work for it.
    sleep 9001
    read -r code <"$stage/exit-code"
    exit "$code"
    ;;
gate)
    tree=$(real-git rev-parse 'HEAD^{tree}') || exit
    [ ! -e broken ] || exit 1
    spring gate 9002
    echo "$tree" >>"$stage/passed"
    ;;
smudge)
    spring checkout 9003
    exec cat
    ;;
git)
    for word; do
        case $word in
        add | branch | checkout | clean | commit | merge | read-tree | rebase | remove | reset | \
            restore | stash | switch | update-index | update-ref)
            spring git 9003
            real-git "$@"
            code=$?
            spring git 9003
            exit $code
            ;;
        esac
    done
    exec real-git "$@"
    ;;
esac
