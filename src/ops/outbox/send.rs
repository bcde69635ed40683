//! One try at one entry of the outbox. Trying again never does the thing twice.

use anyhow::Result;
use serde_json::json;

use super::cards;
use crate::audit::Record;
use crate::model::build::warning;
use crate::model::follow::Holdup;
use crate::model::item::change::PullChange;
use crate::model::message::{Channel, Message, NewPull, Notice};
use crate::ops::{Ctx, lifecycle};
use crate::ports::{Reach, Rejection, forge};
use crate::store::outbox::OutboxEntry;

pub fn send(ctx: &Ctx, entry: &OutboxEntry) -> Result<()> {
    let ports = &ctx.ports;
    match &entry.message {
        Message::OpenPull(pull) => open_pull(ctx, entry, pull)?,
        Message::Comment { repo_key, number, body } => {
            comment(ctx, entry, repo_key, *number, body)?
        }
        Message::Review(review) => {
            let record = record_on("review", &review.repo_key, review.number)?
                .with(json!({"event": review.event}));
            ports.effect(Reach::Outward, record, |_| {
                ports.forge_of(&review.repo_key)?.post_review(review, &entry.marker)
            })?;
        }
        Message::PullWarning { repo_key, number, warning } => {
            let record = record_on("describe_pull", repo_key, *number)?;
            ports.effect(Reach::Outward, record, |_| {
                let forge = ports.forge_of(repo_key)?;
                let Some(pull) = forge.pull_request(repo_key, *number)? else { return Ok(()) };
                match warning::put_on(&pull.body, warning) {
                    body if body == pull.body => Ok(()),
                    body => forge.describe_pull(repo_key, *number, &body),
                }
            })?;
        }
        Message::CloseIssue { repo_key, number } => {
            let record = record_on("close_issue", repo_key, *number)?;
            ports.effect(Reach::Outward, record, |_| {
                ports.forge_of(repo_key)?.close_issue(repo_key, *number)
            })?;
        }
        Message::CardComment { card_id, text } => {
            let record = Record::new("trello.card.comment").entity("card", card_id.as_str());
            ports
                .effect(Reach::Outward, record, |_| ports.trello()?.comment_once(card_id, text))?;
        }
        Message::CardMove { card_id, list } => cards::move_card(ctx, card_id, list)?,
        Message::Notice { channel, notice } => send_notice(ctx, *channel, notice)?,
    }
    Ok(())
}

pub fn send_notice(ctx: &Ctx, channel: Channel, notice: &Notice) -> Result<()> {
    let record =
        Record::new("notify.channel").with(json!({"channel": channel, "kind": notice.kind}));
    ctx.ports.effect(Reach::Outward, record, |_| ctx.ports.notify(channel, notice))?;
    Ok(())
}

/// A record of an action on an issue or a pull request.
fn record_on(action: &str, repo_key: &str, number: u64) -> Result<Record> {
    Ok(forge::record(&forge::name_of(repo_key)?, action).target(format!("{repo_key}#{number}")))
}

fn open_pull(ctx: &Ctx, entry: &OutboxEntry, new: &NewPull) -> Result<()> {
    let name = forge::name_of(&new.repo_key)?;
    let record =
        forge::record(&name, "open_pull").target(format!("{}:{}", new.repo_key, new.branch));
    let opened =
        ctx.ports.effect(Reach::Outward, record, |_| ctx.ports.forge(&name)?.open_pull(new));
    if let (Some(id), Err(error)) = (entry.item_id, &opened) {
        let next = if Rejection::is_final(error) {
            format!("was refused, so open one from {} yourself", new.branch)
        } else {
            "could not be opened, and is tried again later".into()
        };
        let words = format!("its pull request {next}: {error:#}");
        lifecycle::note_holdup(ctx, id, Some(Holdup { words, refused_head: None }))?;
    }
    if let (Some(id), Some(pull)) = (entry.item_id, opened?) {
        ctx.tell(format!("{} is its pull request", pull.url));
        ctx.store.change_item(id, PullChange::Opened(pull))?;
    }
    Ok(())
}

fn comment(ctx: &Ctx, entry: &OutboxEntry, repo_key: &str, number: u64, body: &str) -> Result<()> {
    ctx.ports.effect(Reach::Outward, record_on("comment", repo_key, number)?, |detail| {
        let forge = ctx.ports.forge_of(repo_key)?;
        let was_tried = entry.backoff.failures > 0;
        let url = if was_tried
            && let Some(url) = forge.marked_comment(repo_key, number, &entry.marker)?
        {
            url
        } else {
            forge.comment(repo_key, number, body, &entry.marker)?
        };
        detail["comment_url"] = json!(url);
        Ok(())
    })?;
    Ok(())
}
