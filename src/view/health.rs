//! The vital signs that `model::health` judges.

use anyhow::Result;

use super::View;
use crate::model::health::{Health, Heartbeat, Pass, Vitals};
use crate::model::names::Named;
use crate::model::time::Time;
use crate::ops::trouble;
use crate::sys::files;
use crate::sys::lock::Lock;

impl View<'_> {
    /// Why no work is being started, if neither the passes nor a `go` are running.
    pub fn why_idle(&self, health: &Health) -> Result<Option<String>> {
        if health.is_running() {
            return Ok(None);
        }
        for lock in self.config.state.go_locks()? {
            if Lock::is_held(&lock)? {
                return Ok(None);
            }
        }
        Ok(Some(format!("Nothing is being dispatched: {}.", health.reason)))
    }

    pub fn health(&self) -> Result<Health> {
        let state = &self.config.state;
        let held_since =
            |name: &str| anyhow::Ok(Lock::held_since(&state.lock(name))?.map(Time::from));
        let mut passes = Vec::new();
        for pass in Pass::ALL {
            if let Some(since) = held_since(pass.name())? {
                passes.push((pass.to_string(), since));
            }
        }
        let vitals = Vitals {
            running_since: held_since("run")?,
            heartbeat: read_heartbeat(&state.heartbeat()).map_err(|error| error.to_string()),
            oldest_pass: passes.into_iter().min_by_key(|(_, since)| *since),
            max_age: *self.config.health.max_age_seconds,
            now: Time::now(),
            troubles: trouble::known(self.ctx)?,
            is_paused: self.pause()?.is_some(),
        };
        Ok(vitals.judge())
    }
}

fn read_heartbeat(file: &std::path::Path) -> Result<Option<Heartbeat>> {
    let Some(bytes) = files::read(file)? else { return Ok(None) };
    Ok(Some(serde_json::from_slice(&bytes)?))
}
