//! Read-only answers that the terminal, JSON and the web page share.

pub mod actions;
pub mod agents;
pub mod capacity;
pub mod fleet;
mod health;
pub mod item;
pub mod log;
mod output;
pub mod queue;
pub mod report;
pub mod repos;
pub mod session;
pub mod speckit;
pub mod status;
pub mod watch;
pub mod why;
pub mod worktrees;

use anyhow::Result;

use crate::config::Config;
use crate::model::build::run::Run;
use crate::model::card::Card;
use crate::model::item::Item;
use crate::model::level::Level;
use crate::model::names::Named;
use crate::model::repo;
use crate::ports::Ports;
use crate::store::Store;
use crate::store::anomalies::Anomaly;
use crate::sys::files;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub ports: &'a Ports,
    pub include_simulated: bool,
}

impl View<'_> {
    pub fn shows(&self, level: Level) -> bool {
        self.include_simulated || !level.is_simulated()
    }

    /// The item that a number or `REPO#REF` names.
    pub fn find(&self, id: &str) -> Result<Item> {
        if let Ok(number) = id.parse() {
            return self.store.item(number);
        }
        if let [only] = &self.store.items_called(id)?[..] {
            return Ok(only.clone());
        }
        let Some((repo_key, reference)) = id.rsplit_once('#').filter(|(key, _)| repo::is_key(key))
        else {
            return Err(misuse!(
                "\"{id}\" names no item: give its number, or REPO#REF as in acme/shop#12"
            ));
        };
        for &level in
            [self.store.level].iter().chain(Level::ALL.iter().filter(|&&level| self.shows(level)))
        {
            if let Some(item) = self.store.at(level).find_item(repo_key, reference)? {
                return Ok(item);
            }
        }
        refuse!(NoSuchWorkItem, "there is no item {id}; `robot-army status --all` lists them")
    }

    pub fn run(&self, id: &str) -> Result<Option<Run>> {
        let stored = files::read(&self.config.state.run(id).join("run.json"))?;
        // A power cut can empty it, and nothing but the run's own report depends on it.
        Ok(stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    pub fn cards(&self) -> Result<Vec<Card>> {
        let levels = Level::ALL.iter().filter(|&&level| self.shows(level));
        Ok(levels.map(|&level| self.store.at(level).cards()).collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn anomalies(&self, include_acknowledged: bool) -> Result<Vec<Anomaly>> {
        let mut anomalies = self.store.anomalies()?;
        anomalies.retain(|anomaly| {
            self.shows(anomaly.level) && (include_acknowledged || !anomaly.acknowledged)
        });
        Ok(anomalies)
    }
}
