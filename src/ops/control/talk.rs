//! Reaching a live session.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use crate::audit::Record;
use crate::model::build::Mode;
use crate::model::item::Item;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::spawn::INBOX_SIGNAL;
use crate::store::sessions::Session;
use crate::sys::{files, random, wait};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

fn live_session(ctx: &Ctx, item: &Item) -> Result<Session> {
    match ctx.store.open_session_of(item.id)? {
        Some(session) if ctx.view().has_live_wrapper(&session)? => Ok(session),
        _ => refuse!(
            NoLiveSession,
            "{item} has no live session; `robot-army show {}` says what became of it",
            item.id
        ),
    }
}

/// The command that puts this terminal in front of the item's agent.
pub fn attach_command(ctx: &Ctx, item: &Item) -> Result<Vec<String>> {
    let session = live_session(ctx, item)?;
    match ctx.view().attach_command(&session)? {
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
    let record = Record::new("session.say")
        .item(item.id)
        .with(json!({"characters": message.chars().count()}));
    ctx.log.act(record, |_| {
        let session = live_session(ctx, item)?;
        let file = leave_message(ctx, item, &session, message)?;
        let is_over = || {
            anyhow::Ok((!file.exists() || !ctx.view().has_live_wrapper(&session)?).then_some(()))
        };
        wait::until(LONGEST_WAIT, is_over)?;
        if file.exists() && ctx.view().has_live_wrapper(&session)? {
            ctx.warn("the agent has not taken the whole message yet; it is still being typed");
        } else if file.exists() {
            files::remove(&file)?;
            bail!(
                "the session ended before the message was typed; `robot-army resume {}` \
                 starts another",
                item.id
            );
        }
        Ok(())
    })?;
    ctx.tell(format!("Said to {item}"));
    Ok(())
}

/// Puts a message in the session's inbox, from which its wrapper types it. Gives its file.
pub(in crate::ops) fn leave_message(
    ctx: &Ctx,
    item: &Item,
    session: &Session,
    message: &str,
) -> Result<PathBuf> {
    let message = text::clean(message);
    if message.trim().is_empty() {
        return Err(misuse!("there is nothing to say; give some text"));
    }
    if session.mode == Mode::Unattended {
        refuse!(
            Unattended,
            "{item} runs unattended, and its agent reads no keyboard; `robot-army cancel {}` \
             stops it",
            item.id
        );
    }
    if ctx.view().is_at_trust_question(item, session)? {
        refuse!(
            TrustQuestion,
            "the agent is asking whether to trust the folder, and Enter would answer that; use \
             `robot-army attach {}`",
            item.id
        );
    }
    let file = ctx.config.state.session(&session.id).inbox().join(format!(
        "{:015}-{}",
        Time::now().0,
        random::hex()?
    ));
    files::replace(&file, message.trim_end_matches('\n'))?;
    session.wrapper.iter().try_for_each(|wrapper| wrapper.signal(INBOX_SIGNAL))?;
    Ok(file)
}
