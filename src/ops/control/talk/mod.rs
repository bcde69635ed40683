//! `attach`, `say`, `approve` and `deny`: reaching an item's agent. A message for an interactive one
//! is never left for a later session.

mod answer;

use anyhow::Result;
use serde_json::json;

pub use self::answer::{Answer, answer};
use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::model::text;
use crate::ops::converse::{self, LiveAgent, live_session};
use crate::ops::{Ctx, outbox, reply, sessions};
use crate::schedule::verbs::Verb;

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

/// Gives a message to the item's agent, which is woken if it has stopped. With `force`, it is woken
/// whatever the caps and holds say.
pub fn say(ctx: &Ctx, seen: &Item, message: &str, force: bool) -> Result<()> {
    let ctx = &ctx.about(seen);
    let detail = json!({"characters": message.chars().count()});
    let has_woken = ctx.log.act(Record::new("session.say").item(seen.id).with(detail), |_| {
        let message = text::clean(message);
        if message.trim().is_empty() {
            return Err(misuse!("there is nothing to say; give some text"));
        }
        let item = sessions::settled(ctx, seen)?;
        let mode = sessions::open_mode(ctx, &item)?;
        Verb::Say.check(&item, mode)?;
        let is_queued =
            item.state == State::Ready || (item.awaits_fix() && item.build.is_unattended);
        if item.question().is_some() || is_queued {
            reply::tell(ctx, item.id, &message)?;
            ctx.tell(format!("{item} goes on with that in its turn"));
            return Ok(false);
        }
        if mode.is_none() {
            converse::wake(ctx, &item, &message, force)?;
            return Ok(true);
        }
        let session = live_session(ctx, &item)?;
        LiveAgent::reach(ctx, &item, &session)?.say(&message)?;
        Ok(false)
    })?;
    if has_woken {
        outbox::deliver(ctx)?;
    }
    Ok(())
}
