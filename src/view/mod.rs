//! Read-only answers that the terminal, JSON and the web page share.
//!
//! A view asks `ops` and `store`, and changes no item. What it does not know is `None`.

pub mod agents;
pub mod capacity;
pub mod digest;
pub mod fleet;
mod health;
pub mod item;
pub mod log;
mod output;

pub mod report;
pub mod repos;
pub mod session;

pub mod status;
pub mod troubles;
pub mod watch;
pub mod why;
mod words;
pub mod worktrees;

use std::path::Path;

use anyhow::Result;

use crate::config::Config;
use crate::model::build::Mode;
use crate::model::build::run::Run;
use crate::model::card::Card;
use crate::model::diff::Diff;
use crate::model::hold::Pause;
use crate::model::item::Item;
use crate::model::level::Level;
use crate::model::names::Named;
use crate::model::naming;
use crate::model::repo::Repo;
use crate::ops::workspace::diff::Work;
use crate::ops::{Ctx, intake, queue, runs};
use crate::store::Store;
use crate::store::anomalies::Anomaly;

#[derive(Clone, Copy)]
pub struct View<'a> {
    ctx: &'a Ctx,
    pub config: &'a Config,
    pub store: &'a Store,
    pub include_simulated: bool,
}

impl<'a> View<'a> {
    /// It includes what rehearsals made only if it is itself at the level of one.
    pub fn of(ctx: &'a Ctx) -> View<'a> {
        View {
            ctx,
            config: &ctx.config,
            store: &ctx.store,
            include_simulated: ctx.store.level.is_simulated(),
        }
    }

    pub fn including_simulated(self, include_simulated: bool) -> View<'a> {
        View { include_simulated, ..self }
    }

    pub fn shows(&self, level: Level) -> bool {
        self.include_simulated || !level.is_simulated()
    }

    fn levels(&self) -> Vec<Level> {
        Level::ALL.iter().copied().filter(|&level| self.shows(level)).collect()
    }

    /// What landing the item would bring. It runs git, so no list asks for it.
    pub fn change(&self, item: &Item) -> Result<Option<Diff>> {
        let ctx = self.ctx.about(item);
        Work::of(&ctx, item)?.map(|work| work.diff()).transpose()
    }

    /// The refs that hold work which was taken out of the item's worktree, oldest first.
    pub fn rescue_refs(&self, item: &Item) -> Result<Vec<String>> {
        let mut rescues = self.store.rescues()?;
        rescues.retain(|rescue| rescue.item_id == Some(item.id) && rescue.has_ref);
        Ok(rescues.iter().map(|rescue| rescue.git_ref()).collect())
    }

    /// The item that a number, a ref or `REPO#REF` names.
    pub fn find(&self, name: &str) -> Result<Item> {
        intake::find(self.ctx, name, &self.levels())
    }

    /// The repository whose clone, or one of whose worktrees, holds this folder.
    pub fn repo_at(&self, folder: &Path) -> Result<Option<Repo>> {
        let root = &self.config.paths.worktree_root;
        let holds = |home: &Path| home.canonicalize().is_ok_and(|home| folder.starts_with(home));
        let mut repos = self.store.repos()?;
        if let Some(repo) = repos.iter().find(|repo| holds(&naming::worktrees_of(root, &repo.key)))
        {
            return Ok(Some(repo.clone()));
        }
        repos.retain(|repo| holds(&repo.path));
        // One clone may lie inside another.
        Ok(repos.into_iter().max_by_key(|repo| repo.path.components().count()))
    }

    /// The mode of the item's next session.
    pub fn mode_of(&self, item: &Item) -> Result<Mode> {
        queue::mode_of(self.ctx, item)
    }

    pub fn pause(&self) -> Result<Option<Pause>> {
        self.store.pause()
    }

    pub fn run(&self, id: &str) -> Result<Option<Run>> {
        runs::read(self.ctx, id)
    }

    pub fn cards(&self) -> Result<Vec<Card>> {
        let mut cards = Vec::new();
        for level in self.levels() {
            cards.extend(self.store.at(level).cards()?);
        }
        Ok(cards)
    }

    pub fn anomalies(&self, include_acknowledged: bool) -> Result<Vec<Anomaly>> {
        let mut anomalies = self.store.anomalies()?;
        anomalies.retain(|anomaly| {
            self.shows(anomaly.level) && (include_acknowledged || !anomaly.acknowledged)
        });
        Ok(anomalies)
    }
}
