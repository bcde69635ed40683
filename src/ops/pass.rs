//! What the four passes have in common.

use anyhow::Result;

use super::Ctx;
use crate::sys::lock::Lock;

names! {
    /// In the order of `run --once`.
    Pass { Poll = "poll", Reconcile = "reconcile", Dispatch = "dispatch", Cleanup = "cleanup" }
}

impl Pass {
    pub fn binary(self) -> String {
        format!("ra-{self}")
    }

    pub fn period(self, daemon: &crate::config::schema::Daemon) -> std::time::Duration {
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
        let Some(_lock) = Lock::try_take(&ctx.config.state.lock(self))? else {
            ctx.warn(format!("another {self} is already running"));
            return Ok(T::default());
        };
        work()
    }
}
