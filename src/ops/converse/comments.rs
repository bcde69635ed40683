//! Giving an agent the comments that are kept with its item. They stay there until it can have them.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::build::Mode;
use crate::model::fault::{Fault, Kind};
use crate::model::item::change::PullChange;
use crate::model::item::{Item, State};
use crate::ops::sessions::keyboard::Keyboard;
use crate::ops::trouble::pause;
use crate::ops::{Ctx, queue, reply};

pub fn pass_on_comments(ctx: &Ctx, item: &Item) -> Result<()> {
    // They were not written as the answer to a question, so they follow it.
    let may_have_them =
        !item.state.is_finished() && item.question().is_none() && item.build.children.is_empty();
    if item.follow_up.comments.is_empty() || !may_have_them || pause::stops(ctx, item)? {
        return Ok(());
    }
    match ctx.store.open_session_of(item.id)? {
        Some(session) if session.is_unattended() => tell(ctx, item),
        Some(session) => match Keyboard::if_listening(ctx, item, &session)? {
            Some(keyboard) => hand_over(ctx, item, |message| {
                keyboard.send(message)?;
                Ok(())
            }),
            None => Ok(()),
        },
        None if queue::mode_of(ctx, item)? == Mode::Unattended => tell(ctx, item),
        None if item.state.is_stopped() => wake(ctx, item),
        None => Ok(()),
    }
}

fn tell(ctx: &Ctx, seen: &Item) -> Result<()> {
    hand_over(ctx, seen, |message| {
        reply::tell(ctx, seen.id, message)?;
        Ok(())
    })
}

/// Gives them as one message, unless another pass has come first.
fn hand_over(ctx: &Ctx, seen: &Item, give: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    ctx.store.write(|| {
        let item = ctx.store.item(seen.id)?;
        if item.follow_up.comments != seen.follow_up.comments || item.question().is_some() {
            return Ok(());
        }
        give(&as_message(seen))?;
        forget(ctx, seen, "comment.passed_on")
    })
}

/// A cap or a trouble leaves them for the next pass. A start that fails the item is not repeated.
fn wake(ctx: &Ctx, item: &Item) -> Result<()> {
    let Err(error) = super::wake(ctx, item, &as_message(item), false) else {
        return forget(ctx, item, "comment.passed_on");
    };
    if Fault::of(&error).is_some_and(|fault| fault.kind == Kind::Refused) {
        return Ok(());
    }
    if ctx.store.item(item.id)?.state == State::Failed {
        forget(ctx, item, "comment.dropped")?;
    }
    Err(error.context("a comment could not wake it"))
}

fn as_message(item: &Item) -> String {
    item.follow_up.comments.join("\n\n")
}

fn forget(ctx: &Ctx, seen: &Item, action: &str) -> Result<()> {
    let count = seen.follow_up.comments.len();
    ctx.log.event(Record::new(action).item(seen.id).with(json!({"comments": count})))?;
    ctx.store.change_item(seen.id, PullChange::CommentsPassedOn(count))?;
    Ok(())
}
