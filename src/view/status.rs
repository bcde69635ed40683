//! Every item that matters now, in the order in which it matters.

use anyhow::Result;
use serde::Serialize;

use super::View;
use super::item::ItemView;
use super::troubles::TroubleView;
use crate::model::health::Health;
use crate::model::hold::Hold;
use crate::model::hold::HoldReason;
use crate::model::item::{Item, State};
use crate::model::level::Level;
use crate::model::names::Named;
use crate::model::time::{DAY, Time};
use crate::model::trouble::Part;
use crate::ops::queue;
use crate::ports::forge;
use crate::store::anomalies::{Anomaly, AnomalyKind};
use crate::store::unless_unreadable;

/// Which finished items to list.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Finished {
    #[default]
    LastDay,
    All,
    None,
}

#[derive(Default)]
pub struct Selection<'a> {
    pub finished: Finished,
    pub state: Option<State>,
    pub repo_key: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Status {
    pub paused: bool,
    pub pause_reason: Option<String>,
    pub effect_level: Level,
    pub anomalies: usize,
    pub health: Health,
    pub troubles: Vec<TroubleView>,
    /// Those of the troubles that are about project boards, a sentence each.
    pub notices: Vec<String>,
    /// Why open work in a backlog does not start, a sentence each. They are among the anomalies.
    pub backlog_problems: Vec<String>,
    pub items: Vec<ItemView>,
    /// What to do, while no repository is onboarded.
    pub first_step: Option<&'static str>,
    #[serde(skip)]
    pub why_idle: Option<String>,
    /// How many sessions have ended with no pass to see it, as at a reboot.
    #[serde(skip)]
    pub ended_unseen: usize,
}

names! {
    Group {
        NeedsYou = "Needs you",
        Running = "Running",
        Queued = "Queued",
        NotEligible = "Not eligible",
        Finished = "Finished",
    }
}

impl ItemView {
    pub fn group(&self) -> Group {
        match self.state {
            State::AwaitingReview | State::Interrupted | State::Failed => Group::NeedsYou,
            State::Active if self.is_waiting() => Group::NeedsYou,
            State::Dispatching | State::Active => Group::Running,
            State::Ready if self.hold == Some(Hold::DeliveryBlocked) => Group::NeedsYou,
            State::Ready if self.question.is_some() => Group::NeedsYou,
            State::Ready => Group::Queued,
            State::Discovered => Group::NotEligible,
            State::Done | State::Abandoned => Group::Finished,
        }
    }
}

fn backlog_problems(anomalies: &[Anomaly]) -> Vec<String> {
    let mut problems = Vec::new();
    for anomaly in anomalies.iter().filter(|it| it.kind == AnomalyKind::BacklogProblem) {
        let sentence = |line| format!("{}: {line}.", anomaly.entity_id);
        problems.extend(anomaly.detail.lines().map(sentence));
    }
    problems
}

impl View<'_> {
    /// Finished items whose sessions are still open.
    pub fn lingering(&self) -> Result<Vec<ItemView>> {
        let mut lingering = Vec::new();
        for (_, item) in self.store.open_sessions_with_items()? {
            if item.state.is_finished() && self.shows(item.level) {
                lingering.push(self.item(item, None)?);
            }
        }
        Ok(lingering)
    }

    /// The `count` items that were done or abandoned last, newest first.
    pub fn finished(&self, count: usize) -> Result<Vec<ItemView>> {
        let mut items = self.store.latest_items(State::Done, count)?;
        items.extend(self.store.latest_items(State::Abandoned, count)?);
        items.retain(|item| self.shows(item.level));
        items.sort_by_key(|item| std::cmp::Reverse(item.changed_at));
        items.into_iter().take(count).map(|item| self.item(item, None)).collect()
    }

    pub fn status(&self, selection: &Selection) -> Result<Status> {
        self.store.report_unknown_states()?;
        let items = self.store.read(|| self.items(selection))?;
        let pause = self.pause()?;
        let troubles = self.troubles()?;
        let of_boards = troubles.iter().filter(|trouble| trouble.subject.part == Part::Board);
        let health = self.health()?;
        let why_idle = self.why_idle(&health)?;
        // Read after the items, since one that cannot be read adds an anomaly.
        let anomalies = self.anomalies(false)?;
        Ok(Status {
            ended_unseen: if why_idle.is_some() { self.count_ended_sessions()? } else { 0 },
            why_idle,
            paused: pause.is_some(),
            pause_reason: pause.map(|pause| pause.reason),
            effect_level: self.config.daemon.effect_level,
            anomalies: anomalies.len(),
            backlog_problems: backlog_problems(&anomalies),
            health,
            notices: of_boards.map(|it| format!("{}: {}.", it.name, it.message)).collect(),
            troubles,
            items,
            first_step: self.first_step()?,
        })
    }

    /// `None` once a repository is onboarded.
    pub fn first_step(&self) -> Result<Option<&'static str>> {
        if !self.store.repos()?.is_empty() {
            return Ok(None);
        }
        Ok(Some(if forge::accounts(self.config).is_empty() {
            "No repository is onboarded. Begin with `robot-army onboard PATH`, for a clone."
        } else {
            "No repository is onboarded. Begin with `robot-army onboard OWNER/NAME`, or give it a \
             clone's path."
        }))
    }

    fn count_ended_sessions(&self) -> Result<usize> {
        let mut count = 0;
        for session in self.store.open_sessions()? {
            if session.process.is_some_and(|agent| !agent.is_alive()) {
                count += 1;
            }
        }
        Ok(count)
    }

    fn items(&self, selection: &Selection) -> Result<Vec<ItemView>> {
        let mut views = Vec::new();
        for (item, hold) in self.items_with_holds(selection.finished)? {
            let is_selected = self.shows(item.level)
                && selection.state.is_none_or(|state| item.state == state)
                && selection.repo_key.is_none_or(|key| item.repo_key.eq_ignore_ascii_case(key));
            if is_selected {
                views.extend(unless_unreadable(self.item(item, hold))?);
            }
        }
        views.sort_by_key(|item| (item.group(), item.question.is_none()));
        Ok(views)
    }

    /// The queued ones come last, in the queue's order.
    fn items_with_holds(&self, finished: Finished) -> Result<Vec<(Item, Option<HoldReason>)>> {
        let (finished_states, mut open_states): (Vec<State>, Vec<State>) =
            State::ALL.iter().partition(|state| state.is_finished());
        open_states.retain(|state| *state != State::Ready);
        let mut items = self.store.items_of_every_level(&open_states)?;
        items.extend(match finished {
            Finished::LastDay => self.store.items_since(&finished_states, Time::now() - DAY)?,
            Finished::All => self.store.items_of_every_level(&finished_states)?,
            Finished::None => Vec::new(),
        });
        let mut rows: Vec<_> = items.into_iter().map(|item| (item, None)).collect();
        for level in self.levels() {
            for place in queue::all(&self.ctx.at(level))? {
                rows.push((place.item, place.hold));
            }
        }
        Ok(rows)
    }
}
