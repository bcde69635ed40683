//! `attach` and `say`: reaching a live session. A message is never left for a later session.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use crate::audit::Record;
use crate::model::item::Item;
use crate::ops::Ctx;
use crate::ops::sessions::{self, inbox};
use crate::schedule::verbs;
use crate::store::sessions::Session;
use crate::sys::{files, wait};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

fn live_session(ctx: &Ctx, item: &Item) -> Result<Session> {
    match ctx.store.open_session_of(item.id)? {
        Some(session) if sessions::has_live_wrapper(ctx, &session)? => Ok(session),
        _ => Err(verbs::no_live_session(item)),
    }
}

/// The command that puts this terminal in front of the item's agent.
pub fn attach_command(ctx: &Ctx, item: &Item) -> Result<Vec<String>> {
    let session = live_session(ctx, item)?;
    match sessions::attach_command(ctx, &session)? {
        Some(command) => Ok(command),
        None => refuse!(
            NoTerminal,
            "{item} runs on the {} host, which has no terminal; use `robot-army output` and `say`",
            session.host
        ),
    }
}

/// Types a message into the item's session, and waits until it has been submitted.
pub fn say(ctx: &Ctx, item: &Item, message: &str) -> Result<()> {
    let ctx = &ctx.about(item);
    let detail = json!({"characters": message.chars().count()});
    ctx.log.act(Record::new("session.say").item(item.id).with(detail), |_| {
        let session = live_session(ctx, item)?;
        let file = inbox::leave_message(ctx, item, &session, message)?;
        wait_until_typed(ctx, &session, &file)
    })?;
    ctx.tell(format!("Said to {item}"));
    Ok(())
}

fn wait_until_typed(ctx: &Ctx, session: &Session, file: &Path) -> Result<()> {
    wait::until(LONGEST_WAIT, || {
        let is_over = !file.exists() || !sessions::has_live_wrapper(ctx, session)?;
        anyhow::Ok(is_over.then_some(()))
    })?;
    if !file.exists() {
        return Ok(());
    }
    if sessions::has_live_wrapper(ctx, session)? {
        ctx.warn("the agent has not taken the whole message yet; it is still being typed");
        return Ok(());
    }
    files::remove(file)?;
    bail!(
        "the session ended before the message was typed; `robot-army resume {}` starts another",
        session.item_id
    )
}
