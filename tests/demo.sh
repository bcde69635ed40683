#!/bin/sh
# demo.sh FOLDER: takes a scratch backlog to done and cleaned up, with the binaries in FOLDER.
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

# Runs the passes until this many items have this in their JSON.
until_items() {
    tries=0
    until [ "$(robot-army status --json | grep -Eo "$2" | grep -c .)" = "$1" ]; do
        if [ $((tries += 1)) -gt 300 ]; then
            echo "The demo is stuck, waiting for $2" >&2
            robot-army status >&2
            exit 1
        fi
        sleep 0.1
        robot-army run --once >/dev/null
    done
}

cd
git config --global user.name Demo
git config --global user.email demo@example.invalid

cat >agent.sh <<'AGENT'
sleep 1
echo "Written for $RA_REF" >"$RA_REF.txt"
git add . && git commit -qm "Do $RA_REF"
AGENT

mkdir -p .config/robot-army
cat >.config/robot-army/config.toml <<CONFIG
[worker]
agent = "scripted"
host = "background"

[agents.scripted]
command = ["sh", "$HOME/agent.sh"]

[cleanup]
on_issue_close = true
CONFIG

git init -q -b main notes
cat >notes/BACKLOG.md <<'BACKLOG'
| ID   | Description | Status  |
|------|-------------|---------|
| US-1 | Say hello   | 📋 Todo |
| US-2 | Say goodbye | 📋 Todo |
BACKLOG
git -C notes add .
git -C notes commit -qm 'Plan the work'

say 'A repository with a backlog, and a shell script for an agent.'
show cat notes/BACKLOG.md
show robot-army onboard ./notes --yes

say 'One round of the passes starts the first row. The second waits its turn.'
show robot-army run --once
show robot-army status

say 'Each agent commits in a worktree of its own, and exits.'
until_items 2 '"state": ?"awaiting_review"'
show robot-army status
show git -C notes worktree list

say 'You merge the work. The items are done, and their disk comes back.'
show git -C notes merge -q --no-edit robot-army/US-1-say-hello robot-army/US-2-say-goodbye
until_items 2 '"cleanup_state": ?"done"'
show robot-army status
show git -C notes worktree list

say 'The log has the whole story.'
show robot-army log --item local:notes#US-1
