//! Whose fault a failure is, and when failures pause dispatch.

use serde::{Deserialize, Serialize};

use crate::model::time::{DAY, MINUTE, Time};

names! { Class { Unknown = "unknown", Env = "env", Harness = "harness", Item = "card" } }

names! {
    /// Why work failed through no fault of the item's.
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
    }
}

impl Cause {
    pub fn class(self) -> Class {
        match self {
            Cause::AgentFailed | Cause::Timeout | Cause::Silence => Class::Unknown,
            Cause::UnreadableReview | Cause::Internal => Class::Harness,
            _ => Class::Env,
        }
    }

    /// Whether the agent is of no use to any item for now.
    pub fn suspends(self) -> bool {
        matches!(
            self,
            Cause::UsageLimit
                | Cause::Login
                | Cause::NoCredit
                | Cause::MissingBinary
                | Cause::Unavailable
        )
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
            Cause::Login => "Log the agent in again, then run `robot-army pardon`.",
            Cause::NoCredit => "Add credit to the agent's account, then run `robot-army pardon`.",
            Cause::MissingBinary => {
                "Install the agent where the dispatcher's PATH finds it, then run `robot-army \
                 pardon`."
            }
            Cause::Unavailable => {
                "Mend what makes the agent exit 75, then run `robot-army pardon`."
            }
            Cause::Server => "The agent's service is failing; check its status and your network.",
            Cause::Permissions => {
                "Allow the agent's tools in its own settings, or change permission_mode."
            }
            Cause::Push => {
                "Make `git push` work from the clone without a prompt, and check the remote's \
                 branch rules."
            }
            Cause::UnreadableReview => {
                "No reviewer ended with the verdict's JSON; read their answers in the run's \
                 folder, or change [roles] review."
            }
            Cause::Internal => "Read the error below, and run `robot-army doctor`.",
        }
    }
}

/// An agent that is not used until then.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suspension {
    pub since: Time,
    pub until: Time,
    pub cause: Cause,
    pub reason: String,
}

impl Suspension {
    /// It lasts until the limit resets, if that is known and could be true, or else half an hour.
    pub fn new(cause: Cause, reason: String, resets_at: Option<Time>, now: Time) -> Suspension {
        let believable = resets_at.filter(|at| *at > now && *at < now + 8 * DAY);
        Suspension { since: now, until: believable.unwrap_or(now + 30 * MINUTE), cause, reason }
    }

    /// One from the future means that the clock went back.
    pub fn holds(&self, now: Time) -> bool {
        (self.since..self.until).contains(&now)
    }
}

const TRIPS_AT: usize = 3;

/// Counts failures, and trips at the third of a kind.
#[derive(Default, Serialize, Deserialize)]
pub struct Breaker {
    #[serde(rename = "mishaps")]
    outside_failures: Vec<(Cause, Time)>,
    /// Items that have failed since the last delivery.
    pub undelivered: Vec<String>,
}

impl Breaker {
    /// Says whether this is the third of its kind in a day.
    pub fn outside_failure(&mut self, cause: Cause, now: Time) -> bool {
        self.outside_failures.retain(|(_, at)| now.since(*at) < DAY);
        self.outside_failures.push((cause, now));
        self.outside_failures.iter().filter(|(known, _)| *known == cause).count() >= TRIPS_AT
    }

    /// Says whether this is the third item in a row with nothing delivered.
    pub fn failure(&mut self, item: String) -> bool {
        self.undelivered.retain(|known| *known != item);
        self.undelivered.push(item);
        self.undelivered.len() >= TRIPS_AT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_three_of_one_cause_within_a_day_trip_it() {
        let mut breaker = Breaker::default();
        let day = DAY.as_millis() as i64;
        let events = [
            (Cause::Server, 0),
            (Cause::Timeout, 1),
            (Cause::Server, 2),
            (Cause::Server, day + 1),
            (Cause::Server, day + 1),
        ];
        assert_eq!(
            events.map(|(cause, at)| breaker.outside_failure(cause, Time(at))),
            [false, false, false, false, true]
        );
    }
}
