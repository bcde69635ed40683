//! Sessions whose agents are waiting: the user is told, or a done item's session is retired. An
//! agent that is at work is never ended here.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::model::message::NoticeKind;
use crate::model::text;
use crate::ops::sessions::activity::{self, Activity};
use crate::ops::{Ctx, lifecycle, sessions};
use crate::ports::kitty;
use crate::store::sessions::Session;

const SCREEN_LINES: usize = 3;

names! { RetiredFor { Merge = "merged_pull_request", Silence = "quiet_period" } }

pub fn check_all(ctx: &Ctx) -> Result<()> {
    for (session, item) in ctx.store.open_sessions_with_items()? {
        ctx.for_item("reconcile.attention", &item, |ctx| match item.state {
            State::Active => tell_if_waiting(ctx, &item, &session),
            State::Done if !item.kept => retire_if_idle(ctx, &item, &session),
            _ => Ok(()),
        })?;
    }
    Ok(())
}

/// Tells once for each time that the agent begins to wait.
fn tell_if_waiting(ctx: &Ctx, item: &Item, session: &Session) -> Result<()> {
    let activity = Activity::of(ctx, item, session)?;
    if !activity.is_waiting || session.noticed_silence == Some(activity.last_output_at) {
        return Ok(());
    }
    let screen = activity::screen(ctx, session, SCREEN_LINES)?.join("\n");
    let digest = text::digest(&screen);
    // An agent that redraws its screen while it waits has not done anything new.
    let is_only_a_redraw =
        session.noticed_screen.as_ref() == Some(&digest) && activity.said.is_some();
    ctx.store.write(|| {
        ctx.store.update_session(&session.id, |session| {
            session.noticed_silence = Some(activity.last_output_at);
            session.noticed_screen = Some(digest);
        })?;
        if is_only_a_redraw {
            return Ok(());
        }
        ctx.log.event(Record::new("session.waiting").session(&session.id))?;
        let detail = format!("The agent is waiting for you.\n{screen}");
        lifecycle::notify_about(ctx, item, NoticeKind::NeedsInput, &detail)
    })
}

fn retire_if_idle(ctx: &Ctx, item: &Item, session: &Session) -> Result<()> {
    let activity = Activity::of(ctx, item, session)?;
    let why = if !activity.is_waiting {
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
    sessions::terminate(ctx, session, &format!("its item is done, so it was retired ({why})"))?;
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
