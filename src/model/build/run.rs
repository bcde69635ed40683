//! A run's `run.json` and `report.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Phase;
use crate::model::item::{Item, ItemId};
use crate::model::time::Time;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Run {
    pub run_id: String,
    pub repo: PathBuf,
    pub started_at: Time,
    pub updated_at: Time,
    pub done: bool,
    pub tickets: BTreeMap<String, Ticket>,
    /// Each agent's calls so far.
    pub pools: BTreeMap<String, Pool>,
    pub sandboxed: bool,
    pub compromised: Option<String>,
    /// The review of several items' combined change.
    pub review: Value,
    pub report: Option<Report>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Ticket {
    pub item_id: ItemId,
    pub phase: Option<Phase>,
    pub model: Option<String>,
    pub strikes: usize,
    pub detail: Option<String>,
    pub updated_at: Time,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Pool {
    pub cap: Option<usize>,
    pub in_flight: usize,
    pub requests: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Report {
    pub run_id: String,
    pub merged: Vec<String>,
    pub published: Vec<String>,
    pub failed: BTreeMap<String, String>,
    /// What is left, and why.
    pub waiting: BTreeMap<String, String>,
    pub requests: BTreeMap<String, usize>,
    pub enforcement_available: bool,
    pub enforcement_reason: String,
    pub compromised: Option<String>,
    pub review: Value,
}

impl Run {
    /// An item's ref, or its whole name where another repository's item has that ref.
    pub fn ticket_of(&self, item: &Item) -> String {
        match self.tickets.get(&item.reference) {
            Some(other) if other.item_id != item.id => item.to_string(),
            _ => item.reference.clone(),
        }
    }

    pub fn summary(&self) -> Report {
        let those = |phases: &[Phase]| -> BTreeMap<String, String> {
            let found = self
                .tickets
                .iter()
                .filter(|(_, ticket)| ticket.phase.is_some_and(|phase| phases.contains(&phase)));
            found
                .map(|(name, ticket)| (name.clone(), ticket.detail.clone().unwrap_or_default()))
                .collect()
        };
        Report {
            run_id: self.run_id.clone(),
            merged: those(&[Phase::Merged]).into_keys().collect(),
            published: those(&[Phase::Published]).into_keys().collect(),
            failed: those(&[Phase::Failed]),
            waiting: those(&[Phase::Pending, Phase::Blocked, Phase::Paused]),
            requests: self
                .pools
                .iter()
                .map(|(agent, pool)| (agent.clone(), pool.requests))
                .collect(),
            enforcement_available: self.sandboxed,
            enforcement_reason: if self.sandboxed {
                "bubblewrap kept the checkout read-only"
            } else {
                "no agent ran under bubblewrap"
            }
            .into(),
            compromised: self.compromised.clone(),
            review: self.review.clone(),
        }
    }
}
