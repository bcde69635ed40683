//! Bringing the rows into line with what has really happened. Local work comes first, so that an
//! outage never delays it.

mod backlogs;
pub(super) mod clones;
mod issues;
pub(super) mod sessions;
mod spool;

use anyhow::Result;
use serde_json::json;

use super::pass::Pass;
use super::{Ctx, outbox};
use crate::audit::Record;
use crate::model::item::State;

/// The states of an item that has been started and is not being prepared or finished.
const IN_FLIGHT: [State; 4] =
    [State::Active, State::AwaitingReview, State::Interrupted, State::Failed];

const STEPS: &[fn(&Ctx) -> Result<()>] =
    &[sessions::settle_all, clones::check_all, issues::follow, backlogs::follow];

pub fn reconcile(ctx: &Ctx) -> Result<()> {
    Pass::Reconcile.alone(ctx, || {
        STEPS.iter().try_for_each(|step| {
            ctx.carry_on(Record::new("reconcile.error"), step(ctx)).map(drop)
        })?;
        let changes = ctx.report.borrow().changes.len();
        if changes > 0 {
            ctx.log.event(Record::new("reconcile.pass").with(json!({"changes": changes})))?;
        }
        Ok(())
    })?;
    outbox::deliver(ctx, false).map(drop)
}
