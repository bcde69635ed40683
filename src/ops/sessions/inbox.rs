//! Leaving a message for a session's wrapper to type. The message's file goes once it has been
//! submitted.

use std::path::PathBuf;

use anyhow::Result;

use super::activity;
use crate::model::item::Item;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::spawn::INBOX_SIGNAL;
use crate::schedule::verbs::Verb;
use crate::store::sessions::Session;
use crate::sys::{files, random};

/// Gives the message's file.
pub fn leave_message(ctx: &Ctx, item: &Item, session: &Session, message: &str) -> Result<PathBuf> {
    let message = text::clean(message);
    if message.trim().is_empty() {
        return Err(misuse!("there is nothing to say; give some text"));
    }
    Verb::Say.check(item, Some(session.mode))?;
    if activity::is_at_trust_question(ctx, item, session)? {
        refuse!(
            TrustQuestion,
            "the agent is asking whether to trust the folder, and Enter would answer that; use \
             `robot-army attach {}`",
            item.id
        );
    }
    // Messages are typed in the order of their names.
    let name = format!("{:015}-{}", Time::now().0, random::hex()?);
    let file = ctx.config.state.session(&session.id).inbox().join(name);
    files::replace(&file, message.trim_end_matches('\n'))?;
    if let Some(wrapper) = session.wrapper {
        wrapper.signal(INBOX_SIGNAL)?;
    }
    Ok(file)
}
