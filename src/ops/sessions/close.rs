//! Closing a session that has ended, and moving its item, in one transaction.
//!
//! A pipeline moves its item itself, so an item that is still active when its pipeline ends was
//! killed, and goes on from its last finished phase.

use std::time::Duration;

use anyhow::Result;

use super::{activate, usage};
use crate::audit::Record;
use crate::model::build::Phase;
use crate::model::build::cycle::{AgentCall, Outcome};
use crate::model::item::change::BuildChange;
use crate::model::item::{Item, MOST_KILLS, State};
use crate::model::message::NoticeKind;
use crate::model::session::{Exit, SessionState};
use crate::model::time::Time;
use crate::model::trouble::{Cause, Part, Problem};
use crate::ops::lifecycle::{self, history};
use crate::ops::trouble::streak::{self, Verdict};
use crate::ops::{Ctx, runs};
use crate::store::anomalies::AnomalyKind;
use crate::store::sessions::Session;

/// An interactive agent that fails sooner than this has not got as far as its task.
pub const AT_ONCE: Duration = Duration::from_secs(10);

/// The state that an item is to take, and why.
struct Move {
    to: State,
    reason: String,
}

pub fn close(ctx: &Ctx, seen: &Session, exit: Option<&Exit>) -> Result<()> {
    // A transcript can be long, so it is read before the transaction begins.
    let call =
        ctx.carry_on(Record::new("reconcile.transcript"), call_of(ctx, seen, exit))?.flatten();
    ctx.carry_on(Record::new("sandbox.import"), take_commits(ctx, seen))?;
    if seen.is_unattended() {
        let accounted = usage::account_for_killed_calls(ctx, &ctx.store.item(seen.item_id)?);
        ctx.carry_on(Record::new("reconcile.transcript"), accounted)?;
    }
    ctx.store.write(|| {
        let session = ctx.store.session(&seen.id)?;
        if session.state != seen.state || !session.state.is_open() {
            return Ok(());
        }
        if session.process.is_some() {
            activate(ctx, &session)?;
        }
        let meaning = meaning_of(&session, exit);
        close_row(ctx, &session, exit, &meaning.reason)?;

        let item = ctx.store.item(session.item_id)?;
        if let Some(call) = call {
            history::record_session(ctx, &item, meaning.to, call)?;
        }
        // A session that never ran leaves its item to be put back.
        let has_run = session.state == SessionState::Running || exit.is_some();
        if item.state == State::Active || (item.state == State::Dispatching && has_run) {
            move_item(ctx, &item, &session, meaning)?;
        }
        Ok(())
    })
}

/// A sandbox whose supervisor was killed still holds them.
fn take_commits(ctx: &Ctx, session: &Session) -> Result<()> {
    let item = ctx.store.item(session.item_id)?;
    match (ctx.store.find_repo(&item.repo_key)?, &item.checkout) {
        (Some(repo), Some(checkout)) => {
            ctx.ports.git(&repo).within(&checkout.path).take_from_sandbox()
        }
        _ => Ok(()),
    }
}

/// `None` for a session whose agent never ran, and for a pipeline, which stores its own calls.
fn call_of(ctx: &Ctx, session: &Session, exit: Option<&Exit>) -> Result<Option<AgentCall>> {
    if session.is_unattended() || session.process.is_none() {
        return Ok(None);
    }
    let ended_at = Some(exit.map_or_else(Time::now, |exit| exit.ended_at));
    let item = ctx.store.item(session.item_id)?;
    Ok(Some(usage::as_call(ctx, &item, &Session { ended_at, ..session.clone() })?))
}

fn meaning_of(session: &Session, exit: Option<&Exit>) -> Move {
    let (to, reason) = match (&session.stop_reason, exit) {
        (Some(reason), _) => (State::Interrupted, reason.clone()),
        (None, Some(exit)) => exit.meaning(),
        (None, None) => {
            (State::Interrupted, "its session vanished, as in a kill or a reboot".into())
        }
    };
    Move { to, reason }
}

