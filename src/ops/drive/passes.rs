//! The four passes, each as the list of its steps. A pass holds its lock while it works, and a
//! second copy says so and does nothing.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::card::CardState;
use crate::model::health::{Heartbeat, Pass};
use crate::model::time::Time;
use crate::ops::context::UNDER_RUN;
use crate::ops::integrity::{clones, leaks};
use crate::ops::{
    Ctx, claims, cleanup, dispatch, follow, outbox, poll, reconcile, records, sessions, signals,
};
use crate::ports::tracker::Depth;
use crate::sys::lock::Lock;
use crate::sys::{env, files};

/// Local work comes first, so that an outage never delays it.
const RECONCILE_STEPS: &[fn(&Ctx) -> Result<()>] = &[
    |ctx| ctx.store.recheck_unreadable(),
    sessions::settle_all,
    reconcile::stashes::check_all,
    reconcile::blocked::settle_checkouts,
    reconcile::blocked::check_all,
    clones::check_all,
    reconcile::worktrees::check_all,
    leaks::resolve_all,
    reconcile::speckit::note_progress,
    reconcile::landed::finish_landed,
    follow::follow_all,
    reconcile::waiting::check_all,
    claims::maintain_all,
    records::start_sync,
];

/// With `everything`, it reads every repository, changed or not.
pub fn poll(ctx: &Ctx, everything: bool) -> Result<()> {
    let Some(_lock) = try_lock(ctx, Pass::Poll)? else { return Ok(()) };
    let depth = if everything { Depth::Everything } else { Depth::Changes };
    poll::poll(ctx, &ctx.store.repos()?, depth)
}

/// Unless `wait`, it returns as soon as the items have their slots.
pub fn dispatch(ctx: &Ctx, wait: bool) -> Result<()> {
    let mut preparers = Vec::new();
    if let Some(_lock) = try_lock(ctx, Pass::Dispatch)? {
        preparers = dispatch::start_due(ctx)?;
        beat_if_on_a_timer(ctx)?;
    }
    if wait {
        for preparer in preparers {
            preparer.finish(ctx)?;
        }
    }
    outbox::deliver(ctx)
}

/// Without `with_outbox`, that is left to the dispatch that follows.
pub fn reconcile(ctx: &Ctx, with_outbox: bool) -> Result<()> {
    if let Some(_lock) = try_lock(ctx, Pass::Reconcile)? {
        for step in RECONCILE_STEPS {
            ctx.carry_on(Record::new("reconcile.error"), step(ctx))?;
        }
        let changes = ctx.report.borrow().changes.len();
        if changes > 0 {
            signals::raise(ctx, signals::USUAL_STREAK)?;
            ctx.log.event(Record::new("reconcile.pass").with(json!({"changes": changes})))?;
        }
    }
    if with_outbox {
        outbox::deliver(ctx)?;
    }
    Ok(())
}

pub fn cleanup(ctx: &Ctx) -> Result<()> {
    let Some(_lock) = try_lock(ctx, Pass::Cleanup)? else { return Ok(()) };
    cleanup::clean_up_done(ctx)
}

/// Applies the exit spool, and tries the outbox whatever its back-off.
pub fn drain(ctx: &Ctx) -> Result<()> {
    let lock = wait_for_lock(ctx, Pass::Reconcile)?;
    sessions::settle_all(ctx)?;
    drop(lock);
    if !outbox::deliver_now(ctx)? {
        ctx.report.borrow_mut().errors.push("the outbox could not be emptied".into());
    }
    Ok(())
}

/// Judges again the Trello cards that need information.
pub fn rescan(ctx: &Ctx) -> Result<()> {
    let lock = wait_for_lock(ctx, Pass::Poll)?;
    poll::cards::rescan(ctx)?;
    drop(lock);
    let cards = ctx.store.cards()?;
    let waiting = cards.iter().filter(|card| card.state == CardState::NeedsInfo).count();
    ctx.tell(format!("Cards that still need information: {waiting}."));
    outbox::deliver(ctx)
}

pub(super) fn wait_for_lock(ctx: &Ctx, pass: Pass) -> Result<Lock> {
    Ok(Lock::take(&ctx.config.state.lock(pass))?)
}

/// `None` if another copy of the pass is at work.
fn try_lock(ctx: &Ctx, pass: Pass) -> Result<Option<Lock>> {
    let lock = Lock::try_take(&ctx.config.state.lock(pass))?;
    // `run` starts dispatches that overlap on purpose.
    if lock.is_none() && env::var(UNDER_RUN).is_none() {
        ctx.warn(format!("another {pass} is already running"));
    }
    Ok(lock)
}

/// Under timers there is no `run` to write the heartbeat. A rehearsal on the side proves nothing.
fn beat_if_on_a_timer(ctx: &Ctx) -> Result<()> {
    let state = &ctx.config.state;
    let effect_level = ctx.store.level;
    let is_on_the_side = effect_level != ctx.config.daemon.effect_level;
    if is_on_the_side || env::var(UNDER_RUN).is_some() || Lock::is_held(&state.lock("run"))? {
        return Ok(());
    }
    let beat = Heartbeat { ts: Time::now(), pid: None, effect_level, stopped: false };
    Ok(files::replace(&state.heartbeat(), serde_json::to_vec(&beat)?)?)
}
