//! Giving a person's words to an interactive item's agent, from a verb or from a pass. They are
//! never typed into a dialog, and they wake an agent that has stopped.

mod comments;
mod live;

use anyhow::Result;

pub use self::comments::pass_on_comments;
pub use self::live::{LiveAgent, live_session};
use super::sessions::shown;
use super::start::{self, Outcome, Wishes};
use super::{Ctx, queue};
use crate::model::build::Mode;
use crate::model::item::{Item, Start};
use crate::model::question::Question;

/// In characters, where a message of ours quotes a request.
const LONGEST_QUOTE: usize = 2000;

/// Resumes a stopped item with this message. With `force`, whatever the caps and holds say.
pub fn wake(ctx: &Ctx, item: &Item, message: &str, force: bool) -> Result<()> {
    if item.awaits_rebase() && queue::mode_of(ctx, item)? == Mode::Interactive {
        refuse!(
            Unattended,
            "{item} is to be rebased first, and no agent would get the message; `robot-army \
             resume {}` starts it without one",
            item.id
        );
    }
    let wishes = Wishes { message: Some(message), mode: None };
    match start::start_with(ctx, item, Start::Resume { force }, wishes, &|| {})? {
        Outcome::Started => ctx.tell(format!("Woke {item} with that message")),
        Outcome::GaveUp(error) => return Err(error),
    }
    Ok(())
}

/// The request, for the end of a refusal. The user has then been shown it.
pub fn quote(ctx: &Ctx, item: &Item, question: &Question) -> Result<String> {
    shown::note(ctx, item.id, question)?;
    Ok(format!(". It asks:\n{}", question.excerpt(LONGEST_QUOTE)))
}
