//! What the four passes have in common.

use std::time::Duration;

use anyhow::Result;

use super::Ctx;
use crate::config::schema::Daemon;
use crate::model::health::Heartbeat;
pub use crate::model::health::Pass;
use crate::model::time::Time;
use crate::ports::systemd;
use crate::sys::lock::Lock;
use crate::sys::{env, files};

/// Marks a pass that `robot-army run` started. It may outlive that run, and must not hide its
/// death.
pub(super) const UNDER_RUN: &str = "RA_UNDER_RUN";

impl Pass {
    pub fn period(self, daemon: &Daemon) -> Duration {
        match self {
            Pass::Poll => *daemon.poll_seconds,
            Pass::Dispatch => *daemon.tick_seconds,
            Pass::Reconcile | Pass::Cleanup => *daemon.reconcile_seconds,
        }
    }

    /// Does the work under the pass's lock, unless another copy has it.
    pub(super) fn alone<T: Default>(
        self,
        ctx: &Ctx,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let state = &ctx.config.state;
        let Some(_lock) = Lock::try_take(&state.lock(self))? else {
            // `run` starts dispatches that overlap on purpose.
            if env::var(UNDER_RUN).is_none() {
                ctx.warn(format!("another {self} is already running"));
            }
            return Ok(T::default());
        };
        let result = work()?;
        // Under timers there is no `run` to do this. A rehearsal on the side proves nothing.
        if self == Pass::Dispatch
            && ctx.store.level == ctx.config.daemon.effect_level
            && env::var(UNDER_RUN).is_none()
            && !Lock::is_held(&state.lock("run"))?
        {
            let beat = Heartbeat {
                ts: Time::now(),
                pid: None,
                effect_level: ctx.store.level,
                stopped: false,
            };
            files::replace(&state.heartbeat(), serde_json::to_vec(&beat)?)?;
        }
        Ok(result)
    }
}

/// Whether `run` or a timer started this pass, rather than a person.
pub fn is_scheduled() -> bool {
    env::var(UNDER_RUN).is_some() || systemd::is_in_a_unit()
}
