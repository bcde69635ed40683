//! Finding out what has become of sessions and preparations. A free lock under an open row means
//! that its owner died.

use anyhow::Result;
use serde_json::json;

use super::close::close;
use super::spool;
use crate::audit::Record;
use crate::model::item::change::StartChange;
use crate::model::item::{Item, MOST_KILLS, State};
use crate::model::session::SessionState;
use crate::ops::integrity::seal;
use crate::ops::outbox::cards;
use crate::ops::{Ctx, lifecycle, runs};
use crate::ports::tracker;
use crate::store::anomalies::AnomalyKind;
use crate::store::sessions::Session;
use crate::sys::files;
use crate::sys::lock::Lock;

/// Covers every level, so that a rehearsal's sessions do not wait for another rehearsal.
pub fn settle_all(ctx: &Ctx) -> Result<()> {
    for item in ctx.store.items_of_every_level(&[State::Dispatching])? {
        ctx.for_item("reconcile.preparation", &item, |ctx| recover_preparation(ctx, &item))?;
    }
    for (session, item) in ctx.store.open_sessions_with_items()? {
        if item.state != State::Dispatching {
            ctx.for_item("reconcile.session", &item, |ctx| settle(ctx, &session))?;
        }
    }
    for path in ctx.config.state.owner_locks()? {
        // Taking a dead owner's lock removes its file.
        if !Lock::is_held(&path)? {
            Lock::try_take(&path)?;
        }
    }
    spool::tidy(ctx)
}

/// The item as it is once any exit of its own has been applied.
pub fn settled(ctx: &Ctx, item: &Item) -> Result<Item> {
    if let Some(session) = ctx.store.open_session_of(item.id)?
        && ctx.store.item(item.id)?.state != State::Dispatching
    {
        settle(ctx, &session)?;
    }
    ctx.store.item(item.id)
}

/// Adopts the session of an item whose preparer has died, or else puts the item back.
fn recover_preparation(ctx: &Ctx, seen: &Item) -> Result<()> {
    let Some(_lock) = Lock::try_take(&ctx.config.state.item_lock(seen.id))? else { return Ok(()) };
    if let Some(session) = ctx.store.open_session_of(seen.id)? {
        settle(ctx, &session)?;
    }
    ctx.store.write(|| {
        let item = ctx.store.item(seen.id)?;
        if item.state != State::Dispatching || ctx.store.open_session_of(item.id)?.is_some() {
            return Ok(());
        }
        let (state, reason) = count_killed_preparation(ctx, &item, "its preparation was killed")?;
        lifecycle::advance(ctx, &item, state, &reason)?;
        Ok(())
    })
}

/// Gives the state that the item is to take, and why.
pub fn count_killed_preparation(ctx: &Ctx, item: &Item, what: &str) -> Result<(State, String)> {
    let times = ctx.store.change_item(item.id, StartChange::PreparationKilled)?.killed_preparations;
    if times <= MOST_KILLS {
        return Ok((item.previous_state, what.into()));
    }
    Ok((State::Failed, format!("{what}, {times} times in a row; find out by what, then retry")))
}

/// Makes the item of a confirmed session active, once.
pub fn activate(ctx: &Ctx, session: &Session) -> Result<()> {
    ctx.store.write(|| {
        let item = ctx.store.item(session.item_id)?;
        if item.state != State::Dispatching || item.attempts != session.attempt {
            return Ok(());
        }
        let name = session.address().name;
        let detail = json!({
            "host": ctx.config.machine(),
            "session_name": name,
            "session_id": session.id,
            "attempt": session.attempt,
        });
        ctx.log.event(Record::new("dispatch.confirmed").item(item.id).with(detail))?;
        ctx.store.change_item(item.id, StartChange::SessionConfirmed(session.mode))?;
        lifecycle::advance(ctx, &item, State::Active, &format!("session {name} is running"))?;
        cards::on_session_start(ctx, &item)?;
        let is_going_on = item.build.attempt.is_some() || item.follow_up.pending.is_some();
        if !is_going_on && !ctx.store.is_probing_again(&item)? {
            announce_start(ctx, &item, session)?;
        }
        Ok(())
    })
}

fn announce_start(ctx: &Ctx, item: &Item, session: &Session) -> Result<()> {
    let Some(checkout) = &item.checkout else { return Ok(()) };
    let body = format!(
        "robot-army started an agent on this.\n\n- Host: `{}`\n- Session: `{}` (`{}`)\n- Branch: \
         `{}`\n- Attempt: {}",
        ctx.config.machine(),
        session.address().name,
        session.id,
        checkout.branch,
        session.attempt
    );
    if let Some(comment) = tracker::of(item.source).comment(item, body) {
        ctx.store.post(Some(item.id), comment)?;
    }
    Ok(())
}

/// Closes the session if it has ended. Where its item is being prepared, the caller holds that
/// lock.
pub fn settle(ctx: &Ctx, seen: &Session) -> Result<()> {
    // In this order: a wrapper claims its row after it locks, and writes its exit before it
    // unlocks.
    let has_wrapper = Lock::is_held(&ctx.config.state.session_lock(&seen.id))?;
    let exit = spool::exit_of(ctx, &seen.id)?;
    let session = match exit {
        Some(_) => &ctx.store.session(&seen.id)?,
        None if has_wrapper && seen.process.is_none() => return Ok(()),
        None if has_wrapper || is_orphan(ctx, seen)? => return activate_if_new(ctx, seen),
        None => seen,
    };

    close(ctx, session, exit.as_ref())?;
    if session.is_unattended() {
        let item = ctx.store.item(session.item_id)?;
        seal::release(ctx, &item.repo_key)?;
        runs::finish_if_over(ctx, &item)?;
    }
    files::remove(&session.address().launch_file())?;
    if exit.is_some() {
        files::remove(&ctx.config.state.exit(&session.id))?;
    }
    Ok(())
}

/// Takes the write lock only if there is something to write.
fn activate_if_new(ctx: &Ctx, session: &Session) -> Result<()> {
    if ctx.store.item(session.item_id)?.state == State::Dispatching {
        activate(ctx, session)?;
    }
    Ok(())
}

/// Whether the agent has outlived its wrapper. If it has not, whatever it left running is ended.
fn is_orphan(ctx: &Ctx, session: &Session) -> Result<bool> {
    if session.state != SessionState::Running {
        return Ok(false);
    }
    let survivor = match session.process {
        Some(agent) if agent.is_alive() => Some(agent),
        Some(_) => session.processes().end()?.survivors.pop(),
        None => session.processes().members()?.pop(),
    };
    let Some(survivor) = survivor else { return Ok(false) };
    let detail = format!(
        "process {} outlived its wrapper and keeps its slot; `robot-army cancel {}` ends it",
        survivor.pid, session.item_id
    );
    ctx.store.set_anomaly(AnomalyKind::OrphanSession, &session.id, Some(&detail))?;
    Ok(true)
}
