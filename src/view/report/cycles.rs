//! Cycles: the recent ones, one item's whole life, and who played which role.
//!
//! A cycle may have run on another machine and come here by a sync, so it need not have an item
//! here.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::model::build::blame::Class;
use crate::model::build::cycle::{AgentCall, CallState, Cycle, Outcome, Tokens};
use crate::model::build::{Phase, Role};
use crate::model::id::ItemId;
use crate::model::item::{Item, Pull};
use crate::model::names::Named;
use crate::model::score;
use crate::model::time::Time;
use crate::store::history::Spend;
use crate::view::View;

names! {
    /// Where a cycle's way through the roles ended.
    Terminus {
        /// It went all the way, and its work was delivered.
        Completed = "walked_full",
        /// It stopped short.
        Escalated = "escalated",
        /// The item was too big, and was split into smaller ones.
        Split = "split",
    }
}

impl Terminus {
    fn of(outcome: Outcome, blamed: Option<Class>) -> Terminus {
        match outcome {
            Outcome::Delivered | Outcome::Published | Outcome::AbortedWithDelivery => {
                Terminus::Completed
            }
            Outcome::Blocked if blamed == Some(Class::Item) => Terminus::Split,
            _ => Terminus::Escalated,
        }
    }
}

#[derive(Serialize)]
pub struct CycleView {
    #[serde(flatten)]
    pub cycle: Cycle,
    pub seconds: Option<f64>,
    /// Each phase's total, longest first.
    pub phase_seconds: Vec<(Phase, f64)>,
    pub score: Option<u8>,
    pub tokens: Tokens,
    #[serde(flatten)]
    pub spend: Spend,
    /// `None` while it runs.
    pub terminus: Option<Terminus>,
    pub roles: Vec<AgentCall>,
}

/// All of an item's cycles, on every machine, and their sums.
#[derive(Serialize)]
pub struct ItemHistory {
    pub id: ItemId,
    pub name: String,
    pub title: String,
    /// It counts an open interactive session too, which is not yet among `cycles`.
    #[serde(rename = "cycles")]
    pub cycle_count: usize,
    pub first_started_at: Option<Time>,
    pub last_ended_at: Option<Time>,
    /// From its first start to its last end.
    pub span_seconds: Option<f64>,
    /// How much of that was spent in cycles.
    pub seconds: Option<f64>,
    pub tokens: Tokens,
    #[serde(flatten)]
    pub spend: Spend,
    pub pull_requests: Vec<Pull>,
    /// Oldest first.
    #[serde(rename = "history")]
    pub cycles: Vec<CycleView>,
}

fn tokens_of(calls: &[AgentCall]) -> Tokens {
    calls.iter().map(|call| call.tokens).fold(Tokens::default(), Tokens::plus)
}

/// Sums the milliseconds of each phase, which may have been entered several times. Longest first.
fn seconds_by_phase(cycle: &Cycle) -> Vec<(Phase, f64)> {
    let mut totals = Vec::<(Phase, f64)>::new();
    for &(phase, ms) in &cycle.phases {
        let seconds = ms as f64 / 1e3;
        match totals.iter_mut().find(|(known, _)| *known == phase) {
            Some((_, total)) => *total += seconds,
            None => totals.push((phase, seconds)),
        }
    }
    totals.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    totals
}

impl CycleView {
    /// Its item's name, and its machine's if that is another.
    pub fn name(&self) -> String {
        let item = format!("{}#{}", self.cycle.repo_key, self.cycle.reference);
        match &self.cycle.machine {
            Some(machine) => format!("{item} on {machine}"),
            None => item,
        }
    }

    /// How it ended, in words, with what is to blame if anything is.
    pub fn outcome(&self) -> String {
        let Some(outcome) = self.cycle.outcome else { return "running".into() };
        let outcome = match outcome {
            Outcome::Published => "awaiting review",
            Outcome::AbortedNoDelivery => "stopped",
            Outcome::AbortedWithDelivery => "not merged",
            Outcome::OrphanTimeout => "timed out",
            Outcome::IdleNoWork => "nothing to do",
            Outcome::Unknown | Outcome::Delivered | Outcome::Failed | Outcome::Blocked => {
                outcome.name()
            }
        };
        match (self.cycle.class, &self.cycle.cause) {
            (Some(class), Some(cause)) => format!("{outcome} ({class}: {cause})"),
            _ => outcome.into(),
        }
    }

