//! Deciding whether a failure is its item's own, or a trouble.

use anyhow::Result;

use crate::model::item::Item;
use crate::model::time::Time;
use crate::model::trouble::{Blame, FailedItem, Part, Problem, Streak, Subject};
use crate::ops::Ctx;
use crate::store::unless_unreadable;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// A trouble stands, and the item waits behind it.
    Trouble,
    /// For all that is known so far, the item is to blame.
    Item,
}

/// Raises the trouble, or counts the failure towards one. Call it while the item has its slot, in
/// the transaction that moves it.
pub fn judge(ctx: &Ctx, item: &Item, problem: &Problem) -> Result<Verdict> {
    let subject = &problem.subject;
    let blame = problem.cause.blame();
    if blame == Blame::Work {
        return Ok(Verdict::Item);
    }
    let mut streak = read(ctx, subject)?.unwrap_or_default();
    let is_trouble = blame == Blame::Outside
        || ctx.store.trouble(subject)?.is_some()
        || streak.count(item.id, &ctx.store.ids_at_work()?, Time::now());
    if !is_trouble {
        ctx.store.set_note_on(&subject.to_string(), &streak)?;
        return Ok(Verdict::Item);
    }
    ctx.store.delete_note_on::<Streak>(&subject.to_string())?;
    super::raise_with(&ctx.about(item), problem.clone(), &streak.failed)?;
    Ok(Verdict::Trouble)
}

/// The item has just failed on this subject. If that becomes a trouble, its end queues it again.
pub fn note_failed(ctx: &Ctx, item: &Item, subject: &Subject) -> Result<()> {
    let mut streak = read(ctx, subject)?.unwrap_or_default();
    streak.failed.retain(|known| known.id != item.id);
    streak.failed.push(FailedItem::now(item.id));
    ctx.store.set_note_on(&subject.to_string(), &streak)?;
    Ok(())
}

/// Work that began at that time has gone well with the subject. That ends its row of failures and
/// its trouble, unless those came later.
pub fn note_success(ctx: &Ctx, subject: &Subject, began: Time) -> Result<()> {
    if read(ctx, subject)?.is_some_and(|streak| streak.last_at <= began) {
        ctx.store.delete_note_on::<Streak>(&subject.to_string())?;
    }
    if ctx.store.trouble(subject)?.is_some_and(|trouble| trouble.predates(began, Time::now())) {
        super::lift(ctx, subject)?;
    }
    Ok(())
}

/// Whether any subject of this part has a row of failures, or a trouble.
pub fn is_in_doubt(ctx: &Ctx, part: Part) -> Result<bool> {
    let prefix = part.of("").to_string();
    let has_streak = ctx.store.notes::<Streak>()?.keys().any(|key| key.starts_with(&prefix));
    Ok(has_streak || ctx.store.own_troubles()?.iter().any(|trouble| trouble.subject.part == part))
}

fn read(ctx: &Ctx, subject: &Subject) -> Result<Option<Streak>> {
    Ok(unless_unreadable(ctx.store.note_on(&subject.to_string()))?.flatten())
}
