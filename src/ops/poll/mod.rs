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

/// The trackers that are on a forge. The caller holds the poll lock. One part that fails stops no
/// other.
pub fn forges(ctx: &Ctx, repos: &[Repo], depth: Depth) -> Result<()> {
    // The first poll sets it, whatever that poll finds.
    ctx.carry_on(Record::new("poll.error"), ctx.store.obeyed_from())?;
    for &source in Source::ALL.iter().filter(|source| source.is_issue()) {
        list(ctx, source, repos, depth)?;
    }
    Ok(())
}

/// The trackers that are in the clones. This needs no lock, so a silent remote holds none: a
/// listing that was overtaken leaves an old stamp, and is made again.
pub fn clones(ctx: &Ctx, repos: &[Repo], depth: Depth) -> Result<()> {
    for &source in Source::ALL.iter().filter(|source| !source.is_issue()) {
        list(ctx, source, repos, depth)?;
    }
    Ok(())
}

/// The caller holds the lock of the cards.
pub fn trello(ctx: &Ctx, depth: Depth) -> Result<()> {
    carry_on(ctx, cards::poll(ctx, depth))
}

fn list(ctx: &Ctx, source: Source, repos: &[Repo], depth: Depth) -> Result<()> {
    let tracker = tracker::of(source);
    carry_on(ctx, tracker.list(&ctx.ports, repos, depth, &Admitter { ctx, source }))?;
    if tracker.rules().has_admission {
        carry_on(ctx, reopened::queue_labelled(ctx))?;
        carry_on(ctx, boards::poll(ctx, depth))?;
        carry_on(ctx, admit::finish_admissions(ctx))?;
    }
    Ok(())
}

fn carry_on(ctx: &Ctx, result: Result<()>) -> Result<()> {
    ctx.carry_on(Record::new("poll.error"), result)?;
    Ok(())
}
