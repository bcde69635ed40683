//! Cycles: the recent ones, one item's whole life, and who played which role.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::model::build::blame::Class;
use crate::model::build::cycle::{AgentCall, CallState, Cycle, Outcome, Tokens};
use crate::model::build::{Phase, Role};
use crate::model::item::{Item, Pull};
use crate::model::score;
use crate::model::time::Time;
use crate::store::history::Spend;
use crate::view::View;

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
    /// Where the relay ended: `walked_full`, `escalated` or `split`.
    pub terminus: Option<&'static str>,
    pub roles: Vec<AgentCall>,
}

#[derive(Serialize)]
pub struct Story {
    pub id: i64,
    pub name: String,
    pub title: String,
    pub cycles: usize,
    pub first_started_at: Option<Time>,
    pub last_ended_at: Option<Time>,
    /// From its first start to its last end, and how much of that was spent in cycles.
    pub span_seconds: Option<f64>,
    pub seconds: Option<f64>,
    pub tokens: Tokens,
    #[serde(flatten)]
    pub spend: Spend,
    pub pull_requests: Vec<Pull>,
    pub history: Vec<CycleView>,
}

fn tokens_of(calls: &[AgentCall]) -> Tokens {
    calls.iter().map(|call| call.tokens).fold(Tokens::default(), Tokens::plus)
}

impl CycleView {
    pub fn name(&self) -> String {
        let machine =
            self.cycle.machine.as_ref().map_or(String::new(), |machine| format!(" on {machine}"));
        format!("{}#{}{machine}", self.cycle.repo_key, self.cycle.reference)
    }

    pub fn outcome(&self) -> String {
        let blame = self
            .cycle
            .class
            .zip(self.cycle.cause.as_ref())
            .map_or(String::new(), |(class, cause)| format!(" ({class}: {cause})"));
        self.cycle.outcome.map_or("running".into(), |outcome| format!("{outcome}{blame}"))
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
        let mut phase_seconds = Vec::<(Phase, f64)>::new();
        for (phase, ms) in &cycle.phases {
            match phase_seconds.iter_mut().find(|(known, _)| known == phase) {
                Some((_, seconds)) => *seconds += *ms as f64 / 1e3,
                None => phase_seconds.push((*phase, *ms as f64 / 1e3)),
            }
        }
        phase_seconds.sort_by(|a, b| b.1.total_cmp(&a.1));
        let terminus = cycle.outcome.map(|outcome| match outcome {
            Outcome::Delivered | Outcome::Published | Outcome::AbortedWithDelivery => "walked_full",
            Outcome::Blocked if cycle.class == Some(Class::Item) => "split",
            _ => "escalated",
        });
        let seconds = cycle.duration().as_ref().map(Duration::as_secs_f64);
        Ok(CycleView {
            seconds,
            phase_seconds,
            score: score::score(&cycle),
            tokens: tokens_of(&roles),
            spend: Spend::of(&roles),
            terminus,
            roles,
            cycle,
        })
    }

    /// Newest first.
    pub fn runs(&self, count: usize) -> Result<Vec<CycleView>> {
        self.store
            .last_cycles(self.include_simulated, count, false)?
            .into_iter()
            .rev()
            .map(|cycle| self.cycle(cycle))
            .collect()
    }

    /// The cycle of that number, or the last of the item that `REPO#REF` names.
    pub fn find_cycle(&self, id: &str) -> Result<CycleView> {
        match id.parse().map_or_else(
            |_| Ok(self.store.cycles_of(self.find(id)?.id)?.pop()),
            |number| self.store.find_cycle(number),
        )? {
            Some(cycle) => self.cycle(cycle),
            None => {
                refuse!(NoSuchCycle, "there is no cycle {id}; `robot-army report runs` lists them")
            }
        }
    }

    pub fn story(&self, item: &Item) -> Result<Story> {
        let calls = self.calls_of(item)?;
        let cycles = self.store.cycles_named(item)?;
        let history =
            cycles.into_iter().map(|cycle| self.cycle(cycle)).collect::<Result<Vec<_>>>()?;
        let elsewhere = history
            .iter()
            .filter(|view| view.cycle.machine.is_some())
            .flat_map(|view| view.roles.iter().cloned());
        let calls: Vec<AgentCall> = calls.into_iter().chain(elsewhere).collect();
        let unrecorded = calls.iter().find(|call| call.id == 0 && call.cycle_id.is_none());
        let first_started_at = history
            .iter()
            .map(|view| view.cycle.started_at)
            .chain(unrecorded.map(|call| call.started_at))
            .min();
        let last_ended_at = history.iter().filter_map(|view| view.cycle.ended_at).max();
        Ok(Story {
            id: item.id,
            name: item.to_string(),
            title: item.title.clone(),
            cycles: history.len() + usize::from(unrecorded.is_some()),
            span_seconds: first_started_at
                .zip(last_ended_at)
                .map(|(first, last)| last.since(first).as_secs_f64()),
            seconds: history.iter().filter_map(|view| view.seconds).reduce(|a, b| a + b),
            tokens: tokens_of(&calls),
            spend: Spend::of(&calls),
            pull_requests: item.pull_requests.clone(),
            first_started_at,
            last_ended_at,
            history,
        })
    }
}
