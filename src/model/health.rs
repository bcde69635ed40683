//! Whether the passes are being run, judged from the heartbeat and the locks.

use serde::{Deserialize, Serialize};

use super::level::Level;
use super::time::Time;

/// `heartbeat.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heartbeat {
    pub ts: Time,
    /// That of `robot-army run`. A pass that a timer or a person started gives none.
    pub pid: Option<u32>,
    #[serde(default)]
    pub effect_level: Level,
    /// `robot-army run` was asked to stop, and did.
    #[serde(default)]
    pub stopped: bool,
}
