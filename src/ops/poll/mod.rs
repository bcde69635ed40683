//! Looking for work. Each tracker lists its tasks, and `admit` alone turns them into items. Project
//! boards put issues in order, and Trello cards become issues.

mod admit;
mod boards;
pub mod cards;
mod pace;
mod reopened;

use anyhow::Result;

use self::admit::Admitter;
use super::Ctx;
use crate::audit::Record;
use crate::model::item::Source;
use crate::model::names::Named;
use crate::model::repo::Repo;
use crate::ports::tracker::{self, Depth};

/// The caller holds the poll lock. One part that fails stops no other.
pub fn poll(ctx: &Ctx, repos: &[Repo], depth: Depth) -> Result<()> {
    let carry_on = |result: Result<()>| ctx.carry_on(Record::new("poll.error"), result);
    for &source in Source::ALL {
        let tracker = tracker::of(source);
        carry_on(tracker.list(&ctx.ports, repos, depth, &Admitter { ctx, source }))?;
        if tracker.rules().has_admission {
            carry_on(reopened::queue_labelled(ctx))?;
            carry_on(boards::poll(ctx, depth))?;
            carry_on(admit::finish_admissions(ctx))?;
        }
    }
    carry_on(cards::poll(ctx, depth))?;
    Ok(())
}
