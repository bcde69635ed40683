//! The verb table. Parsing, help, completions and the lists in `man/` all come from here.

use super::commands::*;
use super::verb::{Binary, Opt, Verb, YES, flag, option, verbs};

pub const EFFECT_LEVEL: Opt =
    option("effect-level", "L", "Act at this level: plan, local, no-remote or live");
pub const DRY_RUN: Opt = flag("dry-run", "The same as --effect-level plan");

verbs! {
    robot_army "robot-army" "Running" {
        "run" "" [passes::ONCE, DRY_RUN, EFFECT_LEVEL] "Run every pass on its schedule" => passes::run;
        "help" "[VERB...]" [] "List the verbs, or explain one" => setup::help;
    }
    ra_setup "ra-setup" "Setting up" {
        "init" "" [setup::AUTHOR] "Write a short working config" => setup::init;
        "onboard" "REPO|PATH" [YES, setup::REAPPROVE] "Approve a repository, or a clone that is not on GitHub" => setup::onboard;
        "offboard" "REPO" [YES] "Stop taking work from a repository" => setup::offboard;
        "doctor" "" [] "Check the set-up, and say how to mend it" => setup::doctor;
        "example-config" "" [setup::OUTPUT, setup::OVERWRITE] "Print a config that explains every key" => setup::example_config;
        "units" "" [setup::INSTALL] "Print systemd user units" => setup::units;
        "completions" "[SHELL]" [] "Print completions for bash, zsh or fish" => setup::completions;
    }
    ra_status "ra-status" "Seeing" {
        "status" "" [status::ALL, status::STATE, status::REPO] "Show what needs you, what runs and what waits" => status::status;
        "show" "ID" [] "Show one item, with its sessions and pull requests" => status::show;
        "repos" "" [] "List the onboarded repositories" => status::repos;
        "anomalies" "" [] "List what is wrong and needs a person" => status::anomalies;
    }
    ra_log "ra-log" "The audit log" {
        "log" "" [log::SINCE, log::ITEM, log::LIMIT] "Print records, oldest first" => log::log;
    }
    ra_ctl "ra-ctl" "Steering" {
        "attach" "ID" [] "Join an item's terminal" => control::attach;
    }
    ra_poll "ra-poll" "Finding work" {
        "poll" "" [passes::ALL, EFFECT_LEVEL] "Look for new work" => passes::poll;
    }
    ra_dispatch "ra-dispatch" "Starting work" {
        "dispatch" "" [passes::NO_WAIT, EFFECT_LEVEL] "Start queued items, within the caps" => passes::dispatch;
        "prompt" "REPO REF" [EFFECT_LEVEL] "Print what an agent would be told" => passes::prompt;
        "prepare" "ID" [EFFECT_LEVEL] "" => passes::prepare;
    }
    ra_reconcile "ra-reconcile" "Following work" {
        "reconcile" "" [EFFECT_LEVEL] "Settle ended sessions, and follow issues and pull requests" => passes::reconcile;
    }
    ra_cleanup "ra-cleanup" "Giving the disk back" {
        "cleanup" "[ID]" [EFFECT_LEVEL] "Remove finished worktrees and branches that hold nothing unique" => disk::cleanup;
    }
    ra_session "ra-session" "Attending an agent" {
        "attend" "FILE" [] "" => passes::attend;
    }
}
