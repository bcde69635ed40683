//! Delivering the outbox. An entry goes only when its delivery is certain, or certain never to
//! work. Its back-off is saved before each try, so a try that is killed counts as one that may have
//! arrived.

pub mod cards;
mod channels;
mod send;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

pub use self::send::send_notice;
use super::{Ctx, trouble};
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::message::{Channel, Service};
use crate::model::time::Time;
use crate::model::trouble::Part;
use crate::ports::{Rejection, forge};
use crate::store::outbox::OutboxEntry;
use crate::store::unless_unreadable;
use crate::sys::lock::Lock;

const PUSHOVERS_SHORTEST_WAIT: Duration = Duration::from_secs(5);

/// Which troubles keep an entry from being tried.
#[derive(Clone, Copy, PartialEq)]
enum Heeding {
    All,
    /// That of a webhook which is gone, and must not be used again.
    OnlyGone,
    None,
}

/// Tries what is due, unless another process is at it.
pub fn deliver(ctx: &Ctx) -> Result<()> {
    let is_due = |entry: &OutboxEntry| entry.backoff.is_over(Time::now());
    if !ctx.store.outbox()?.iter().any(is_due) {
        return Ok(());
    }
    let Some(_lock) = Lock::try_take(&ctx.config.state.lock("outbox"))? else { return Ok(()) };
    try_each(ctx, ctx.store.outbox()?.into_iter().filter(is_due), Heeding::All)?;
    Ok(())
}

/// Tries everything, whatever its back-off. Says whether every service answered.
pub fn deliver_now(ctx: &Ctx) -> Result<bool> {
    try_all(ctx, Heeding::OnlyGone)
}

/// The same, even to a webhook that is gone.
pub fn deliver_everywhere(ctx: &Ctx) -> Result<()> {
    try_all(ctx, Heeding::None)?;
    Ok(())
}

fn try_all(ctx: &Ctx, heeding: Heeding) -> Result<bool> {
    if ctx.store.outbox()?.is_empty() {
        return Ok(true);
    }
    let _lock = Lock::take(&ctx.config.state.lock("outbox"))?;
    try_each(ctx, ctx.store.outbox()?.into_iter(), heeding)
}

/// A service that is down costs one try, and the rest of these wait behind it. Says whether none was.
fn try_each(
    ctx: &Ctx,
    entries: impl Iterator<Item = OutboxEntry>,
    heeding: Heeding,
) -> Result<bool> {
    let mut down = Vec::new();
    let mut notices_sent = HashMap::new();
    let mut notices_left = 0;
    for entry in entries {
        let service = entry.message.service();
        if down.contains(&service) {
            continue;
        }
        if let Service::Channel(channel) = service {
            let sent = notices_sent.entry(channel).or_insert(0);
            if *sent >= *ctx.config.notifications.max_per_cycle {
                notices_left += 1;
                continue;
            }
            *sent += 1;
        }
        if !may_try(ctx, &service, heeding)? || !try_one(ctx, &entry)? {
            down.push(service);
        }
    }
    if notices_left > 0 {
        ctx.warn(format!("notifications that wait for the next cycle: {notices_left}"));
        ctx.log.event(Record::new("notify.suppressed").with(json!({"waiting": notices_left})))?;
    }
    Ok(down.is_empty())
}

/// A forge is probed by the poll, which is cheaper to repeat than a write.
fn may_try(ctx: &Ctx, service: &Service, heeding: Heeding) -> Result<bool> {
    Ok(match service {
        Service::Channel(channel) if channels::is_gone(ctx, *channel)? => heeding == Heeding::None,
        _ if heeding != Heeding::All => true,
        Service::Channel(channel) => trouble::may_try(ctx, &Part::Channel.of(channel))?,
        Service::Forge(name) => ctx.store.trouble(&Part::Forge.of(name))?.is_none(),
        Service::Trello => true,
    })
}

/// Gives false if its service is down.
fn try_one(ctx: &Ctx, entry: &OutboxEntry) -> Result<bool> {
    let ctx = match entry.item_id {
        None => ctx.clone(),
        Some(id) => match unless_unreadable(ctx.store.item(id))? {
            Some(item) => ctx.about(&item),
            // It waits until its item can be read.
            None => return Ok(true),
        },
    };
    ctx.store.save_outbox_entry(&OutboxEntry { backoff: next_backoff(entry), ..entry.clone() })?;
    let sent = send::send(&ctx, entry);
    if let Service::Channel(channel) = entry.message.service() {
        channels::note(&ctx, channel, &sent)?;
    }
    let Err(error) = sent else {
        ctx.store.delete_outbox_entry(entry)?;
        return Ok(true);
    };
    let service = title(&ctx, &entry.message.service());
    if !Rejection::is_final(&error) {
        ctx.warn(format!("a message to {service} waits, and will be tried again: {error:#}"));
        return Ok(false);
    }
    ctx.log.error(Record::new("outbox.dropped").with(json!({"message": entry.message})), &error)?;
    ctx.store.delete_outbox_entry(entry)?;
    ctx.warn(format!("a message to {service} was refused for good: {error:#}"));
    Ok(true)
}

fn next_backoff(entry: &OutboxEntry) -> Backoff {
    let is_pushover = entry.message.service() == Service::Channel(Channel::Pushover);
    let mut backoff = entry.backoff.after_failure(Time::now());
    while is_pushover && backoff.delay() < PUSHOVERS_SHORTEST_WAIT {
        backoff = backoff.after_failure(Time::now());
    }
    backoff
}

fn title(ctx: &Ctx, service: &Service) -> String {
    match service {
        Service::Forge(name) => forge::title(&ctx.config, name),
        Service::Trello => "Trello".into(),
        Service::Channel(channel) => channel.title().into(),
    }
}
