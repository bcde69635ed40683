//! Bringing the rows into line with what has really happened. Local work comes first, so that an
//! outage never delays it.

mod attention;
mod backlogs;
pub(super) mod clones;
pub(super) mod dependencies;
mod issues;
pub(super) mod sessions;
mod speckit;
mod spool;
mod worktrees;

use anyhow::Result;
use serde_json::json;

use super::pass::Pass;
use super::{Ctx, outbox};
use crate::audit::Record;
use crate::model::item::State;
use crate::sys::lock::Lock;

/// The states of an item that has been started and is not being prepared or finished.
const IN_FLIGHT: [State; 4] =
    [State::Active, State::AwaitingReview, State::Interrupted, State::Failed];

const STEPS: &[fn(&Ctx) -> Result<()>] = &[
    sessions::settle_all,
    clones::check_all,
    worktrees::check_all,
    super::build::integrity::resolve_leaks,
    speckit::follow,
    backlogs::follow,
    issues::follow,
    attention::check_waiting,
    super::fleet::claims::maintain_all,
    super::fleet::records::start_sync,
];

pub fn reconcile(ctx: &Ctx, with_outbox: bool) -> Result<()> {
    Pass::Reconcile.alone(ctx, || {
        STEPS.iter().try_for_each(|step| {
            ctx.carry_on(Record::new("reconcile.error"), step(ctx)).map(drop)
        })?;
        let changes = ctx.report.borrow().changes.len();
        if changes > 0 {
            super::history::raise_signals(ctx, super::history::USUAL_STREAK)?;
            ctx.log.event(Record::new("reconcile.pass").with(json!({"changes": changes})))?;
        }
        Ok(())
    })?;
    if with_outbox {
        outbox::deliver(ctx, false)?;
    }
    Ok(())
}

/// Applies the exit spool, and tries the outbox whatever its back-off.
pub fn drain(ctx: &Ctx) -> Result<()> {
    let lock = Lock::take(&ctx.config.state.lock(Pass::Reconcile))?;
    sessions::settle_all(ctx)?;
    drop(lock);
    if outbox::deliver(ctx, true)? > 0 {
        ctx.report.borrow_mut().errors.push("the outbox could not be emptied".into());
    }
    Ok(())
}
