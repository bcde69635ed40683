//! The whole picture of slots and of the operator's holds.

use anyhow::Result;
use serde::Serialize;

use super::View;
use super::item::ItemView;

use super::status::Selection;
use crate::model::hold::Pause;
use crate::model::item::State;
use crate::ops::queue;

#[derive(Serialize)]
pub struct Capacity {
    pub cap: usize,
    pub ours: usize,
    /// Agents that the user started by hand.
    pub others: usize,
    pub free: usize,
    pub awaiting_review: usize,
    pub review_cap: Option<usize>,
    /// Those with something running or queued.
    pub repos: Vec<RepoCapacity>,
    /// Those with a cap of their own.
    pub agents: Vec<AgentCapacity>,
}

#[derive(Serialize)]
pub struct AgentCapacity {
    pub name: String,
    pub running: usize,
    pub cap: usize,
}

#[derive(Serialize)]
pub struct RepoCapacity {
    pub repo_key: String,
    pub running: usize,
    pub cap: usize,
    pub queued: usize,
}

#[derive(Serialize)]
pub struct Holds {
    pub paused: bool,
    pub pause: Option<Pause>,
    pub repos: Vec<String>,
    /// Those that are held, for whatever reason, or kept.
    pub items: Vec<ItemView>,
}

impl View<'_> {
    pub fn capacity(&self) -> Result<Capacity> {
        let mut items = self.store.items(&[State::Ready, State::Dispatching])?;
        for (_, item) in self.store.open_sessions_with_items()? {
            items.push(item);
        }
        let load = queue::load(self.ctx, &items)?;
        let queued = |key: &str| {
            items.iter().filter(|item| item.state == State::Ready && item.repo_key == key).count()
        };
        let mut repos: Vec<_> = load
            .repos
            .iter()
            .map(|(key, repo)| RepoCapacity {
                repo_key: key.clone(),
                running: repo.running,
                cap: repo.cap,
                queued: queued(key),
            })
            .collect();
        repos.sort_by(|a, b| a.repo_key.cmp(&b.repo_key));
        Ok(Capacity {
            cap: load.cap,
            ours: load.running - load.by_hand,
            others: load.by_hand,
            free: load.cap.saturating_sub(load.running),
            awaiting_review: load.awaiting_review,
            review_cap: load.review_cap,
            repos,
            agents: self.capped_agents()?,
        })
    }

    fn capped_agents(&self) -> Result<Vec<AgentCapacity>> {
        let sessions = queue::sessions_by_agent(self.ctx)?;
        let mut agents = Vec::new();
        for (name, section) in self.ctx.config.agents.iter() {
            if let Some(&cap) = section.max_sessions.as_deref() {
                let running = sessions.get(name).copied().unwrap_or(0);
                agents.push(AgentCapacity { name: name.clone(), running, cap });
            }
        }
        Ok(agents)
    }

    pub fn holds(&self) -> Result<Holds> {
        let pause = self.pause()?;
        let mut items = self.status(&Selection::default())?.items;
        items.retain(|item| !item.state.is_finished());
        items.extend(self.lingering()?);
        items.retain(|item| {
            item.hold.is_some()
                || (item.held && !item.state.is_finished())
                || (item.kept && item.live)
        });
        let repos =
            self.store.repos()?.into_iter().filter(|repo| repo.held).map(|repo| repo.key).collect();
        Ok(Holds { paused: pause.is_some(), pause, repos, items })
    }
}
