//! The troubles of the channels that notices go to. Their notices wait in the outbox meanwhile.

use anyhow::Result;

use crate::model::message::Channel;
use crate::model::notes::GoneWebhook;
use crate::model::text;
use crate::model::trouble::{Cause, Part, Problem};
use crate::ops::{Ctx, trouble};
use crate::ports::{Rejection, problem};

/// Raises or lifts the channel's trouble, by how a notice fared.
pub fn note(ctx: &Ctx, channel: Channel, sent: &Result<()>) -> Result<()> {
    let subject = Part::Channel.of(channel);
    let error = match sent {
        Err(error) if !Rejection::is_final(error) => error,
        _ => return trouble::lift(ctx, &subject),
    };
    let status = error.downcast_ref::<Rejection>().map(|rejection| rejection.status);
    if channel != Channel::Webhook || !matches!(status, Some(404 | 410)) {
        return trouble::raise(ctx, problem::of_service(subject, error));
    }
    ctx.store.write(|| {
        ctx.store.set_note(&configured_webhook(ctx))?;
        trouble::raise(ctx, Problem::new(subject, Cause::WebhookGone, format!("{error:#}")))
    })
}

/// Whether nothing more may go there. That ends here once its URL has changed.
pub fn is_gone(ctx: &Ctx, channel: Channel) -> Result<bool> {
    let subject = Part::Channel.of(channel);
    if ctx.store.trouble(&subject)?.is_none_or(|trouble| trouble.cause != Cause::WebhookGone) {
        return Ok(false);
    }
    if ctx.store.note()? == Some(configured_webhook(ctx)) {
        return Ok(true);
    }
    trouble::end(ctx, &subject, "its URL has changed")?;
    Ok(false)
}

fn configured_webhook(ctx: &Ctx) -> GoneWebhook {
    let url = ctx.config.health.webhook_url.as_deref();
    GoneWebhook(text::digest(url.map_or("", String::as_str)))
}
