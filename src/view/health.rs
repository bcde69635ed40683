//! The signs that `model::health` judges.

use anyhow::Result;

use super::View;
use crate::model::health::{Health, Pass, Vitals};
use crate::model::names::Named;
use crate::model::time::Time;
use crate::sys::files;
use crate::sys::lock::Lock;

impl View<'_> {
    pub fn health(&self) -> Result<Health> {
        let state = &self.config.state;
        let held_since =
            |name: &str| anyhow::Ok(Lock::held_since(&state.lock(name))?.map(Time::from));
        let read = || {
            anyhow::Ok(
                files::read(&state.heartbeat())?
                    .map(|bytes| serde_json::from_slice(&bytes))
                    .transpose()?,
            )
        };
        let mut passes = Vec::new();
        for pass in Pass::ALL {
            passes.extend(held_since(pass.name())?.map(|since| (pass.to_string(), since)));
        }
        let vitals = Vitals {
            running_since: held_since("run")?,
            heartbeat: read().map_err(|error| error.to_string()),
            oldest_pass: passes.into_iter().min_by_key(|(_, since)| *since),
            max_age: *self.config.health.max_age_seconds,
            now: Time::now(),
        };
        Ok(vitals.judge())
    }
}
