//! Stopping what keeps failing: one agent for a while, or all dispatch until a person has looked.
//! `model::build::blame` has the rules.

use std::fmt::Display;

use anyhow::Result;
use serde_json::json;

use super::pause;
use crate::audit::Record;
use crate::model::build::blame::{Breaker, Cause, Suspension};
use crate::model::item::Item;
use crate::model::message::{Notice, NoticeKind};
use crate::model::time::Time;
use crate::ops::{Ctx, lifecycle};
use crate::ports::Reach;
use crate::ports::agent::headless::Failure;
use crate::store::unless_unreadable;
use crate::sys::files;

/// Stops using an agent for a while. `work` names what it failed on.
pub fn suspend(ctx: &Ctx, work: &dyn Display, agent: &str, failure: &Failure) -> Result<()> {
    let Failure { cause, message, resets_at } = failure;
    let now = Time::now();
    let suspension = Suspension::new(*cause, ctx.log.scrub(message), *resets_at, now);
    ctx.store.write(|| {
        let known = ctx.store.notes::<Suspension>()?.remove(agent);
        let was_suspended = known.is_some_and(|known| known.holds(Time::now()));
        ctx.store.set_note_on(agent, &suspension)?;
        let detail = json!({
            "until": suspension.until,
            "class": cause.class(),
            "cause": cause,
            "reason": message,
        });
        ctx.log.event(Record::new("agent.suspended").entity("agent", agent).with(detail))?;
        // A limit ends by itself, and many items that meet one outage are one event.
        if !was_suspended && *cause != Cause::UsageLimit {
            count_outside_failure(ctx, work, *cause, message)?;
        }
        Ok(())
    })
}

/// Counts a failure that was not the work's own. `work` names what it happened on.
pub fn count_outside_failure(
    ctx: &Ctx,
    work: &dyn Display,
    cause: Cause,
    reason: &str,
) -> Result<()> {
    let class = cause.class();
    let detail = json!({"class": class, "cause": cause, "reason": reason});
    ctx.log.event(Record::new("build.failure").with(detail))?;
    ctx.store.write(|| {
        let Some(mut breaker) = read(ctx)? else { return Ok(()) };
        if !breaker.outside_failure(cause, Time::now()) {
            return save(ctx, &breaker);
        }
        let what = format!("the {class} failure {cause} has happened three times in a day");
        trip(ctx, &what, &format!("{}\n\nThe last was on {work}:\n\n{reason}", cause.remedy()))
    })
}

/// Counts an item that has used up its strikes.
pub fn count_failed_item(ctx: &Ctx, item: &Item) -> Result<()> {
    ctx.store.write(|| {
        let Some(mut breaker) = read(ctx)? else { return Ok(()) };
        if !breaker.failure(item.to_string()) {
            return save(ctx, &breaker);
        }
        let advice = format!(
            "Read why with `robot-army why`. A gate that fails on the base itself fails every \
             item: run the gates there by hand.\n\n{}",
            breaker.undelivered.join("\n")
        );
        trip(ctx, "three items in a row have delivered nothing", &advice)
    })
}

/// A delivery ends any row of failed items.
pub fn count_delivery(ctx: &Ctx) -> Result<()> {
    ctx.store.write(|| {
        let Some(mut breaker) = read(ctx)? else { return Ok(()) };
        breaker.undelivered.clear();
        save(ctx, &breaker)
    })
}

/// `None` if the counts cannot be read. Nothing is counted then, since counting is part of the
/// transaction that records how an item ended, and must not fail it.
fn read(ctx: &Ctx) -> Result<Option<Breaker>> {
    Ok(unless_unreadable(ctx.store.note())?.map(Option::unwrap_or_default))
}

fn save(ctx: &Ctx, breaker: &Breaker) -> Result<()> {
    ctx.store.set_note(breaker)?;
    Ok(())
}

/// Pauses dispatch, leaves a file that says what to mend, and begins the counts anew.
fn trip(ctx: &Ctx, what: &str, advice: &str) -> Result<()> {
    save(ctx, &Breaker::default())?;
    let name = format!("{}.md", Time::now().to_string().replace(':', ""));
    let file = ctx.config.state.0.join("diagnostics").join(name);
    let diagnosis = format!(
        "# Dispatch is paused: {what}\n\n{advice}\n\nOnce that is mended, run `robot-army \
         unpause`.\n"
    );
    files::replace(&file, ctx.log.scrub(&diagnosis))?;

    let reason = format!("{what}; {} says what to mend", file.display());
    // A rehearsal's failures must not stop live work.
    let record = Record::new("build.breaker").target(file.display());
    ctx.ports.effect(Reach::Outward, record, |_| pause::pause(ctx, &reason))?;
    let notice = Notice {
        kind: NoticeKind::Failure,
        title: "Dispatch is paused".into(),
        detail: reason,
        ..Notice::default()
    };
    lifecycle::notify(ctx, notice)
}
