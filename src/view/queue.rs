//! The queue as it stands: the facts that `model::queue` judges.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::View;
use crate::model::dependencies;
use crate::model::item::{Item, ItemId, PullState, State};
use crate::model::level::Level;
use crate::model::queue::{Load, Place, RepoLoad};
use crate::model::task::{Dependency, DependencyState};
use crate::model::time::Time;
use crate::ports::agent;

pub const PAUSE: (&str, &str) = ("dispatch", "paused");

const STARTED: [State; 5] =
    [State::Dispatching, State::Active, State::AwaitingReview, State::Interrupted, State::Failed];

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Pause {
    pub since: Time,
    pub reason: String,
}

impl View<'_> {
    /// One pause covers every level.
    pub fn pause(&self) -> Result<Option<Pause>> {
        self.store.at(Level::Live).note(PAUSE.0, PAUSE.1)
    }

    /// The ready items of the store's level, in order.
    pub fn queue(&self) -> Result<Vec<Place>> {
        self.queue_where(&|_| Ok(true))
    }

    /// Those of one running `go`, or else those of none: each is started by its own dispatcher.
    pub fn queue_of(&self, run_id: Option<&str>) -> Result<Vec<Place>> {
        self.queue_where(&|item| Ok(self.live_run(item)?.map(|run| run.id.as_str()) == run_id))
    }

    fn queue_where(&self, is_wanted: &dyn Fn(&Item) -> Result<bool>) -> Result<Vec<Place>> {
        self.store.read(|| {
            let mut ready = Vec::new();
            for item in self.store.items(&[State::Ready])? {
                ready.extend(is_wanted(&item)?.then_some(item));
            }
            if ready.is_empty() {
                return Ok(Vec::new());
            }
            Ok(self.load(&ready)?.queue(ready, self.config.dispatch.order))
        })
    }

    /// Items whose pull requests' feedback can be taken up now. They go before new work.
    pub fn due_fixes(&self) -> Result<Vec<Item>> {
        let mut items = self.store.items(&[State::AwaitingReview])?;
        items.retain(|item| item.awaits_fix() && item.backoff.is_over(Time::now()));
        if !items.is_empty() {
            let load = self.load(&items)?;
            items
                .retain(|item| load.operators_hold(item).or_else(|| load.cap_hold(item)).is_none());
        }
        Ok(items)
    }

    /// What bears on starting these items.
    pub fn load(&self, items: &[Item]) -> Result<Load> {
        let mut started = self.store.items(&STARTED)?;
        let holders = self.slot_holders(&started)?;
        let by_hand = self.started_by_hand()?;
        let mut load = Load {
            now: Time::now(),
            paused: self.pause()?.is_some(),
            running: holders.len() + by_hand,
            by_hand,
            cap: *self.config.daemon.max_concurrent_sessions,
            awaiting_review: started
                .iter()
                .filter(|item| item.state == State::AwaitingReview)
                .count(),
            review_cap: self.config.dispatch.max_awaiting_review.as_deref().copied(),
            blockages: self.blockages(items)?,
            ..Load::default()
        };
        for key in items.iter().map(|item| &item.repo_key).collect::<HashSet<_>>() {
            load.repos.insert(key.clone(), self.repo_load(key)?);
        }
        let (roster, pause) = (self.roster()?, self.pause()?);
        for item in items {
            load.wants.extend(self.want_of(item, &roster)?.map(|want| (item.id, want)));
            if let Some(pause) = &pause
                && self.live_run(item)?.is_some_and(|run| {
                    run.named_at > Some(pause.since)
                        || (run.named_at == Some(pause.since) && item.build.outside_failures == 0)
                })
            {
                load.exempt.insert(item.id);
            }
        }
        for item in &holders {
            load.repos.entry(item.repo_key.clone()).and_modify(|repo| repo.running += 1);
        }
        started.extend(
            self.store
                .finished_with_open_pull()?
                .into_iter()
                .filter(|item| item.own_pull(PullState::Open).is_some()),
        );
        for item in
            started.iter().filter(|item| item.attempts > 0 || item.state == State::Dispatching)
        {
            if !item.has_merged() {
                load.repos
                    .entry(item.repo_key.clone())
                    .and_modify(|repo| repo.unmerged = Some(item.to_string()));
            }
        }
        Ok(load)
    }

    pub fn repo_load(&self, key: &str) -> Result<RepoLoad> {
        let own = &self.config.of(key).repo;
        let usual = &self.config.dispatch;
        Ok(RepoLoad {
            held: self.store.find_repo(key)?.is_none_or(|repo| repo.held),
            cap: **own.max_sessions.as_ref().unwrap_or(&usual.default_repo_max_sessions),
            priority: own.priority,
            waits_for_merge: own.wait_for_merge.unwrap_or(usual.wait_for_merge),
            ..RepoLoad::default()
        })
    }

    /// A dependency is met once its source says so, or its own item is done.
    fn blockages(&self, items: &[Item]) -> Result<HashMap<ItemId, String>> {
        let mut waiting = Vec::new();
        for item in items {
            let child = |reference: &String| Dependency {
                repo_key: item.repo_key.clone(),
                reference: reference.clone(),
                ..Dependency::default()
            };
            let mut dependencies = Vec::new();
            for on in item
                .dependencies
                .iter()
                .cloned()
                .chain(item.build.children.iter().map(child))
                .filter(|on| on.state != DependencyState::Met)
            {
                if self
                    .store
                    .find_item(&on.repo_key, &on.reference)?
                    .is_none_or(|other| other.state != State::Done)
                {
                    dependencies.push(on);
                }
            }
            waiting
                .extend((!dependencies.is_empty()).then(|| Item { dependencies, ..item.clone() }));
        }
        Ok(dependencies::blockages(&waiting))
    }

    fn started_by_hand(&self) -> Result<usize> {
        let live = agent::live_sessions()?;
        let ours = if live.is_empty() { Vec::new() } else { self.store.open_sessions()? };
        Ok(live
            .into_iter()
            .filter(|process| {
                !ours.iter().any(|session| session.process == Some(*process))
                    && !ours.iter().any(|session| process.carries(&session.mark()))
            })
            .count())
    }

    /// An item holds a slot while it is being prepared, and while its session is open whatever its
    /// state.
    fn slot_holders(&self, started: &[Item]) -> Result<Vec<Item>> {
        let mut holders: Vec<Item> =
            started.iter().filter(|item| item.state == State::Dispatching).cloned().collect();
        for session in self.store.open_sessions()? {
            let item = self.store.item(session.item_id)?;
            if item.level == self.store.level && item.state != State::Dispatching {
                holders.push(item);
            }
        }
        Ok(holders)
    }
}
