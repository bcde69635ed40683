//! `health --notify`. While word of bad health waits in the outbox, no more is added.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::health::Health;
use crate::model::message::{Message, Notice, NoticeKind};
use crate::ops::{Ctx, lifecycle, outbox};

pub fn notify(ctx: &Ctx, health: &Health) -> Result<()> {
    if ctx.ports.channels().is_empty() {
        ctx.warn("nobody can be told: set [health] webhook_url, [ntfy] or [pushover]");
    }
    let is_waiting = ctx.store.outbox()?.iter().any(|entry| match &entry.message {
        Message::Notice { notice, .. } => notice.kind == NoticeKind::Health,
        _ => false,
    });
    if !is_waiting {
        ctx.log.event(Record::new("health.notify").with(json!(health)))?;
        let title = format!("{} on {}", health.verdict, ctx.config.machine());
        let detail = format!("{}: {}", health.verdict, health.reason);
        lifecycle::notify(
            ctx,
            Notice { kind: NoticeKind::Health, title, detail, ..Notice::default() },
        )?;
    }
    outbox::deliver_now(ctx)?;
    Ok(())
}
