//! Ending the session of an item that is done. An agent that is at work is never ended here.

use anyhow::Result;
use serde_json::json;

use super::activity::Activity;
use super::terminate;
use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::ops::Ctx;
use crate::ports::kitty;
use crate::store::sessions::Session;

names! { RetiredFor { Merge = "merged_pull_request", Silence = "quiet_period" } }

pub fn retire_if_idle(ctx: &Ctx, item: &Item, session: &Session) -> Result<()> {
    if item.state != State::Done || item.kept {
        return Ok(());
    }
    let activity = Activity::of(ctx, item, session)?;
    let why = if !activity.is_waiting() {
        return Ok(());
    } else if item.has_merged() {
        RetiredFor::Merge
    } else if activity.quiet_for() >= *ctx.config.daemon.retire_after_seconds {
        RetiredFor::Silence
    } else {
        return Ok(());
    };
    ctx.log.event(Record::new("session.retire").session(&session.id).with(json!({
        "session_id": session.id,
        "pid": session.process.map(|agent| agent.pid),
        "proc_start": session.process.map(|agent| agent.start),
        "idle_s": activity.quiet_for().as_secs(),
        "signal": why,
    })))?;
    terminate(ctx, session, "its item is done, so it was retired")?;
    let record = Record::new("session.retired").session(&session.id);
    ctx.log.event(record.with(json!({"confirmed": true})))?;
    ctx.tell(format!("{item}'s session is retired"));
    if let Err(error) = close_window(ctx, session) {
        ctx.warn(format!("its window could not be closed: {error:#}"));
    }
    Ok(())
}

fn close_window(ctx: &Ctx, session: &Session) -> Result<()> {
    let (Some(settings), Some(window)) = (&ctx.config.terminal, &session.window) else {
        return Ok(());
    };
    let record = Record::new("kitty.close_window").target(window.id);
    ctx.log.act(record, |_| kitty::close(settings, window))
}
