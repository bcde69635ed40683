//! What has become of sessions and preparations. A free lock under an open row means that its owner
//! died.

use anyhow::Result;
use serde_json::json;

use super::{Ctx, spool};
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::build::Mode;
use crate::model::item::{Item, State};
use crate::model::message::{Message, NoticeKind};
use crate::model::session::{Exit, SessionState};
use crate::model::time::Time;
use crate::ops::build::{ending, integrity, runs};
use crate::ops::{cards, history};
use crate::store::anomalies::AnomalyKind;
use crate::store::sessions::Session;
use crate::sys::files;
use crate::sys::lock::Lock;

/// How often an item whose preparation was killed is queued again.
const MOST_REQUEUES: u32 = 3;

/// Covers every level, so that a rehearsal's sessions do not wait for another rehearsal.
pub fn settle_all(ctx: &Ctx) -> Result<()> {
    for item in ctx.store.items_since(&[State::Dispatching], Time(0))? {
        ctx.for_item("reconcile.preparation", &item, |ctx| recover(ctx, &item))?;
    }
    for session in ctx.store.open_sessions()? {
        let item = ctx.store.item(session.item_id)?;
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

/// Adopts the session of an item whose preparer has died, or else puts the item back.
fn recover(ctx: &Ctx, seen: &Item) -> Result<()> {
    let Some(_lock) = Lock::try_take(&ctx.config.state.item_lock(seen.id))? else { return Ok(()) };
    if let Some(session) = ctx.store.open_session_of(seen.id)? {
        settle(ctx, &session)?;
    }
    ctx.store.write(|| {
        let item = ctx.store.item(seen.id)?;
        if item.state != State::Dispatching || ctx.store.open_session_of(item.id)?.is_some() {
            return Ok(());
        }
        match ctx
            .store
            .update_item(item.id, |item| item.killed_preparations += 1)?
            .killed_preparations
        {
            ..=MOST_REQUEUES => {
                ctx.advance(&item, item.previous_state, "its preparation was killed")?
            }
            times => ctx.advance(
                &item,
                State::Failed,
                &format!("its preparation was killed {times} times; find out by what, then retry"),
            )?,
        };
        Ok(())
    })
}

/// Makes the item of a confirmed session active, once.
pub fn activate(ctx: &Ctx, session: &Session) -> Result<()> {
    ctx.store.write(|| {
        let item = ctx.store.item(session.item_id)?;
        if item.state != State::Dispatching || item.attempts != session.attempt {
            return Ok(());
        }
        let machine = ctx.config.machine();
        let name = session.address().name;
        let attempt = session.attempt;
        let detail = json!({
            "host": machine,
            "session_name": name,
            "session_id": session.id,
            "attempt": attempt,
        });
        ctx.log.event(Record::new("dispatch.confirmed").item(item.id).with(detail))?;
        ctx.store.update_item(item.id, |item| {
            (item.backoff, item.killed_preparations, item.vouched) = (Backoff::default(), 0, false)
        })?;
        if session.mode == Mode::Interactive {
            ctx.store.update_item(item.id, |item| item.follow_up.pending = None)?;
        }
        ctx.advance(&item, State::Active, &format!("session {name} is running"))?;
        cards::on_session_start(ctx, &item)?;
        let Some((number, checkout)) = item
            .issue_number()
            .zip(item.checkout)
            .filter(|_| item.build.attempt.is_none() && item.follow_up.pending.is_none())
        else {
            return Ok(());
        };
        let body = format!(
            "robot-army started an agent on this.\n\n- Host: `{machine}`\n- Session: `{name}` \
             (`{}`)\n- Branch: `{}`\n- Attempt: {attempt}",
            session.id, checkout.branch
        );
        ctx.store.post(Some(item.id), Message::Comment { repo_key: item.repo_key, number, body })
    })
}

/// Closes the session if it has ended. Where its item is being prepared, the caller holds that
/// lock.
pub fn settle(ctx: &Ctx, seen: &Session) -> Result<()> {
    // In this order: a wrapper claims its row after it locks, and writes its exit before it
    // unlocks.
    let has_live_wrapper = Lock::is_held(&ctx.config.state.session_lock(&seen.id))?;
    let exit = spool::exit_of(ctx, &seen.id)?;
    let session = if exit.is_some() { &ctx.store.session(&seen.id)? } else { seen };
    if exit.is_none()
        && (has_live_wrapper
            || (session.state == SessionState::Running && is_orphan(ctx, session)?))
    {
        return if session.process.is_some() || !has_live_wrapper {
            activate_if_new(ctx, session)
        } else {
            Ok(())
        };
    }
    close(ctx, session, exit.as_ref())?;
    if session.mode == Mode::Unattended {
        let item = ctx.store.item(session.item_id)?;
        integrity::release(ctx, &item)?;
        runs::finish_if_over(ctx, &item)?;
    }
    files::remove(&session.address().launch_file())?;
    if exit.is_some() {
        files::remove(&ctx.config.state.exit(&session.id))?;
    }
    Ok(())
}

fn activate_if_new(ctx: &Ctx, session: &Session) -> Result<()> {
    if ctx.store.item(session.item_id)?.state == State::Dispatching {
        activate(ctx, session)
    } else {
        Ok(())
    }
}

/// Whether the agent has outlived its wrapper. If it has not, whatever it left running is ended.
fn is_orphan(ctx: &Ctx, session: &Session) -> Result<bool> {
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
    ctx.store.set_anomaly(AnomalyKind::OrphanSession, &session.id, Some(&detail)).map(|_| true)
}

fn close(ctx: &Ctx, seen: &Session, exit: Option<&Exit>) -> Result<()> {
    // A transcript can be long, so it is read before the transaction begins.
    let ended =
        Session { ended_at: Some(exit.map_or(Time::now(), |exit| exit.ended_at)), ..seen.clone() };
    let is_counted = seen.mode == Mode::Interactive && seen.process.is_some();
    let call =
        is_counted.then(|| ctx.view().call_of(&ctx.store.item(seen.item_id)?, &ended)).transpose();
    let call = ctx.carry_on(Record::new("reconcile.transcript"), call)?.flatten();
    ctx.store.write(|| {
        let session = ctx.store.session(&seen.id)?;
        let has_run = seen.state == SessionState::Running;
        if session.state != seen.state || !session.state.is_open() {
            return Ok(());
        }
        if session.process.is_some() {
            activate(ctx, &session)?;
        }
        let (state, reason) = match (&session.stop_reason, exit) {
            (Some(reason), _) => (State::Interrupted, reason.clone()),
            (None, Some(exit)) => exit.meaning(),
            (None, None) => {
                (State::Interrupted, "its session vanished, as in a kill or a reboot".into())
            }
        };
        let closed = exit
            .filter(|_| has_run && session.stop_reason.is_none())
            .map_or(SessionState::Lost, Exit::session_state);
        ctx.store.move_session(&session.id, session.state, closed, &reason, |session| {
            if let Some(exit) = exit {
                (session.exit_code, session.signal, session.ended_at) =
                    (exit.exit_code, exit.signal, Some(exit.ended_at.max(session.started_at)));
            }
        })?;
        ctx.store.set_anomaly(AnomalyKind::OrphanSession, &session.id, None)?;
        let item = ctx.store.item(session.item_id)?;
        call.into_iter()
            .try_for_each(|call| history::record_session(ctx, &item, &session, state, call))?;
        // A session that never ran leaves its item to be put back.
        if item.state == State::Active
            || (item.state == State::Dispatching && (has_run || exit.is_some()))
        {
            let (state, reason) = if session.mode == Mode::Unattended {
                ending::after_kill(ctx, &item, &session, (state, reason))?
            } else {
                (state, reason)
            };
            ctx.advance(&item, state, &reason)?;
            if state == State::Interrupted && session.stop_reason.is_none() {
                ctx.notify_about(&item, NoticeKind::Failure, &reason)?;
            }
        }
        Ok(())
    })
}
