//! The user's words to an unattended item, wherever they were written: an answer, the approval of a
//! plan, or a message. Each is one transaction and starts nothing, so a pass may call it. A
//! dispatch then takes the item up.

use anyhow::Result;
use serde_json::json;

use super::{Ctx, lifecycle};
use crate::audit::Record;
use crate::model::build::words::{Words, WordsKind};
use crate::model::id::ItemId;
use crate::model::item::change::DialogueChange;
use crate::model::item::{Item, State};
use crate::model::question::QuestionKind;
use crate::model::text;

/// The words answer the item's question, or have its plan revised. An item that has stopped is
/// queued with the work that it has. One that is queued or at work acts on them before it delivers.
///
/// The caller has seen that the item goes on unattended.
pub fn tell(ctx: &Ctx, id: ItemId, message: &str) -> Result<Item> {
    ctx.store.write(|| {
        let is_answer = ctx.store.item(id)?.question().is_some();
        let item = leave_message(ctx, id, message)?;
        if is_answer || !item.state.is_stopped() { Ok(item) } else { wake(ctx, &item) }
    })
}

/// Has the plan that waits built.
pub fn approve_plan(ctx: &Ctx, id: ItemId) -> Result<Item> {
    ctx.store.write(|| {
        let item = ctx.store.item(id)?;
        if item.question().is_none_or(|question| question.kind != QuestionKind::Plan) {
            refuse!(WrongState, "no plan of {item} waits for approval; see `robot-army why {id}`");
        }
        ctx.log.event(Record::new("build.plan_approved").item(id))?;
        ctx.store.add_words(Words::new(id, WordsKind::Approval, String::new()))?;
        ctx.store.change_item(id, DialogueChange::PlanApproved)
    })
}

/// As `tell`, inside the transaction that gives a stopped item its slot.
pub(super) fn tell_on_resuming(ctx: &Ctx, id: ItemId, message: &str) -> Result<Item> {
    leave_message(ctx, id, message)?;
    ctx.store.change_item(id, DialogueChange::Woken)
}

/// Keeps the message for the item's next prompt, and does not move the item.
fn leave_message(ctx: &Ctx, id: ItemId, message: &str) -> Result<Item> {
    let item = ctx.store.item(id)?;
    if item.state.is_finished() {
        refuse!(WrongState, "{item} is {}, so no agent would get the message", item.state);
    }
    if !item.build.children.is_empty() {
        let parts = item.build.children.join(", ");
        refuse!(WrongState, "{item} is split into {parts}, and has no agent of its own");
    }
    let text = ctx.log.scrub(text::clean(message).trim());
    let detail = json!({"is_answer": item.question().is_some()});
    ctx.log.event(Record::new("build.message").item(id).with(detail))?;
    ctx.store.add_words(Words::new(id, WordsKind::Message, text.clone()))?;
    ctx.store.change_item(id, DialogueChange::Told(text))
}

/// Queues a stopped item that has a message to act on.
pub(super) fn wake(ctx: &Ctx, stopped: &Item) -> Result<Item> {
    let item = ctx.store.change_item(stopped.id, DialogueChange::Woken)?;
    if item.awaits_fix() {
        return Ok(item);
    }
    let reason = "it has a message from its user";
    Ok(lifecycle::advance(ctx, &item, State::Ready, reason)?.unwrap_or(item))
}
