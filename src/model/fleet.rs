//! What machines that share a queue tell each other. Other releases read these, so no key changes.

use serde::{Deserialize, Serialize};

use super::item::State;
use super::time::Time;

/// A machine's `status.json`.
#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub machine: String,
    pub paused: bool,
    pub items: Vec<ItemSummary>,
}

#[derive(Serialize, Deserialize)]
pub struct ItemSummary {
    pub repo_key: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub title: String,
    pub state: State,
    #[serde(rename = "standing")]
    pub state_label: String,
    pub changed_at: Time,
}

/// How the exchange of records with the other machines is going.
#[derive(Default, Serialize, Deserialize)]
pub struct SyncStatus {
    pub tried_at: Option<Time>,
    pub worked_at: Option<Time>,
    pub error: Option<String>,
}
