//! `resume --all`: taking up what a reboot interrupted.
//!
//! A reboot cannot be told from any other kill, so this takes every interrupted item but those
//! that a person stopped.

use anyhow::Result;

use super::again;
use crate::audit::Record;
use crate::model::fault::{Fault, Kind};
use crate::model::health::Pass;
use crate::model::item::{Item, State};
use crate::ops::start::Wishes;
use crate::ops::{Ctx, sessions};
use crate::store::sessions::Session;
use crate::sys::lock::Lock;
use crate::sys::signals::Signal;

/// Oldest first. An item that a cap or a hold keeps back is named, and is no failure.
pub fn resume_all(ctx: &Ctx, force: bool) -> Result<()> {
    // Just after a boot, no pass may have seen that the sessions are gone.
    let reconciling = Lock::take(&ctx.config.state.lock(Pass::Reconcile))?;
    sessions::settle_all(ctx)?;
    drop(reconciling);

    let interrupted = ctx.store.items(&[State::Interrupted])?;
    if interrupted.is_empty() {
        ctx.tell("No item is interrupted.");
    }
    for item in &interrupted {
        let outcome = resume_or_leave(ctx, item, force);
        ctx.carry_on(Record::new("resume.error").item(item.id), outcome)?;
    }
    Ok(())
}

fn resume_or_leave(ctx: &Ctx, item: &Item, force: bool) -> Result<()> {
    if let Some(why) = ctx.store.sessions_of(item.id)?.last().and_then(why_stopped) {
        ctx.warn(format!("left: {item}, since {why}; `robot-army resume {}` takes it up", item.id));
        return Ok(());
    }
    let is_refusal = |error| Fault::of(error).is_some_and(|fault| fault.kind == Kind::Refused);
    let outcome = again::resume(ctx, item, Wishes::default(), force);
    if let Err(error) = &outcome
        && is_refusal(error)
    {
        ctx.warn(format!("left: {error:#}"));
        return Ok(());
    }
    outcome
}

/// Why the session was ended on purpose, if it was.
fn why_stopped(session: &Session) -> Option<&str> {
    let ctrl_c = Signal::SIGINT as i32;
    let was_ctrl_c = session.signal == Some(ctrl_c) || session.exit_code == Some(128 + ctrl_c);
    session.stop_reason.as_deref().or(was_ctrl_c.then_some("Ctrl-C ended its agent"))
}
