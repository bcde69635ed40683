//! Every item that matters now, in the order in which it matters.

use anyhow::Result;
use serde::Serialize;

use super::View;
use super::item::ItemView;
use crate::model::health::Health;
use crate::model::item::State;
use crate::model::level::Level;
use crate::model::names::Named;
use crate::model::time::{DAY, Time};

/// The topic of the notes that say why a repository's board is not followed.
pub const BOARD_TROUBLE: &str = "board-trouble";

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
    /// What else the user should know, such as a board that is not being followed.
    pub notices: Vec<String>,
    pub items: Vec<ItemView>,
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
            State::Ready => Group::Queued,
            State::Discovered => Group::NotEligible,
            State::Done | State::Abandoned => Group::Finished,
        }
    }
}

impl View<'_> {
    fn notices(&self, items: &[ItemView]) -> Result<Vec<String>> {
        let is_queued = |key: &String| {
            items.iter().any(|item| item.repo_key == *key && !item.state.is_finished())
        };
        let boards = self
            .store
            .notes::<String>(BOARD_TROUBLE)?
            .into_iter()
            .filter(|(key, _)| is_queued(key));
        let mut notices: Vec<String> = boards
            .map(|(key, trouble)| format!("The project board of {key}: {trouble}."))
            .collect();
        notices.sort();
        Ok(notices)
    }

    /// Finished items whose sessions are still open.
    pub fn lingering(&self) -> Result<Vec<ItemView>> {
        let items = self
            .store
            .open_sessions()?
            .iter()
            .map(|session| self.store.item(session.item_id))
            .collect::<Result<Vec<_>>>()?;
        items
            .into_iter()
            .filter(|item| item.state.is_finished() && self.shows(item.level))
            .map(|item| self.item(item, None))
            .collect()
    }

    pub fn status(&self, selection: &Selection) -> Result<Status> {
        self.store.read(|| {
            let (finished, open): (Vec<State>, Vec<State>) =
                State::ALL.iter().partition(|state| state.is_finished());
            let mut items = self.store.items_since(&open, Time(0))?;
            match selection.finished {
                Finished::LastDay => {
                    items.extend(self.store.items_since(&finished, Time::now() - DAY)?)
                }
                Finished::None => {}
                Finished::All => items.extend(self.store.items_since(&finished, Time(0))?),
            }
            let mut rows: Vec<_> = items
                .into_iter()
                .filter(|item| item.state != State::Ready)
                .map(|item| (item, None))
                .collect();
            for &level in Level::ALL.iter().filter(|&&level| self.shows(level)) {
                let queue = View { store: &self.store.at(level), ..*self }.queue()?;
                rows.extend(queue.into_iter().map(|place| (place.item, place.hold)));
            }
            rows.retain(|(item, _)| {
                self.shows(item.level)
                    && selection.state.is_none_or(|state| item.state == state)
                    && selection.repo_key.is_none_or(|key| item.repo_key.eq_ignore_ascii_case(key))
            });
            let mut items = rows
                .into_iter()
                .map(|(item, hold)| self.item(item, hold))
                .collect::<Result<Vec<_>>>()?;
            items.sort_by_key(ItemView::group);
            let pause = self.pause()?;
            Ok(Status {
                paused: pause.is_some(),
                pause_reason: pause.map(|pause| pause.reason),
                effect_level: self.config.daemon.effect_level,
                anomalies: self.anomalies(false)?.len(),
                health: self.health()?,
                notices: self.notices(&items)?,
                items,
            })
        })
    }
}
