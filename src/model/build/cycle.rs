//! The facts that are kept of each attempt, and of each call of an agent.

use serde::{Deserialize, Serialize};

use super::blame::Class;
use super::evidence::Evidence;
use super::{Mode, Phase, Profile, Role};
use crate::model::id::{CallId, CycleId, ItemId, RunId};
use crate::model::item::Item;
use crate::model::level::Level;
use crate::model::race::Race;
use crate::model::time::Time;

names! {
    Outcome {
        Unknown = "unknown",
        Delivered = "delivered",
        Published = "published_pending_merge",
        Failed = "failed",
        Blocked = "blocked",
        AbortedNoDelivery = "aborted_no_delivery",
        AbortedWithDelivery = "aborted_with_delivery",
        OrphanTimeout = "orphan_timeout",
        IdleNoWork = "idle_no_work",
    }
}

/// One stretch of work on an item, with one outcome. What is not known is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(Default))]
pub struct Cycle {
    pub id: CycleId,
    #[serde(skip)]
    pub level: Level,
    /// `None` for another machine's.
    pub item_id: Option<ItemId>,
    pub machine: Option<String>,
    pub repo_key: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub mode: Mode,
    pub run_id: Option<RunId>,
    pub agent: String,
    pub profile: Option<Profile>,
    pub profile_reason: Option<String>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub outcome: Option<Outcome>,
    pub class: Option<Class>,
    pub cause: Option<String>,
    /// Each phase in order, with its milliseconds.
    pub phases: Vec<(Phase, u64)>,
    pub commits: Option<u32>,
    pub has_tests: Option<bool>,
    pub passed_first_gate: Option<bool>,
    /// Whether its pull request's checks, or else its gates, passed in the end.
    pub is_green: Option<bool>,
    pub stayed_in_scope: Option<bool>,
    pub was_reworked: bool,
    pub estimate_minutes: Option<u32>,
    pub alerts: Vec<String>,
    /// Of the last work that was judged in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub race: Option<Race>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: Option<i64>,
    pub cache_write: Option<i64>,
    pub cache_read: Option<i64>,
    pub output: Option<i64>,
}

/// A sum of what is known, which is unknown only if all of it is.
pub fn add_known<T: std::ops::Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a + b),
        (a, b) => a.or(b),
    }
}

impl Tokens {
    pub fn plus(self, other: Tokens) -> Tokens {
        Tokens {
            input: add_known(self.input, other.input),
            cache_write: add_known(self.cache_write, other.cache_write),
            cache_read: add_known(self.cache_read, other.cache_read),
            output: add_known(self.output, other.output),
        }
    }

    pub fn minus(self, earlier: Tokens) -> Tokens {
        let less = |all: Option<i64>, earlier: Option<i64>| {
            all.map(|all| (all - earlier.unwrap_or(0)).max(0))
        };
        Tokens {
            input: less(self.input, earlier.input),
            cache_write: less(self.cache_write, earlier.cache_write),
            cache_read: less(self.cache_read, earlier.cache_read),
            output: less(self.output, earlier.output),
        }
    }

    /// At these dollars for a million of each kind, in the order of the fields.
    pub fn cost(self, prices: [f64; 4]) -> Option<f64> {
        let counts = [self.input, self.cache_write, self.cache_read, self.output];
        counts
            .into_iter()
            .zip(prices)
            .map(|(count, price)| count.map(|count| count as f64 * price / 1e6))
            .fold(None, add_known)
    }
}

/// What an agent reports of its own use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub model: Option<String>,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
}

names! {
    CallState {
        Started = "started",
        Accepted = "accepted",
        Returned = "returned",
        Failed = "failed",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentCall {
    /// `None` until it is stored.
    pub id: Option<CallId>,
    /// `None` for a review that belongs to no one attempt.
    pub cycle_id: Option<CycleId>,
    #[serde(skip)]
    pub level: Level,
    pub item_id: Option<ItemId>,
    pub machine: Option<String>,
    pub repo_key: String,
    pub role: Role,
    pub agent: String,
    pub model: Option<String>,
    pub started_at: Time,
    pub ms: i64,
    pub state: CallState,
    /// Its verdict, or why it failed.
    pub result: Option<String>,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    /// The lane of its cycle's race that it was made for, whose builder's cost it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<u32>,
}

impl Cycle {
    pub fn duration(&self) -> Option<std::time::Duration> {
        self.ended_at.map(|end| end.since(self.started_at))
    }

    /// A cycle of which nothing is known yet but its beginning.
    pub fn begin(id: CycleId, item: &Item, start: CycleStart) -> Cycle {
        Cycle {
            id,
            level: item.level,
            item_id: Some(item.id),
            machine: None,
            repo_key: item.repo_key.clone(),
            reference: item.reference.clone(),
            mode: start.mode,
            run_id: start.run_id,
            agent: start.agent,
            profile: None,
            profile_reason: None,
            started_at: start.at,
            ended_at: None,
            outcome: None,
            class: None,
            cause: None,
            phases: Vec::new(),
            commits: None,
            has_tests: None,
            passed_first_gate: None,
            is_green: None,
            stayed_in_scope: None,
            was_reworked: false,
            estimate_minutes: item.tags.estimate_minutes,
            alerts: Vec::new(),
            evidence: None,
            race: None,
        }
    }

    pub fn end(&mut self, outcome: Outcome, at: Time) {
        self.outcome = Some(outcome);
        self.ended_at = Some(at);
    }
}

pub struct CycleStart {
    pub mode: Mode,
    pub run_id: Option<RunId>,
    pub agent: String,
    pub at: Time,
}

const CONVERSATION: &str = "conversation ";

impl AgentCall {
    /// The result of a builder that ran to its end.
    pub const FINISHED: &str = "finished";

    /// The result of a call that is under way, or of an interactive session.
    pub fn result_naming(conversation: &str) -> String {
        format!("{CONVERSATION}{conversation}")
    }

    pub fn conversation(&self) -> Option<&str> {
        self.result.as_deref()?.strip_prefix(CONVERSATION)
    }

    pub fn is_finished_build(&self) -> bool {
        self.role.builds() && self.state == CallState::Accepted
    }

    pub fn account(&mut self, usage: Usage) {
        self.model = usage.model;
        self.tokens = usage.tokens;
        self.cost_usd = usage.cost_usd;
    }
}