    /// Its profile, and why it has that.
    pub fn profile(&self) -> Option<String> {
        let reason = self.cycle.profile_reason.as_deref().unwrap_or("-");
        Some(format!("{}: {reason}", self.cycle.profile?))
    }

    /// The review whose verdict decided the cycle.
    pub fn deciding_review(&self) -> Option<&AgentCall> {
        self.roles
            .iter()
            .rfind(|call| call.role == Role::Review && call.state == CallState::Accepted)
    }
}

impl View<'_> {
    pub fn cycle(&self, cycle: Cycle) -> Result<CycleView> {
        let roles = self.store.calls_in(cycle.id)?;
        Ok(CycleView {
            seconds: cycle.duration().as_ref().map(Duration::as_secs_f64),
            phase_seconds: seconds_by_phase(&cycle),
            score: score::score(&cycle),
            tokens: tokens_of(&roles),
            spend: Spend::of(&roles),
            terminus: cycle.outcome.map(|outcome| Terminus::of(outcome, cycle.class)),
            roles,
            cycle,
        })
    }

    /// The last cycles, ended or not, newest first.
    pub fn recent_cycles(&self, count: usize) -> Result<Vec<CycleView>> {
        let only_ended = false;
        let cycles = self.store.last_cycles(self.include_simulated, count, only_ended)?;
        cycles.into_iter().rev().map(|cycle| self.cycle(cycle)).collect()
    }

    /// The cycle of that number, or the last of the item that `REPO#REF` names.
    pub fn find_cycle(&self, id: &str) -> Result<CycleView> {
        let found = match id.parse() {
            Ok(number) => self.store.find_cycle(number)?,
            Err(_) => self.store.cycles_of(self.find(id)?.id)?.pop(),
        };
        let Some(cycle) = found else {
            refuse!(NoSuchCycle, "there is no cycle {id}; `robot-army report runs` lists them")
        };
        self.cycle(cycle)
    }

    pub fn item_history(&self, item: &Item) -> Result<ItemHistory> {
        let mut calls = self.calls_of(item)?;
        let mut cycles = Vec::new();
        for cycle in self.store.cycles_named(item)? {
            let view = self.cycle(cycle)?;
            let ran_elsewhere = view.cycle.machine.is_some();
            if ran_elsewhere {
                calls.extend_from_slice(&view.roles);
            }
            cycles.push(view);
        }
        // An interactive session gets its call's row, and its cycle, only when it ends.
        let open_call = calls.iter().find(|call| call.id.is_none() && call.cycle_id.is_none());
        let starts = cycles.iter().map(|view| view.cycle.started_at);
        let first_started_at = starts.chain(open_call.map(|call| call.started_at)).min();
        let last_ended_at = cycles.iter().filter_map(|view| view.cycle.ended_at).max();
        let span = first_started_at.zip(last_ended_at).map(|(first, last)| last.since(first));
        Ok(ItemHistory {
            id: item.id,
            name: item.to_string(),
            title: item.title.clone(),
            cycle_count: cycles.len() + usize::from(open_call.is_some()),
            first_started_at,
            last_ended_at,
            span_seconds: span.map(|span| span.as_secs_f64()),
            seconds: cycles.iter().filter_map(|view| view.seconds).reduce(|a, b| a + b),
            tokens: tokens_of(&calls),
            spend: Spend::of(&calls),
            pull_requests: item.pull_requests.clone(),
            cycles,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_block_that_is_the_items_own_is_a_split() {
        assert_eq!(Terminus::of(Outcome::AbortedWithDelivery, None), Terminus::Completed);
        assert_eq!(Terminus::of(Outcome::Blocked, Some(Class::Item)), Terminus::Split);
        assert_eq!(Terminus::of(Outcome::Blocked, None), Terminus::Escalated);
    }

    #[test]
    fn a_phase_that_is_entered_twice_is_summed() {
        let phases = vec![(Phase::Building, 2000), (Phase::Gating, 1500), (Phase::Gating, 1500)];
        let totals = seconds_by_phase(&Cycle { phases, ..Cycle::default() });
        assert_eq!(totals, [(Phase::Gating, 3.0), (Phase::Building, 2.0)]);
    }
}
