//! Reaching a live session.

use anyhow::Result;

use crate::model::item::Item;
use crate::ops::Ctx;
use crate::store::sessions::Session;

fn attended_session(ctx: &Ctx, item: &Item) -> Result<Session> {
    match ctx.store.open_session_of(item.id)? {
        Some(session) if ctx.view().is_attended(&session)? => Ok(session),
        _ => refuse!(
            "no_live_session",
            "{item} has no live session; `robot-army show {}` says what became of it",
            item.id
        ),
    }
}

/// The command that puts this terminal in front of the item's agent.
pub fn attach_command(ctx: &Ctx, item: &Item) -> Result<Vec<String>> {
    let session = attended_session(ctx, item)?;
    match ctx.view().attach_command(&session)? {
        Some(command) => Ok(command),
        None => refuse!(
            "no_terminal",
            "{item} runs on the {} host, which has no terminal; use `robot-army output` and `say`",
            session.host
        ),
    }
}
