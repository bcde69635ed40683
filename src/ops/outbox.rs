//! Delivering the outbox. A letter goes only when its delivery is certain, or certain never to work.

use anyhow::Result;
use serde_json::json;

use super::Ctx;
use crate::audit::Record;
use crate::model::message::Message;
use crate::model::time::Time;
use crate::ports::{Reach, Rejection};
use crate::store::outbox::Letter;
use crate::sys::lock::Lock;

/// Tries what is due, or everything if `now`. Gives how many letters failed.
pub fn deliver(ctx: &Ctx, now: bool) -> Result<usize> {
    let is_due = |letter: &Letter| now || letter.backoff.is_over(Time::now());
    if !ctx.store.letters()?.iter().any(is_due) {
        return Ok(0);
    }
    let lock_file = ctx.config.state.lock("outbox");
    let Some(_lock) =
        (if now { Some(Lock::take(&lock_file)?) } else { Lock::try_take(&lock_file)? })
    else {
        return Ok(0);
    };
    // A service that is down costs one try a pass, and its letters keep their order.
    let mut down = Vec::new();
    for letter in ctx.store.letters()?.into_iter().filter(is_due) {
        let service = letter.message.service();
        if down.contains(&service) {
            continue;
        }
        let ctx = letter
            .item_id
            .map(|id| ctx.store.item(id))
            .transpose()?
            .map_or(ctx.clone(), |item| ctx.about(&item));
        ctx.store.save_letter(&Letter {
            backoff: letter.backoff.after_failure(Time::now()),
            ..letter.clone()
        })?;
        match send(&ctx, &letter) {
            Ok(()) => ctx.store.delete_letter(&letter)?,
            Err(error) if Rejection::is_final(&error) => {
                ctx.log.error(
                    Record::new("outbox.dropped").with(json!({"message": letter.message})),
                    &error,
                )?;
                ctx.store.delete_letter(&letter)?;
                ctx.warn(format!("a message to {service} was refused for good: {error:#}"));
            }
            Err(error) => {
                ctx.warn(format!(
                    "a message to {service} waits, and will be tried again: {error:#}"
                ));
                down.push(service);
            }
        }
    }
    Ok(down.len())
}

fn send(ctx: &Ctx, letter: &Letter) -> Result<()> {
    let was_tried = letter.backoff.failures > 0;
    match &letter.message {
        Message::Comment { repo_key, number, body } => {
            ctx.ports.effect(
                Reach::Outward,
                Record::new("github.comment").target(format!("{repo_key}#{number}")),
                |detail| {
                    detail["comment_url"] = json!(ctx.ports.github()?.comment(
                        repo_key,
                        *number,
                        body,
                        &letter.marker,
                        was_tried
                    )?);
                    Ok(())
                },
            )?;
        }
    }
    Ok(())
}
