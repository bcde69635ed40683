//! Stopping what keeps failing: one agent for a while, or all dispatch until a person has looked.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::build::blame::{Breaker, Cause, Suspension};
use crate::model::item::Item;
use crate::model::level::Level;
use crate::model::message::{Notice, NoticeKind};
use crate::model::time::{DAY, MINUTE, Time};
use crate::ops::Ctx;
use crate::ops::control::steer;
use crate::ports::Reach;
use crate::ports::agent::headless::Failure;
use crate::sys::files;
use crate::view::agents::SUSPENSIONS;

const NOTE: (&str, &str) = ("dispatch", "breaker");

pub fn suspend(ctx: &Ctx, item: &Item, agent: &str, failure: &Failure) -> Result<()> {
    let (now, Failure { cause, message, resets_at }) = (Time::now(), failure);
    let until =
        resets_at.filter(|at| *at > now && *at < now + 8 * DAY).unwrap_or(now + 30 * MINUTE);
    ctx.store.write(|| {
        let is_news = ctx.view().roster()?.suspension(agent).is_none();
        let suspension =
            Suspension { since: now, until, cause: *cause, reason: ctx.log.scrub(message) };
        ctx.store.at(Level::Live).set_note(SUSPENSIONS, agent, &suspension)?;
        let record = Record::new("agent.suspended").entity("agent", agent).with(
            json!({"until": until, "class": cause.class(), "cause": cause, "reason": message}),
        );
        ctx.log.event(record)?;
        // A limit ends by itself, and many items that meet one outage are one event.
        if is_news && *cause != Cause::UsageLimit {
            outside_failure(ctx, item, *cause, message)
        } else {
            Ok(())
        }
    })
}

fn count(ctx: &Ctx, add: impl FnOnce(&mut Breaker) -> Option<(String, String)>) -> Result<()> {
    ctx.store.write(|| {
        let mut breaker: Breaker = ctx.store.note(NOTE.0, NOTE.1)?.unwrap_or_default();
        let tripped = add(&mut breaker);
        ctx.store.set_note(
            NOTE.0,
            NOTE.1,
            &if tripped.is_some() { Breaker::default() } else { breaker },
        )?;
        tripped.map_or(Ok(()), |(what, advice)| trip(ctx, &what, &advice))
    })
}

pub fn outside_failure(ctx: &Ctx, item: &Item, cause: Cause, reason: &str) -> Result<()> {
    let record = Record::new("build.failure")
        .with(json!({"class": cause.class(), "cause": cause, "reason": reason}));
    ctx.log.event(record)?;
    let what = format!("the {} failure {cause} has happened three times in a day", cause.class());
    count(ctx, |breaker| {
        breaker.outside_failure(cause, Time::now()).then(|| {
            (
                what,
                format!(
                    "{}\n\nThe last was on {item} (item {}):\n\n{reason}",
                    cause.remedy(),
                    item.id
                ),
            )
        })
    })
}

pub fn failure(ctx: &Ctx, item: &Item) -> Result<()> {
    let advice = "Read why with `robot-army why`. A gate that fails on the base itself fails \
                  every item: run the gates there by hand.";
    count(ctx, |breaker| {
        breaker.failure(item.to_string()).then(|| {
            (
                "three items in a row have delivered nothing".into(),
                format!("{advice}\n\n{}", breaker.undelivered.join("\n")),
            )
        })
    })
}

pub fn delivery(ctx: &Ctx) -> Result<()> {
    count(ctx, |breaker| {
        breaker.undelivered.clear();
        None
    })
}

fn trip(ctx: &Ctx, what: &str, advice: &str) -> Result<()> {
    let file = ctx
        .config
        .state
        .0
        .join("diagnostics")
        .join(format!("{}.md", Time::now().to_string().replace(':', "")));
    files::replace(
        &file,
        ctx.log.scrub(&format!(
            "# Dispatch is paused: {what}\n\n{advice}\n\nOnce that is mended, run `robot-army \
             unpause`.\n"
        )),
    )?;
    let reason = format!("{what}; {} says what to mend", file.display());
    // A rehearsal's failures must not stop live work.
    ctx.ports.effect(
        Reach::Outward,
        Record::new("build.breaker").target(file.display()),
        |_| steer::pause(ctx, &reason),
    )?;
    ctx.notify(Notice {
        kind: NoticeKind::Failure,
        title: "Dispatch is paused".into(),
        detail: reason,
        ..Notice::default()
    })
}
