//! Reads that are made less often than polls, and that back off when they fail.

use std::time::Duration;

use anyhow::Result;

use crate::model::backoff::Backoff;
use crate::model::time::Time;
use crate::ops::{Ctx, pass};
use crate::sys::files;

pub struct Pace<'a> {
    pub topic: &'a str,
    pub key: &'a str,
    /// Holds only for a poll that a schedule started: a person who asks wants it read.
    pub period: Duration,
    pub now: bool,
}

impl Pace<'_> {
    /// Does the work if it is due.
    pub fn keep(&self, ctx: &Ctx, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let topic = format!("{}-backoff", self.topic);
        let key = self.key;
        let last = ctx
            .config
            .state
            .turn(&format!("{}-{}", self.topic, key.replace('/', "-")), ctx.store.level);
        let is_recent = last
            .metadata()
            .and_then(|meta| meta.modified())
            .is_ok_and(|at| at.elapsed().is_ok_and(|age| age < self.period));
        let backoff: Backoff = ctx.store.note(&topic, key)?.unwrap_or_default();
        if !self.now && (!backoff.is_over(Time::now()) || (is_recent && pass::is_scheduled())) {
            return Ok(());
        }
        let result = work();
        match &result {
            Ok(()) if backoff.failures == 0 => {}
            Ok(()) => drop(ctx.store.delete_note(&topic, key)?),
            Err(_) => {
                return ctx
                    .store
                    .set_note(&topic, key, &backoff.after_failure(Time::now()))
                    .and(result);
            }
        }
        Ok(files::replace(&last, "")?)
    }
}
