//! `health --notify`.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::health::{Health, Verdict};
use crate::model::message::{Channel, Message, Notice, NoticeKind};
use crate::ops::trouble::notices;
use crate::ops::{Ctx, lifecycle, outbox};

pub fn notify(ctx: &Ctx, health: &Health) -> Result<()> {
    let channels = channels(ctx);
    // A trouble that is stored is told of once, however often this is called.
    notices::tell_all(ctx, NoticeKind::Health)?;
    let is_told = health.verdict == Verdict::Trouble && !ctx.store.own_troubles()?.is_empty();
    if !is_told {
        tell_of_verdict(ctx, health, channels)?;
    }
    outbox::deliver_everywhere(ctx)
}

/// A channel for which word of bad health still waits in the outbox gets no more.
fn tell_of_verdict(ctx: &Ctx, health: &Health, mut channels: Vec<Channel>) -> Result<()> {
    for entry in ctx.store.outbox()? {
        if let Message::Notice { channel: waiting, notice } = entry.message
            && notice.kind == NoticeKind::Health
        {
            channels.retain(|channel| *channel != waiting);
        }
    }
    if !channels.is_empty() {
        ctx.log.event(Record::new("health.notify").with(json!(health)))?;
        lifecycle::notify_on(
            ctx,
            &channels,
            notice(ctx, &health.verdict.to_string(), &health.reason),
        )?;
    }
    Ok(())
}

/// `ctx` has what could be salvaged of the config. That must not decide where anything else goes,
/// so the outbox is left alone, and each channel gets one try.
pub fn notify_of_bad_config(ctx: &Ctx, error: &anyhow::Error) -> Result<()> {
    let notice = lifecycle::fit_to_send(ctx, notice(ctx, "bad config", &format!("{error:#}")));
    ctx.log.error(Record::new("health.notify"), error)?;
    for channel in channels(ctx) {
        if let Err(error) = outbox::send_notice(ctx, channel, &notice) {
            ctx.warn(format!("{} could not be told: {error:#}", channel.title()));
        }
    }
    Ok(())
}

fn channels(ctx: &Ctx) -> Vec<Channel> {
    let channels = ctx.ports.channels();
    if channels.is_empty() {
        ctx.warn("nobody can be told: set [health] webhook_url, [ntfy] or [pushover]");
    }
    channels
}

fn notice(ctx: &Ctx, verdict: &str, reason: &str) -> Notice {
    Notice {
        kind: NoticeKind::Health,
        title: format!("{verdict} on {}", ctx.config.machine()),
        detail: format!("{verdict}: {reason}"),
        ..Notice::default()
    }
}
