#!/bin/sh
# demo.sh FOLDER: takes a scratch backlog to merged and cleaned up, with the binaries in FOLDER.
# It has a home of its own and an empty environment, and needs no account and no network.
set -eu

if [ "${1:-}" != --sealed ]; then
    binaries=$(cd "${1:?name the folder that holds the binaries}" && pwd)
    scratch=$(mktemp -d /tmp/ra-demo.XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 130' INT TERM
    mkdir "$scratch/bin"
    for program in basename cat git grep ls mkdir sed sh sleep uname; do
        ln -s "$(command -v "$program")" "$scratch/bin"
    done
    env -i HOME="$scratch" XDG_RUNTIME_DIR="$scratch" PATH="$binaries:$scratch/bin" \
        GIT_CONFIG_NOSYSTEM=1 GIT_PAGER=cat LANG=C.UTF-8 TERM="${TERM:-dumb}" sh "$0" --sealed
    exit
fi

say() { printf '\n# %s\n' "$*"; }
show() { printf '$ %s\n' "$*" && "$@"; }

cd
git config --global user.name Demo
git config --global user.email demo@example.invalid

# It makes two mistakes, one for the gate to catch and one for the reviewer.
cat >agent.sh <<'AGENT'
sleep 0.5
case $RA_ROLE.$RA_REF in
build.US-1) echo 'hello() { echo "Hello, $1."; }' >hello.sh ;;
build.US-2) echo 'goodbye() { echo "Goodbye, $1."' >goodbye.sh ;;
fix.US-2) echo 'goodbye() { echo "Goodbye, $1."; }' >goodbye.sh ;;
build.US-3) echo '. ./hello.sh; . ./goodbye.sh; hello $1; goodbye $1' >visit.sh ;;
fix.US-3) echo '. ./hello.sh; . ./goodbye.sh; hello "$1"; goodbye "$1"' >visit.sh ;;
review.*)
    if grep -qs 'hello $1' visit.sh; then
        echo '{"verdict": "block", "findings": [{"severity": "high", "file": "visit.sh",
            "claim": "a name with a space is cut short", "evidence": "$1 is not quoted"}]}'
    else
        echo '{"verdict": "ship", "findings": []}'
    fi
    ;;
esac
AGENT

mkdir -p .config/robot-army
cat >.config/robot-army/config.toml <<CONFIG
[worker]
agent = "builder"
host = "background"

[agents]
builder.command = ["sh", "$HOME/agent.sh"]
reviewer.command = ["sh", "$HOME/agent.sh"]

[roles]
review = ["reviewer"]

[build]
profile = "verified"
gates = ['for f in *.sh; do sh -n \$f || exit; done']

[dispatch]
default_repo_max_sessions = 2

[cleanup]
on_issue_close = true
CONFIG

git init -q -b main greeter
cat >greeter/BACKLOG.md <<'BACKLOG'
| ID   | Description                       | Status  |
|------|-----------------------------------|---------|
| US-1 | Say hello                         | 📋 Todo |
| US-2 | Say goodbye                       | 📋 Todo |
| US-3 | Pay a visit depends-on:US-1,US-2  | 📋 Todo |
BACKLOG
git -C greeter add .
git -C greeter commit -qm 'Plan the work'

say 'A repository with a backlog. A shell script plays the builder and the reviewer.'
show cat greeter/BACKLOG.md
show robot-army onboard ./greeter --yes

say 'Each row becomes an item. The third waits for the other two.'
show robot-army poll
show robot-army status

say 'Each is built in its own worktree. US-2 fails a gate, and the review blocks US-3. Both are fixed.'
show robot-army go

say 'The work is merged, the rows say so, and it runs.'
show git -C greeter log --oneline
show cat greeter/BACKLOG.md
(cd greeter && show sh visit.sh 'dear reader')

say 'The disk comes back.'
show robot-army cleanup
show robot-army status
show git -C greeter worktree list

say 'The log has every step. These are the gates and the reviews.'
show robot-army log --action build.gate --outcome ok
show robot-army log --action build.review

# The demo fails unless it showed what it said.
[ "$(robot-army status --json | grep -Eo '"cleanup_state": ?"done"' | grep -c .)" = 3 ]
robot-army log --json | grep -q '"passed":false'
robot-army log --json | grep -q '"verdict":"block"'
