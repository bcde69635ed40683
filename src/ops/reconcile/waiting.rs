//! Sessions whose agents are waiting: what was said meanwhile is typed, or the user is told, or a
//! done item's session is retired. An agent that is at work is never ended here.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::model::message::NoticeKind;
use crate::ops::sessions::activity::Activity;
use crate::ops::sessions::keyboard::{self, Keyboard};
use crate::ops::sessions::shown;
use crate::ops::{Ctx, converse, lifecycle, sessions};
use crate::store::sessions::Session;

pub fn check_all(ctx: &Ctx) -> Result<()> {
    for (session, item) in ctx.store.open_sessions_with_items()? {
        ctx.for_item("reconcile.attention", &item, |ctx| {
            attend(ctx, &item, &session)?;
            sessions::retire_if_idle(ctx, &item, &session)
        })?;
    }
    Ok(())
}

/// The part of `check_all` that a person is waiting on, which is done at every tick.
pub fn attend_all(ctx: &Ctx) -> Result<()> {
    for (session, item) in ctx.store.open_sessions_with_items()? {
        ctx.for_item("reconcile.attention", &item, |ctx| attend(ctx, &item, &session))?;
    }
    Ok(())
}

fn attend(ctx: &Ctx, item: &Item, session: &Session) -> Result<()> {
    send_deferred(ctx, item, session)?;
    if item.state == State::Active {
        converse::pass_on_comments(ctx, item)?;
        tell_if_waiting(ctx, item, session)?;
    }
    Ok(())
}

fn send_deferred(ctx: &Ctx, item: &Item, session: &Session) -> Result<()> {
    if keyboard::count_deferred(ctx, session)? > 0
        && let Some(keyboard) = Keyboard::if_listening(ctx, item, session)?
        // Whoever had the keyboard before may have sent them.
        && keyboard::count_deferred(ctx, session)? > 0
    {
        ctx.log.event(Record::new("session.said").session(&session.id))?;
        keyboard.send_deferred()?;
    }
    Ok(())
}

/// Tells once for each question.
fn tell_if_waiting(ctx: &Ctx, item: &Item, session: &Session) -> Result<()> {
    let activity = Activity::of(ctx, item, session)?;
    let Some(question) = &activity.question else { return Ok(()) };
    let is_told = |session: &Session| {
        session.noticed_screen == Some(question.id())
            || session.noticed_silence == Some(activity.last_output_at)
    };
    if is_told(session) {
        return Ok(());
    }
    ctx.store.write(|| {
        // Another pass may have come first.
        if is_told(&ctx.store.session(&session.id)?) {
            return Ok(());
        }
        ctx.store.update_session(&session.id, |session| {
            session.noticed_silence = Some(activity.last_output_at);
            session.noticed_screen = Some(question.id());
        })?;
        let record = Record::new("session.waiting").session(&session.id);
        ctx.log.event(record.with(json!({"kind": question.kind})))?;
        lifecycle::notify_of_question(ctx, item, question)
    })?;
    if lifecycle::is_notified(ctx, NoticeKind::NeedsInput) {
        shown::note(ctx, item.id, question)?;
    }
    Ok(())
}
