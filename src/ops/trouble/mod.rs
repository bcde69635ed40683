//! What stops work from outside it: troubles, the pause, and a base that fails its checks. None of
//! these costs an item a strike. `model::trouble` has the rules.
//!
//! Whoever is about to use a subject asks `may_try`, and afterwards calls `raise` or `lift`.

pub mod breaker;
pub mod disk;
pub mod notices;
pub mod pause;
pub mod red_base;
pub mod streak;

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{Ctx, lifecycle};
use crate::audit::Record;
use crate::model::id::ItemId;
use crate::model::item::State;
use crate::model::item::change::BuildChange;
use crate::model::names::Named;
use crate::model::text;
use crate::model::time::Time;
use crate::model::trouble::{Cause, FailedItem, Part, Problem, Subject, Trouble};
use crate::store::unless_unreadable;

const LONGEST_MESSAGE: usize = 2000;
/// An item is noted as failed a moment before it is moved there.
const SAME_TRANSACTION: Duration = Duration::from_secs(1);

/// The troubles to show. A disk that is full cannot store its own, so it is looked at here.
pub fn known(ctx: &Ctx) -> Result<Vec<Trouble>> {
    let mut troubles = ctx.store.troubles()?;
    if !troubles.iter().any(|trouble| trouble.subject == Subject::disk()) {
        troubles.extend(disk::problem(ctx).map(|full| Trouble::new(full, Time::now())));
    }
    Ok(troubles)
}

/// The troubles as the queue must see them: a probe whose item has left its slot is over.
pub fn standing(ctx: &Ctx) -> Result<Vec<Trouble>> {
    let mut troubles = ctx.store.troubles()?;
    if troubles.iter().any(|trouble| trouble.probe.is_some()) {
        let at_work = ctx.store.ids_at_work()?;
        for trouble in &mut troubles {
            trouble.probe.take_if(|probe| !at_work.contains(probe));
        }
    }
    Ok(troubles)
}

/// For a pass: whether the subject has no trouble, or is due for a try, which is then this one.
pub fn may_try(ctx: &Ctx, subject: &Subject) -> Result<bool> {
    if is_explained(ctx, subject)? {
        return Ok(false);
    }
    // The write lock is taken only for a try.
    match ctx.store.trouble(subject)? {
        None => Ok(true),
        // Looking for a token costs no request, and a person may just have supplied one.
        Some(trouble) if trouble.cause == Cause::NoToken && !ctx.is_scheduled() => Ok(true),
        Some(trouble) if !trouble.is_due(Time::now()) => {
            if !ctx.is_scheduled() {
                let next_try = trouble.next_try().local();
                ctx.warn(format!(
                    "trouble with {}; the next try is at {next_try}",
                    trouble.summary()
                ));
            }
            Ok(false)
        }
        Some(_) => ctx.store.write(|| match ctx.store.trouble(subject)? {
            None => Ok(true),
            Some(trouble) if !trouble.is_due(Time::now()) => Ok(false),
            Some(trouble) => begin_try(ctx, trouble, None).map(|()| true),
        }),
    }
}

/// Whether a wider subject has a trouble that accounts for any failure of this one.
fn is_explained(ctx: &Ctx, subject: &Subject) -> Result<bool> {
    let Some(wider) = subject.wider() else { return Ok(false) };
    Ok(ctx.store.trouble(&wider)?.is_some_and(|trouble| trouble.cause.spreads()))
}

/// As `may_try`, for work that holds a slot. An item that is the subject's probe already goes on.
pub fn may_work_with(ctx: &Ctx, subject: &Subject, item: Option<ItemId>) -> Result<bool> {
    if ctx.store.trouble(subject)?.is_none() {
        return Ok(true);
    }
    ctx.store.write(|| {
        let trouble = standing(ctx)?.into_iter().find(|trouble| trouble.subject == *subject);
        match trouble {
            None => Ok(true),
            Some(trouble) if trouble.probe.is_some() => Ok(trouble.probe == item),
            Some(trouble) if !trouble.is_due(Time::now()) => Ok(false),
            Some(trouble) => begin_try(ctx, trouble, item).map(|()| true),
        }
    })
}

/// Call it inside the transaction that found the try to be due.
pub fn begin_try(ctx: &Ctx, mut trouble: Trouble, probe: Option<ItemId>) -> Result<()> {
    trouble.begin_try(probe, Time::now());
    ctx.store.save_trouble(&trouble)?;
    ctx.log.event(record("probe", &trouble))
}

