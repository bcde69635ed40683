//! Ending a session. "It is gone" is recorded only once that has been seen.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::ops::reconcile::sessions;
use crate::ops::{Confirm, Ctx, Question};
use crate::store::sessions::Session;
use crate::sys::signals::Signal;
use crate::sys::wait;

/// How long a wrapper has to record its exit once its agent has gone.
const LAST_WORDS: Duration = Duration::from_secs(10);

/// The item as it is once any exit of its own has been applied.
pub(in crate::ops) fn settled(ctx: &Ctx, item: &Item) -> Result<Item> {
    if let Some(session) = ctx.store.open_session_of(item.id)?
        && ctx.store.item(item.id)?.state != State::Dispatching
    {
        sessions::settle(ctx, &session)?;
    }
    ctx.store.item(item.id)
}

/// Stops the agent and all that it started. The worktree is kept.
pub fn cancel(ctx: &Ctx, item: &Item, confirm: Confirm) -> Result<()> {
    let ctx = &ctx.about(item);
    let item = settled(ctx, item)?;
    let Some(session) =
        ctx.store.open_session_of(item.id)?.filter(|_| item.state != State::Dispatching)
    else {
        refuse!(
            NoLiveSession,
            "{item} is {}, and has no session to cancel; see `robot-army why {}`",
            item.state,
            item.id
        );
    };
    let question = Question {
        text: format!("Stop the agent on {item}, and all that it started? Its worktree is kept."),
        must_type: None,
    };
    if let Err(error) = confirm(&question) {
        ctx.log.error(Record::new("session.cancel").entity("session", session.id), &error)?;
        return Err(error);
    }
    terminate(ctx, &session, "the operator cancelled it")?;
    if item.state != State::Active {
        ctx.tell(format!("{item}'s session has ended"));
    }
    Ok(())
}

pub(in crate::ops) fn terminate(ctx: &Ctx, session: &Session, reason: &str) -> Result<()> {
    let record = Record::new("session.terminate").entity("session", session.id.as_str());
    ctx.log.act(
        record.with(json!({"pid": session.process.map(|agent| agent.pid), "reason": reason})),
        |detail| {
            let session = ctx
                .store
                .update_session(&session.id, |session| session.stop_reason = Some(reason.into()))?;
            let ending = session.processes().end()?;
            *detail =
                json!({"escalated": ending.escalated, "confirmed": ending.survivors.is_empty()});
            let survivors: Vec<i32> =
                ending.survivors.iter().map(|survivor| survivor.pid).collect();
            ensure!(
                survivors.is_empty(),
                "processes {survivors:?} survived KILL, so the session keeps its slot; end them \
                 by hand"
            );
            let has_left = || anyhow::Ok((!ctx.view().has_live_wrapper(&session)?).then_some(()));
            if wait::until(LAST_WORDS, has_left)?.is_none() {
                session.wrapper.iter().try_for_each(|wrapper| wrapper.signal(Signal::SIGKILL))?;
                wait::until(LAST_WORDS, has_left)?;
            }
            Ok(())
        },
    )?;
    sessions::settle(ctx, &ctx.store.session(&session.id)?)
}
