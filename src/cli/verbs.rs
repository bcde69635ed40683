//! The verb table. Parsing, help, completions and the lists in `man/` all come from here.

use super::commands::*;
use super::verb::{Binary, Opt, Verb, flag, option, verbs};

pub const EFFECT_LEVEL: Opt =
    option("effect-level", "L", "Act at this level: plan, local, no-remote or live");
pub const DRY_RUN: Opt = flag("dry-run", "The same as --effect-level plan");
pub const INTERACTIVE: Opt = flag("interactive", "Work on it with an agent that you can talk to");
pub const UNATTENDED: Opt =
    flag("unattended", "Have it built, gated, reviewed and delivered without you");

/// The verbs that `--help` lists, under their headings.
pub const EVERYDAY: [(&str, &[&str]); 3] = [
    ("Getting started", &["init", "onboard", "run", "doctor"]),
    ("By day", &["status", "new", "say", "approve", "attach", "show", "diff", "land", "serve"]),
    ("Overnight", &["go", "digest"]),
];

/// Words that people reach for, and the verbs that they mean.
pub const SYNONYMS: [(&str, &str); 5] =
    [("merge", "land"), ("add", "new"), ("stop", "cancel"), ("list", "status"), ("ls", "status")];

verbs! {
    robot_army "robot-army" "Running" {
        "run" "" [passes::ONCE, DRY_RUN, EFFECT_LEVEL] "Run every pass on its schedule" => passes::run;
        "help" "[VERB...]" [setup::EVERY_VERB] "List the everyday verbs, or explain one" => setup::help;
    }
    ra_setup "ra-setup" "Setting up" {
        "init" "" [setup::AUTHOR] "Write a short working config" => setup::init;
        "onboard" "[REPO|PATH]" [setup::REAPPROVE, setup::ADOPT] "Approve a repository, or a clone that is on no forge" => setup::onboard;
        "offboard" "REPO" [] "Stop taking work from a repository" => setup::offboard;
        "doctor" "" [setup::TRY] "Check the set-up, and say how to mend it" => setup::doctor;
        "example-config" "" [setup::OUTPUT, setup::OVERWRITE] "Print a config that explains every key" => setup::example_config;
        "units" "" [setup::INSTALL] "Print systemd user units" => setup::units;
        "completions" "[SHELL]" [] "Print completions for bash, zsh or fish" => setup::completions;
    }
    ra_status "ra-status" "Seeing" {
        "status" "" [status::ALL, status::STATE, status::REPO, status::FLEET] "Show what needs you, what runs and what waits" => status::status;
        "show" "ID" [] "Tell one item's story, and what you can do next" => show::show;
        "diff" "ID" [change::STAT] "Show all that landing an item would bring" => change::diff;
        "path" "ID" [] "Print the path of an item's worktree" => change::path;
        "digest" "" [digest::SINCE] "Tell the last day on one screen" => digest::digest;
        "agents" "" [] "Show each agent's health and load" => lists::agents;
        "cards" "" [] "List the Trello cards, and what became of each" => lists::cards;
        "repos" "" [] "List the onboarded repositories" => lists::repos;
        "why" "[ID]" [] "Say why an item is not running, and what changes that" => waiting::why;
        "watch" "[ID]" [watch::EVENTS] "Follow what is at work until it ends, then sum it up" => watch::watch;
        "output" "ID" [show::ATTEMPT] "Print a session's output as plain text" => show::output;
        "capacity" "" [] "Show the slots, and who has them" => waiting::capacity;
        "holds" "" [] "Show all that is paused, held or kept" => waiting::holds;
        "health" "" [waiting::NOTIFY] "Say whether the passes are being run" => waiting::health;
        "anomalies" "" [lists::ACKNOWLEDGE, lists::ACKNOWLEDGED_TOO] "List what is wrong and needs a person" => lists::anomalies;
        "first-step" "" [] "" => status::first_step;
    }
    ra_log "ra-log" "The audit log" {
        "log" "" [log::SINCE, log::UNTIL, log::ITEM, log::ACTION, log::OUTCOME, log::COMPONENT, log::LIMIT, log::FAILURES, log::UNPAIRED, log::FOLLOW, log::DIR]
            "Print records, oldest first" => log::log;
    }
    ra_web "ra-web" "The web page" {
        "serve" "" [web::BIND, web::PORT] "Serve a page that shows what needs you, and acts on it" => web::serve;
    }
    ra_ctl "ra-ctl" "Steering" {
        "pause" "" [] "Start nothing new" => control::pause;
        "unpause" "" [] "Lift the pause" => control::unpause;
        "new" "TEXT..." [add::REPO, add::AGENT, INTERACTIVE, UNATTENDED, add::AFTER, add::KEY, add::URL]
            "Add a task; - reads it from stdin" => add::new;
        "hold" "ID|REPO..." [] "Keep an item, or a repository's items, from starting" => control::hold;
        "unhold" "ID|REPO..." [] "Lift a hold" => control::unhold;
        "keep" "ID..." [] "Keep an item's session open after it is done" => control::keep;
        "unkeep" "ID..." [] "Let that session be retired" => control::unkeep;
        "cancel" "ID..." [] "Stop an agent and all that it started, keeping the worktree" => control::cancel;
        "abandon" "ID..." [] "Give an item up" => control::abandon;
        "retry" "ID..." [control::TAKE_OVER] "Read a failed or reopened item's source again, and queue it" => control::retry;
        "reset" "ID..." [control::OVER_SESSION] "Save and discard an item's checkout, and queue it" => control::reset;
        "pardon" "[ID|AGENT...]" [build::ONLY_TELL] "Return an item's strikes, or end an agent's suspension; with neither, do all of that" => build::pardon;
        "backlog number" "[FILE]" [backlog::BULLETS] "Write ids into the open boxes of this clone's backlog that have none" => backlog::number;
        "backlog sync" "" [] "Mark Done the rows whose pull requests have merged" => backlog::sync;
        "say" "ID TEXT..." [control::FORCE] "Give the agent a message, waking it if it has stopped; - reads it from stdin" => control::say;
        "approve" "ID" [control::REQUEST] "Allow the one request that the agent has made" => control::approve;
        "deny" "ID [TEXT...]" [control::REQUEST] "Refuse that request, and say why; - reads that from stdin" => control::deny;
        "attach" "[ID]" [] "Join an item's terminal, or that of the agent that waits" => control::attach;
        "exec" "ID -- COMMAND..." [] "Run a command in an item's worktree, with its variables" => exec::exec;
    }
    ra_build "ra-build" "Building unattended" {
        "go" "" [go::REPO, go::ITEMS, go::EPIC, go::MAX_CYCLES, go::FOR, go::RACE, go::REVIEW, go::DETACH, EFFECT_LEVEL]
            "Build, gate, review and deliver what is queued" => go::go;
        "land" "ID..." [change::MERGE, change::CHANGE] "Gate an item's work, then merge it or open its pull request" => change::land;
        "sweep" "TEMPLATE TARGET..." [go::REPO] "Queue an item for each target, put in place of {target}" => build::sweep;
        "review" "REPO PR" [build::IF_NEW, EFFECT_LEVEL] "Post an agent's review of a pull request" => build::review;
        "review-new" "REPO PR" [EFFECT_LEVEL] "" => build::review_new;
        "pipeline" "ID" [EFFECT_LEVEL] "" => build::pipeline;
        "lane" "ID N" [EFFECT_LEVEL] "" => build::lane;
        "confine" "TENANT -- COMMAND..." [] "" => sandbox::confine;
        "init-sandbox" "DESCRIPTOR -- COMMAND..." [] "" => sandbox::init;
    }
    ra_report "ra-report" "Reports" {
        "report runs" "[N]" [report::DETAIL] "List recent cycles, with their outcomes" => report::runs;
        "report story" "ID" [] "Sum up an item's whole life" => report::history;
        "report cost" "" [report::BY] "Show the spend, and the budgets left" => report::cost;
        "report roles" "ID" [] "Show who designed, built and reviewed an item" => report::roles;
        "report eval" "[N]" [] "Score the last cycles, and show the trend" => report::eval;
        "report signals" "" [report::STREAK] "Draft a story for each part of the score that stays at zero" => report::signals;
        "report north" "" [] "Hold the last 14 days against four targets" => report::metrics;
        "report agents" "" [] "Compare the agents on your own work" => report::agents;
    }
    ra_poll "ra-poll" "Finding work" {
        "poll" "" [passes::ALL, EFFECT_LEVEL] "Look for new work" => passes::poll;
        "rescan" "" [EFFECT_LEVEL] "Judge again the Trello cards that need information" => passes::rescan;
    }
    ra_dispatch "ra-dispatch" "Starting work" {
        "dispatch" "" [passes::NO_WAIT, EFFECT_LEVEL] "Start queued items, within the caps" => passes::dispatch;
        "resume" "[ID] [TEXT...]" [control::ALL, INTERACTIVE, UNATTENDED, control::FORCE]
            "Go on with a stopped item in the same worktree" => control::resume;
        "restart" "ID" [control::FORCE] "Begin a new conversation in the same worktree" => control::restart;
        "prompt" "REPO REF" [EFFECT_LEVEL] "Print what an agent would be told" => passes::prompt;
        "prepare" "ID" [EFFECT_LEVEL] "" => passes::prepare;
        "stand-in" "" [EFFECT_LEVEL] "" => passes::stand_in;
    }
    ra_reconcile "ra-reconcile" "Following work" {
        "reconcile" "" [passes::NO_OUTBOX, EFFECT_LEVEL] "Settle ended sessions, and follow issues and pull requests" => passes::reconcile;
        "drain" "" [EFFECT_LEVEL] "Apply the exit spool, and try the outbox now" => passes::drain;
        "sync-records" "" [EFFECT_LEVEL] "" => passes::sync_records;
    }
    ra_cleanup "ra-cleanup" "Giving the disk back" {
        "cleanup" "[ID]" [EFFECT_LEVEL] "Remove finished worktrees and branches that hold nothing unique" => disk::cleanup;
        "worktree list" "" [] "List the worktrees, with their sizes" => disk::list;
        "worktree remove" "ID|PATH" [disk::FORCE] "Remove one worktree, and its branch if that is safe" => disk::remove;
        "worktree prune" "" [] "Forget our worktrees that were deleted by hand" => disk::prune;
        "restore" "ID" [] "Bring a removed worktree back as it was" => disk::restore;
        "gc" "" [disk::KEEP_DAYS, disk::ONLY_TELL] "Expire old rescues and session output" => disk::gc;
        "purge-simulated" "" [] "Remove what rehearsals left" => disk::purge_simulated;
    }
    ra_session "ra-session" "Attending an agent" {
        "attend" "FILE" [] "" => passes::supervise;
    }
}