/// Makes the problem a trouble, or one more failure of the trouble that it belongs to. If `ctx` is
/// about an item, that is the one which met it.
pub fn raise(ctx: &Ctx, problem: Problem) -> Result<()> {
    raise_with(ctx, problem, &[])
}

/// As `raise`, with items that it has failed.
pub fn raise_with(ctx: &Ctx, mut problem: Problem, failed: &[FailedItem]) -> Result<()> {
    let message = text::clean(&ctx.log.scrub(&problem.message));
    problem.message = text::head(&message, LONGEST_MESSAGE).into();
    ctx.store.write(|| {
        if is_explained(ctx, &problem.subject)? {
            return Ok(());
        }
        let now = Time::now();
        let narrower = take_narrower(ctx, &problem)?;
        let known = ctx.store.trouble(&problem.subject)?.or(narrower);
        let is_new = known.is_none();
        let mut trouble = known.unwrap_or_else(|| Trouble::new(problem.clone(), now));
        trouble.fail_again(problem, ctx.log.item, now);
        trouble.failed.extend(failed);
        ctx.store.save_trouble(&trouble)?;
        let detail = json!({"message": trouble.message, "next_try": trouble.next_try()});
        ctx.log.event(record(if is_new { "raised" } else { "lasts" }, &trouble).with(detail))?;
        notices::tell_if_due(ctx, trouble)
    })
}

/// Removes the troubles that this problem explains. Gives the one for it to carry on from.
fn take_narrower(ctx: &Ctx, problem: &Problem) -> Result<Option<Trouble>> {
    if !problem.cause.spreads() {
        return Ok(None);
    }
    let subject = &problem.subject;
    let mut taken = Vec::new();
    for part in Part::ALL.iter().filter(|part| part.wider() == Some(subject.part)) {
        if let Some(trouble) = ctx.store.trouble(&part.of(&subject.name))? {
            ctx.store.delete_trouble(&trouble.subject)?;
            taken.push(trouble);
        }
    }
    Ok(taken.into_iter().min_by_key(|trouble| (trouble.told_as.is_none(), trouble.since)))
}

/// The subject has just worked. Nothing is written if it had no trouble.
pub fn lift(ctx: &Ctx, subject: &Subject) -> Result<()> {
    end(ctx, subject, "it works again")
}

/// Ends the subject's trouble, if it has one, and queues again the items that it failed.
pub fn end(ctx: &Ctx, subject: &Subject, reason: &str) -> Result<()> {
    if ctx.store.trouble(subject)?.is_none() {
        return Ok(());
    }
    ctx.store.write(|| {
        let Some(trouble) = ctx.store.trouble(subject)? else { return Ok(()) };
        ctx.store.delete_trouble(subject)?;
        ctx.log.event(record("lifted", &trouble).with(json!({"reason": reason})))?;
        ctx.tell(format!(
            "The trouble with {} ({}) is over: {reason}",
            subject.name, trouble.cause
        ));
        for failed in &trouble.failed {
            queue_again(ctx, failed)?;
        }
        notices::tell_of_end(ctx, &trouble, reason)
    })
}

fn queue_again(ctx: &Ctx, failed: &FailedItem) -> Result<()> {
    let Some(item) = unless_unreadable(ctx.store.item(failed.id))? else { return Ok(()) };
    if item.state == State::Failed && item.changed_at <= failed.at + SAME_TRANSACTION {
        let reason = "the trouble that failed it is over";
        lifecycle::advance(ctx, &item, lifecycle::waiting_state(&item), reason)?;
        ctx.store.change_item(item.id, BuildChange::TroubleLifted)?;
    }
    Ok(())
}

/// Brings forward the next try of every trouble but a limit, for a person who asks for work now.
pub fn make_all_due(ctx: &Ctx) -> Result<()> {
    for seen in ctx.store.own_troubles()? {
        ctx.store.write(|| match ctx.store.trouble(&seen.subject)? {
            Some(mut trouble) if !trouble.is_limit() => {
                trouble.make_due(Time::now());
                ctx.store.save_trouble(&trouble)
            }
            _ => Ok(()),
        })?;
    }
    Ok(())
}

fn record(what: &str, trouble: &Trouble) -> Record {
    let Subject { part, name } = &trouble.subject;
    let detail = json!({"scope": part.scope(), "name": name, "cause": trouble.cause});
    Record::new(format!("trouble.{what}"))
        .entity("trouble", trouble.subject.to_string())
        .with(detail)
}
