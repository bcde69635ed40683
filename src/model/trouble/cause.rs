//! Why work stopped through no fault of its own, and what follows from each cause.

use crate::model::build::blame::Class;

names! {
    /// Scripts read these words in the log and in JSON, so none may change.
    Cause {
        AgentFailed = "agent_failed",
        Timeout = "timeout",
        Silence = "silence",
        UsageLimit = "usage_limit",
        Login = "login",
        NoCredit = "no_credit",
        MissingBinary = "missing_binary",
        /// A command agent exited 75.
        Unavailable = "agent_unavailable",
        Server = "server_error",
        Permissions = "permission_denied",
        Push = "push_refused",
        UnreadableReview = "unreadable_review",
        Internal = "internal_error",
        DiskFull = "disk_full",
        /// None could be found, so no request was made.
        NoToken = "no_token",
        Token = "token_refused",
        /// We are known there, and may not do this.
        Forbidden = "forbidden",
        RateLimit = "rate_limit",
        Unreachable = "unreachable",
        /// A request has been under way for too long.
        NoAnswer = "no_answer",
        CloneMissing = "clone_missing",
        CloneChanged = "clone_changed",
        BaseMissing = "base_missing",
        SettingsChanged = "settings_changed",
        /// A file or a board was fetched, and cannot be used as it is.
        Unusable = "unusable",
        PreparationFailed = "preparation_failed",
        GateMissing = "gate_missing",
        NoSandbox = "no_sandbox",
        /// It answered 404 or 410.
        WebhookGone = "webhook_gone",
    }
}

/// Whose fault a failure is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    /// Plainly not the item's, so it is a trouble at once.
    Outside,
    /// It might be the item's, so it is a trouble only when several items in a row meet it.
    Unsure,
    /// The agent worked, and that came to nothing. It is never a trouble.
    Work,
}

impl Cause {
    pub fn blame(self) -> Blame {
        use Cause::*;
        match self {
            Timeout | UnreadableReview => Blame::Work,
            AgentFailed | Silence | Permissions | Internal | PreparationFailed => Blame::Unsure,
            UsageLimit | Login | NoCredit | MissingBinary | Unavailable | Server | Push
            | DiskFull | NoToken | Token | Forbidden | RateLimit | Unreachable | NoAnswer
            | CloneMissing | CloneChanged | BaseMissing | SettingsChanged | Unusable
            | GateMissing | NoSandbox | WebhookGone => Blame::Outside,
        }
    }

    /// The word for its blame in the log and in reports.
    pub fn class(self) -> Class {
        match self {
            Cause::AgentFailed | Cause::Timeout | Cause::Silence => Class::Unknown,
            Cause::UnreadableReview | Cause::Internal => Class::Harness,
            _ => Class::Env,
        }
    }

    /// Whether it lasts until someone acts. The others may well pass.
    pub fn needs_person(self) -> bool {
        use Cause::*;
        match self {
            Login | NoCredit | MissingBinary | Permissions | Push | DiskFull | NoToken | Token
            | Forbidden | CloneMissing | CloneChanged | BaseMissing | SettingsChanged
            | Unusable | GateMissing | NoSandbox | WebhookGone => true,
            AgentFailed | Timeout | Silence | UsageLimit | Unavailable | Server
            | UnreadableReview | Internal | RateLimit | Unreachable | NoAnswer
            | PreparationFailed => false,
        }
    }

    /// Whether it stops the narrower parts too. Each kind of request has a rate limit of its own.
    pub fn spreads(self) -> bool {
        self != Cause::RateLimit
    }

    /// Whether early tries would be wasted: a limit lasts, and a denial is only found out by paying
    /// for a whole call.
    pub fn is_slow_to_probe(self) -> bool {
        matches!(self, Cause::UsageLimit | Cause::Unavailable | Cause::Permissions)
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Cause::AgentFailed => {
                "Read the agent's last words with `robot-army output ID`, and run it by hand in \
                 that worktree."
            }
            Cause::Timeout => "Raise timeout_seconds, or make the items smaller.",
            Cause::Silence => {
                "See whether the agent waits for input; else raise idle_timeout_seconds."
            }
            Cause::UsageLimit => {
                "Wait for the agent's limit to reset, or add another agent under [roles]."
            }
            Cause::Login => "Log the agent in again.",
            Cause::NoCredit => "Add credit to the agent's account.",
            Cause::MissingBinary => "Install it where the dispatcher's PATH finds it.",
            Cause::Unavailable => {
                "Wait, or mend what makes the agent exit 75 and run `robot-army pardon`."
            }
            Cause::Server => {
                "If it lasts, check the status of the agent's service, and your network."
            }
            Cause::Permissions => {
                "Allow the agent's tools in its own settings, or change permission_mode; then run \
                 `robot-army pardon`."
            }
            Cause::Push => {
                "Make `git push` work from the clone without a prompt, and check the remote's \
                 branch rules."
            }
            Cause::UnreadableReview => {
                "No reviewer ended with the verdict's JSON; read their answers in the run's \
                 folder, or change [roles] review."
            }
            Cause::Internal => "Run `robot-army doctor`.",
            Cause::DiskFull => "Make room there; `robot-army gc` removes what has expired.",
            Cause::NoToken | Cause::Token => {
                "Give it a token that works; `robot-army doctor` tests it."
            }
            Cause::Forbidden => "Give your token or key that access; `robot-army doctor` tests it.",
            Cause::RateLimit => "Wait for the limit to reset.",
            Cause::Unreachable | Cause::NoAnswer => {
                "If it lasts, check your network and that service's status."
            }
            Cause::CloneMissing | Cause::CloneChanged => {
                "Mend the clone, or `robot-army offboard` its repository."
            }
            Cause::BaseMissing => "Commit to that branch, or name another as base_branch.",
            Cause::SettingsChanged => "Approve the new settings, or take the change back.",
            Cause::Unusable => "Mend what the message names.",
            Cause::PreparationFailed => {
                "Mend what failed; the items that it failed are queued again."
            }
            Cause::WebhookGone => {
                "Nothing more is sent there until webhook_url changes, or `robot-army health \
                 --notify` gets through."
            }
            Cause::NoSandbox => {
                "Install bubblewrap 0.8 or later and let it make user namespaces (on Ubuntu, load the AppArmor \
                 profile bwrap-userns-restrict), and check [sandbox]; `robot-army doctor` tries it."
            }
            Cause::GateMissing => {
                "Install that program where the dispatcher's PATH finds it, or mend gates under \
                 [build]."
            }
        }
    }
}