fn close_row(ctx: &Ctx, session: &Session, exit: Option<&Exit>, reason: &str) -> Result<()> {
    let ended_by_itself = session.state == SessionState::Running && session.stop_reason.is_none();
    let closed = match exit {
        Some(exit) if ended_by_itself => exit.session_state(),
        _ => SessionState::Lost,
    };
    ctx.store.move_session(&session.id, session.state, closed, reason, |session| {
        if let Some(exit) = exit {
            session.exit_code = exit.exit_code;
            session.signal = exit.signal;
            session.ended_at = Some(exit.ended_at.max(session.started_at));
        }
    })?;
    ctx.store.set_anomaly(AnomalyKind::OrphanSession, &session.id, None)?;
    Ok(())
}

fn move_item(ctx: &Ctx, item: &Item, session: &Session, meaning: Move) -> Result<()> {
    // Below no-remote, a rehearsal runs nothing in the pipeline's place, and that exits 0.
    let was_pipeline_killed = session.is_unattended() && meaning.to != State::AwaitingReview;
    let Move { to, reason } = if was_pipeline_killed {
        after_kill(ctx, item, session, meaning)?
    } else if session.is_unattended() {
        meaning
    } else {
        after_interactive(ctx, item, &ctx.store.session(&session.id)?, meaning)?
    };
    lifecycle::advance(ctx, item, to, &reason)?;
    if to == State::Interrupted && session.stop_reason.is_none() {
        lifecycle::notify_about(ctx, item, NoticeKind::Failure, &reason)?;
    }
    Ok(())
}

/// An agent that fails at once, item after item, is in trouble. The item then waits behind that.
fn after_interactive(ctx: &Ctx, item: &Item, session: &Session, meaning: Move) -> Result<Move> {
    let subject = Part::InteractiveAgent.of(&session.agent);
    let lasted = session.ended_at.unwrap_or_else(Time::now).since(session.started_at);
    if meaning.to == State::AwaitingReview || lasted >= AT_ONCE {
        streak::note_success(ctx, &subject, session.started_at + AT_ONCE)?;
        return Ok(meaning);
    }
    let is_new_conversation = session.conversation == session.id;
    if meaning.to != State::Failed || !is_new_conversation {
        return Ok(meaning);
    }
    let message = format!("{} at once, last on {item} (item {})", meaning.reason, item.id);
    match streak::judge(ctx, item, &Problem::new(subject.clone(), Cause::AgentFailed, message))? {
        Verdict::Trouble => Ok(Move { to: State::Ready, ..meaning }),
        Verdict::Item => {
            streak::note_failed(ctx, item, &subject)?;
            Ok(meaning)
        }
    }
}

/// `meaning` is what the pipeline's exit would mean of any other session.
fn after_kill(ctx: &Ctx, item: &Item, session: &Session, meaning: Move) -> Result<Move> {
    // A reboot says nothing about the item.
    let was_rebooted = session.wrapper.is_some_and(|wrapper| wrapper.is_from_earlier_boot());
    let item = if was_rebooted {
        item.clone()
    } else {
        ctx.store.change_item(item.id, BuildChange::Killed)?
    };
    let was_stopped = session.stop_reason.is_some();
    if !was_stopped && item.build.kills <= MOST_KILLS {
        runs::enter(ctx, &item, Phase::Paused, Some(&meaning.reason))?;
        let reason = format!(
            "its pipeline was cut short ({}), and goes on from its last finished phase",
            meaning.reason
        );
        return Ok(Move { to: lifecycle::waiting_state(&item), reason });
    }

    // A fix of an open pull request has no cycle of its own to end.
    if let Some(attempt) = &item.build.attempt
        && attempt.feedback.is_none()
        && let Some(cycle_id) = attempt.cycle_id
    {
        let outcome = if was_stopped { Outcome::AbortedNoDelivery } else { Outcome::OrphanTimeout };
        ctx.store.update_cycle(cycle_id, |cycle| cycle.end(outcome, Time::now()))?;
        ctx.store.change_item(item.id, BuildChange::StoppedAfterKill)?;
    }
    let phase = if meaning.to == State::Interrupted { Phase::Paused } else { Phase::Failed };
    runs::enter(ctx, &item, phase, Some(&meaning.reason))?;
    Ok(meaning)
}
