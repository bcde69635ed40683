//! Deciding to tell the user something. Call these inside the transaction that makes it true.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::Item;
use crate::model::message::{Message, Notice, NoticeKind};
use crate::model::text;
use crate::ops::Ctx;

const LONGEST_DETAIL: usize = 1000;

pub fn notify_about(ctx: &Ctx, item: &Item, kind: NoticeKind, detail: &str) -> Result<()> {
    let notice = Notice {
        kind,
        item_id: Some(item.id),
        repo_key: Some(item.repo_key.clone()),
        title: item.title.clone(),
        detail: detail.into(),
        url: item.url.clone(),
    };
    notify(&ctx.about(item), notice)
}

/// Queues it for every channel, if the user has asked for its kind.
pub fn notify(ctx: &Ctx, notice: Notice) -> Result<()> {
    let channels = ctx.ports.channels();
    let is_wanted =
        notice.kind == NoticeKind::Health || ctx.config.notifications.events.contains(&notice.kind);
    if channels.is_empty() || !is_wanted {
        return Ok(());
    }
    let detail = text::clean(&ctx.log.scrub(&notice.detail));
    let notice = Notice {
        title: text::one_line(&notice.title),
        detail: text::head(&detail, LONGEST_DETAIL).into(),
        ..notice
    };
    let detail = json!({"kind": notice.kind, "channels": channels});
    ctx.log.event(Record::new("notify.send").with(detail))?;
    for channel in channels {
        ctx.store.post(notice.item_id, Message::Notice { channel, notice: notice.clone() })?;
    }
    Ok(())
}
