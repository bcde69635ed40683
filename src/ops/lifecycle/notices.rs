//! Deciding to tell the user something. Call these inside the transaction that makes it true.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::Item;
use crate::model::message::{Channel, Message, Notice, NoticeKind};
use crate::model::question::{Question, QuestionKind};
use crate::model::text;
use crate::ops::Ctx;

const LONGEST_DETAIL: usize = 1000;
/// In characters. A notice has room for this and for our own words around it.
const LONGEST_QUESTION: usize = 700;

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

pub fn notify_of_question(ctx: &Ctx, item: &Item, question: &Question) -> Result<()> {
    let text = question.excerpt(LONGEST_QUESTION);
    let approve = format!("robot-army approve {} --request {}", item.id, question.id());
    let detail = match question.kind {
        QuestionKind::Message => format!("The agent is waiting for you.\n{text}"),
        QuestionKind::Permission => format!("The agent asks for permission.\n{text}\n\n{approve}"),
        QuestionKind::Plan => format!("The agent has a plan.\n{text}\n\n{approve}"),
    };
    notify_about(ctx, item, NoticeKind::NeedsInput, &detail)
}

/// Queues it for every channel, if the user has asked for its kind.
pub fn notify(ctx: &Ctx, notice: Notice) -> Result<()> {
    if !ctx.config.notifications.events.contains(&notice.kind) {
        return Ok(());
    }
    notify_on(ctx, &ctx.ports.channels(), notice)
}

/// Queues it for these channels, whatever its kind.
pub fn notify_on(ctx: &Ctx, channels: &[Channel], notice: Notice) -> Result<()> {
    if channels.is_empty() {
        return Ok(());
    }
    let notice = fit_to_send(ctx, notice);
    let detail = json!({"kind": notice.kind, "channels": channels});
    ctx.log.event(Record::new("notify.send").with(detail))?;
    for &channel in channels {
        ctx.store.post(notice.item_id, Message::Notice { channel, notice: notice.clone() })?;
    }
    Ok(())
}

/// Short, and without secrets or control characters.
pub fn fit_to_send(ctx: &Ctx, notice: Notice) -> Notice {
    let detail = text::clean(&ctx.log.scrub(&notice.detail));
    Notice {
        title: text::one_line(&notice.title),
        detail: text::head(&detail, LONGEST_DETAIL).into(),
        ..notice
    }
}

/// Whether the user has asked for notices of this kind, and has somewhere for them to go.
pub fn is_notified(ctx: &Ctx, kind: NoticeKind) -> bool {
    ctx.config.notifications.events.contains(&kind) && !ctx.ports.channels().is_empty()
}
