//! Delivering the outbox. A letter goes only when its delivery is certain, or certain never to
//! work.

use anyhow::Result;
use serde_json::json;

use super::Ctx;
use crate::audit::Record;
use crate::model::message::{Channel, Message};
use crate::model::time::Time;
use crate::ports::{Reach, Rejection};
use crate::store::outbox::OutboxEntry;
use crate::sys::lock::Lock;

/// Tries what is due, or everything if `now`. Gives how many letters failed.
pub fn deliver(ctx: &Ctx, now: bool) -> Result<usize> {
    let is_due = |entry: &OutboxEntry| now || entry.backoff.is_over(Time::now());
    if !ctx.store.outbox()?.iter().any(is_due) {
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
    let mut sent = Vec::new();
    let mut suppressed = 0;
    for entry in ctx.store.outbox()?.into_iter().filter(is_due) {
        let service = entry.message.service();
        if down.contains(&service) {
            continue;
        }
        if let Message::Notice { channel, .. } = entry.message {
            if sent.iter().filter(|&&other| other == channel).count()
                >= *ctx.config.notifications.max_per_cycle
            {
                suppressed += 1;
                continue;
            }
            sent.push(channel);
        }
        let ctx = entry
            .item_id
            .map(|id| ctx.store.item(id))
            .transpose()?
            .map_or(ctx.clone(), |item| ctx.about(&item));
        let mut backoff = entry.backoff.after_failure(Time::now());
        // Pushover asks for five seconds between tries.
        while matches!(entry.message, Message::Notice { channel: Channel::Pushover, .. })
            && backoff.delay().as_secs() < 5
        {
            backoff = backoff.after_failure(Time::now());
        }
        ctx.store.save_outbox_entry(&OutboxEntry { backoff, ..entry.clone() })?;
        match send(&ctx, &entry) {
            Ok(()) => ctx.store.delete_outbox_entry(&entry)?,
            Err(error) if Rejection::is_final(&error) => {
                ctx.log.error(
                    Record::new("outbox.dropped").with(json!({"message": entry.message})),
                    &error,
                )?;
                ctx.store.delete_outbox_entry(&entry)?;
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
    if suppressed > 0 {
        ctx.warn(format!("{suppressed} notifications wait for the next cycle"));
        ctx.log.event(Record::new("notify.suppressed").with(json!({"waiting": suppressed})))?;
    }
    Ok(down.len())
}

fn send(ctx: &Ctx, entry: &OutboxEntry) -> Result<()> {
    let was_tried = entry.backoff.failures > 0;
    match &entry.message {
        Message::OpenPull { repo_key, branch, head, base, title, body } => {
            let open = |_: &mut _| {
                ctx.ports.github()?.open_pull(repo_key, (branch, head), base, title, body)
            };
            let pull = ctx.ports.effect(
                Reach::Outward,
                Record::new("github.open_pull").target(format!("{repo_key}:{branch}")),
                open,
            )?;
            if let Some((id, pull)) = entry.item_id.zip(pull) {
                ctx.tell(format!("{} is its pull request", pull.url));
                ctx.store.update_item(id, |item| {
                    item.pull_requests.retain(|known| known.number != pull.number);
                    item.pull_requests.push(pull);
                })?;
            }
        }
        Message::Review { repo_key, number, commit, event, body } => {
            let record = Record::new("github.review")
                .target(format!("{repo_key}#{number}"))
                .with(json!({"event": event}));
            ctx.ports.effect(Reach::Outward, record, |_| {
                ctx.ports.github()?.post_review(
                    repo_key,
                    *number,
                    commit,
                    event,
                    body,
                    &entry.marker,
                )
            })?;
        }
        Message::CloseIssue { repo_key, number } => {
            let record = Record::new("github.close_issue").target(format!("{repo_key}#{number}"));
            ctx.ports.effect(Reach::Outward, record, |_| {
                ctx.ports.github()?.close_issue(repo_key, *number)
            })?;
        }
        Message::CardComment { card_id, text } => {
            let record = Record::new("trello.card.comment").entity("card", card_id.as_str());
            ctx.ports.effect(Reach::Outward, record, |_| {
                ctx.ports.trello()?.comment_once(card_id, text)
            })?;
        }
        Message::CardMove { card_id, list } => super::cards::move_card(ctx, card_id, list)?,
        Message::Notice { channel, notice } => {
            let record = Record::new("notify.channel")
                .with(json!({"channel": channel, "kind": notice.kind}));
            ctx.ports.effect(Reach::Outward, record, |_| ctx.ports.notify(*channel, notice))?;
        }
        Message::Comment { repo_key, number, body } => {
            let record = Record::new("github.comment").target(format!("{repo_key}#{number}"));
            ctx.ports.effect(Reach::Outward, record, |detail| {
                detail["comment_url"] = json!(ctx.ports.github()?.comment(
                    repo_key,
                    *number,
                    body,
                    &entry.marker,
                    was_tried
                )?);
                Ok(())
            })?;
        }
    }
    Ok(())
}
