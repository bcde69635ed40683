//! Sessions that are waiting: the user is told, or a done item's is retired.

use anyhow::Result;
use serde_json::json;

use super::Ctx;
use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::model::message::NoticeKind;
use crate::model::text;
use crate::ops::control::stop;
use crate::ports::kitty;
use crate::store::sessions::Session;

pub fn check_waiting(ctx: &Ctx) -> Result<()> {
    for session in ctx.store.open_sessions()? {
        let item = ctx.store.item(session.item_id)?;
        ctx.for_item("reconcile.attention", &item, |ctx| match item.state {
            State::Active => notice_waiting(ctx, &item, &session),
            State::Done if !item.kept => retire(ctx, &item, &session),
            _ => Ok(()),
        })?;
    }
    Ok(())
}

/// Tells once for each time that the agent begins to wait.
fn notice_waiting(ctx: &Ctx, item: &Item, session: &Session) -> Result<()> {
    let activity = ctx.view().activity(item, session)?;
    if !activity.is_waiting || session.noticed_silence == Some(activity.last_output_at) {
        return Ok(());
    }
    // An agent that redraws its screen while it waits has not done anything new.
    let screen = ctx.view().screen(session, 3)?.join("\n");
    let digest = text::digest(&screen);
    ctx.store.write(|| {
        ctx.store.update_session(&session.id, |session| {
            (session.noticed_silence, session.noticed_screen) =
                (Some(activity.last_output_at), Some(digest.clone()))
        })?;
        if session.noticed_screen.as_ref() == Some(&digest) && activity.said.is_some() {
            return Ok(());
        }
        ctx.log.event(Record::new("session.waiting").entity("session", session.id.as_str()))?;
        ctx.notify_about(
            item,
            NoticeKind::NeedsInput,
            &format!("The agent is waiting for you.\n{screen}"),
        )
    })
}

fn retire(ctx: &Ctx, item: &Item, session: &Session) -> Result<()> {
    let activity = ctx.view().activity(item, session)?;
    let signal = match activity.is_waiting {
        true if item.has_merged() => "merged_pull_request",
        true if activity.quiet_for() >= *ctx.config.daemon.retire_after_seconds => "quiet_period",
        _ => return Ok(()),
    };
    let record = |action: &str| Record::new(action).entity("session", session.id.as_str());
    let (pid, proc_start) = session.process.map(|agent| (agent.pid, agent.start)).unzip();
    let detail = json!({
        "session_id": session.id,
        "pid": pid,
        "proc_start": proc_start,
        "idle_s": activity.quiet_for().as_secs(),
        "signal": signal,
    });
    ctx.log.event(record("session.retire").with(detail))?;
    stop::terminate(ctx, session, &format!("its item is done, so it was retired ({signal})"))?;
    ctx.log.event(record("session.retired").with(json!({"confirmed": true})))?;
    ctx.tell(format!("{item}'s session is retired"));
    if let Some((settings, window)) = ctx.config.terminal.as_ref().zip(session.window.as_ref())
        && let Err(error) = ctx.log.act(Record::new("kitty.close_window").target(window.id), |_| {
            kitty::close(settings, window)
        })
    {
        ctx.warn(format!("its window could not be closed: {error:#}"));
    }
    Ok(())
}
