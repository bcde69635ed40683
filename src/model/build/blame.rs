//! Whose fault a failure is, in the words of reports, and when failures pause dispatch.

use serde::{Deserialize, Serialize};

names! { Class { Unknown = "unknown", Env = "env", Harness = "harness", Item = "card" } }

const TRIPS_AT: usize = 3;

/// Counts the items whose own work has failed, and trips at the third in a row.
#[derive(Default, Serialize, Deserialize)]
pub struct Breaker {
    /// Unused here. A session of release 0.1.0 cannot read the note without it.
    #[serde(default)]
    mishaps: Vec<serde_json::Value>,
    /// Items that have failed since the last delivery.
    pub undelivered: Vec<String>,
}

impl Breaker {
    /// Says whether this is the third item in a row with nothing delivered.
    pub fn failure(&mut self, item: String) -> bool {
        self.undelivered.retain(|known| *known != item);
        self.undelivered.push(item);
        self.undelivered.len() >= TRIPS_AT
    }
}
