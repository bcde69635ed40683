//! Ending a session. Why is stored before anything is signalled, and "it is gone" only once that
//! has been seen.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{has_live_wrapper, settle};
use crate::audit::Record;
use crate::ops::Ctx;
use crate::store::sessions::Session;
use crate::sys::signals::Signal;
use crate::sys::wait;

/// How long a wrapper has to record its exit once its agent has gone.
const WRAPPERS_LIMIT: Duration = Duration::from_secs(10);

/// Stops the agent and all that it started, and closes the session.
pub fn terminate(ctx: &Ctx, session: &Session, reason: &str) -> Result<()> {
    let detail = json!({"pid": session.process.map(|agent| agent.pid), "reason": reason});
    let record = Record::new("session.terminate").session(&session.id).with(detail);
    ctx.log.act(record, |detail| {
        let session = ctx
            .store
            .update_session(&session.id, |session| session.stop_reason = Some(reason.into()))?;
        end_processes(&session, detail)?;
        wait_for_wrapper(ctx, &session)
    })?;
    settle(ctx, &ctx.store.session(&session.id)?)
}

fn end_processes(session: &Session, detail: &mut Value) -> Result<()> {
    let ending = session.processes().end()?;
    let survivors: Vec<i32> = ending.survivors.iter().map(|survivor| survivor.pid).collect();
    *detail = json!({"escalated": ending.escalated, "confirmed": survivors.is_empty()});
    ensure!(
        survivors.is_empty(),
        "processes {survivors:?} survived KILL, so the session keeps its slot; end them by hand"
    );
    Ok(())
}

/// One that does not leave by itself is killed.
fn wait_for_wrapper(ctx: &Ctx, session: &Session) -> Result<()> {
    let has_left = || anyhow::Ok((!has_live_wrapper(ctx, session)?).then_some(()));
    if wait::until(WRAPPERS_LIMIT, has_left)?.is_some() {
        return Ok(());
    }
    if let Some(wrapper) = session.wrapper {
        wrapper.signal(Signal::SIGKILL)?;
    }
    wait::until(WRAPPERS_LIMIT, has_left)?;
    Ok(())
}
