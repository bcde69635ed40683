# The soak's agent. Once a piece of work is on disk it says so in the ledger, which lies outside
# every worktree, so that the audit knows what must still exist.
# shellcheck shell=sh disable=SC2154 # $stage comes from the agent that plays this.

item=$(echo "$RA_REPO-$RA_REF" | tr /: --)
piece=work/$item/$(date +%s%N)
note() { echo "$1 $RA_REPO $2" >>"$stage/ledger"; }

if [ "$RA_ROLE" = review ]; then
    echo '{"verdict": "ship", "findings": []}'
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
save "$piece" || exit
note work "$piece"
[ "$RA_REPO" != acme/attended ] || publish
