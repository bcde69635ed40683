//! Deciding to tell the user something. Call these inside the transaction that makes it true.

use anyhow::Result;
use serde_json::json;

use super::{Ctx, outbox};
use crate::audit::Record;
use crate::model::health::Health;
use crate::model::item::Item;
use crate::model::message::{Message, Notice, NoticeKind};
use crate::model::text;

const LONGEST_DETAIL: usize = 1000;

impl Ctx {
    pub(super) fn notify_about(&self, item: &Item, kind: NoticeKind, detail: &str) -> Result<()> {
        let item_id = Some(item.id);
        let repo_key = Some(item.repo_key.clone());
        self.about(item).notify(Notice {
            kind,
            item_id,
            repo_key,
            title: item.title.clone(),
            detail: detail.into(),
            url: item.url.clone(),
        })
    }

    pub(super) fn notify(&self, notice: Notice) -> Result<()> {
        let channels = self.ports.channels();
        if channels.is_empty()
            || !(notice.kind == NoticeKind::Health
                || self.config.notifications.events.contains(&notice.kind))
        {
            return Ok(());
        }
        let detail =
            text::head(&text::clean(&self.log.scrub(&notice.detail)), LONGEST_DETAIL).into();
        let notice = Notice { title: text::one_line(&notice.title), detail, ..notice };
        let record =
            Record::new("notify.send").with(json!({"kind": notice.kind, "channels": channels}));
        self.log.event(record)?;
        channels.into_iter().try_for_each(|channel| {
            self.store.post(notice.item_id, Message::Notice { channel, notice: notice.clone() })
        })
    }
}

/// Sends word of bad health, unless such word is already waiting to go.
pub fn notify_health(ctx: &Ctx, health: &Health) -> Result<()> {
    if ctx.ports.channels().is_empty() {
        ctx.warn("nobody can be told: set [health] webhook_url, or [pushover]");
    }
    let is_waiting = ctx.store.outbox()?.iter().any(|entry| match &entry.message {
        Message::Notice { notice, .. } => notice.kind == NoticeKind::Health,
        _ => false,
    });
    if !is_waiting {
        ctx.log.event(Record::new("health.notify").with(json!(health)))?;
        let title = format!("{} on {}", health.verdict, ctx.config.machine());
        let detail = format!("{}: {}", health.verdict, health.reason);
        ctx.notify(Notice { kind: NoticeKind::Health, title, detail, ..Notice::default() })?;
    }
    outbox::deliver(ctx, true).map(drop)
}
