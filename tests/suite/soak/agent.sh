# The soak's agent. Once a piece of work is on disk it says so in the ledger, which lies outside
# every worktree, so that the audit knows what must still exist.
# shellcheck shell=sh disable=SC2154 # $stage and $agent come from the agent that plays this.

item=$(echo "$RA_REPO-$RA_REF" | tr /: --)
piece=work/$item/$(date +%s%N)
note() { echo "$1 $RA_REPO $2" >>"$stage/ledger"; }

# Unattended, it is Claude Code, which ends at an outage of its model. In a terminal an agent waits
# for its model, and for room on the disk.
if [ "$agent" = claude ]; then
    if outage=$(cat "$stage/outage" 2>/dev/null); then
        eval "$outage"
        exit 1
    fi
    insist() { "$@" || exit; }
else
    while [ -e "$stage/outage" ]; do sleep 0.1; done
    insist() { until "$@"; do sleep 0.2; done; }
fi
answer() { printf '{"type": "result", "is_error": false, "result": "%s"}\n' "$1"; }

if [ "$RA_ROLE" = review ]; then
    answer '{\"verdict\": \"ship\", \"findings\": []}'
    exit
fi

exec 9>"$stage/$item.lock"
flock -n 9 || note overlap "$item"

if [ "$RA_ROLE" = fix ]; then
    rm -f "work/$item/fault"
else
    # Some items fail their gate, and some leave a file uncommitted.
    case $RA_REF in
    *3) save "work/$item/fault" ;;
    *[27]) mkdir -p "work/$item" && echo "$piece" >"$piece.draft" && note work "$piece.draft" ;;
    esac
fi
sleep 0.1
insist save "$piece"
note work "$piece"
[ "$RA_REPO" != acme/attended ] || insist publish
answer Done.
