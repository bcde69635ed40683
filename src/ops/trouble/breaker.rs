//! Pausing all dispatch when the work itself keeps failing, until a person has looked.

use anyhow::Result;

use super::pause;
use crate::audit::Record;
use crate::model::build::blame::Breaker;
use crate::model::item::Item;
use crate::model::message::{Notice, NoticeKind};
use crate::model::time::Time;
use crate::ops::{Ctx, lifecycle};
use crate::ports::Reach;
use crate::store::unless_unreadable;
use crate::sys::files;

/// Counts an item that has failed for good by its own work.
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
