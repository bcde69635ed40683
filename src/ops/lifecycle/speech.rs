//! Putting an unattended agent's question, plan or report before the user.

use anyhow::Result;
use serde_json::json;

use super::{comments, notify_about, notify_of_question};
use crate::audit::Record;
use crate::model::build::words::Speech;
use crate::model::item::Item;
use crate::model::item::change::DialogueChange;
use crate::model::message::NoticeKind;
use crate::model::text;
use crate::ops::Ctx;

/// Call it inside the transaction that ends the item's session. Gives the reason for its move.
pub fn speak(ctx: &Ctx, item: &Item, speech: &Speech) -> Result<String> {
    match speech {
        Speech::Question(question) => {
            let record = Record::new("build.question").item(item.id);
            ctx.log.event(record.with(json!({"kind": question.kind})))?;
            ctx.store.change_item(item.id, DialogueChange::Asked(question.clone()))?;
            notify_of_question(ctx, item, question)?;
            comments::post_question(ctx, item, question)?;
            Ok(question.as_reason())
        }
        Speech::Report(report) => {
            ctx.log.event(Record::new("build.report").item(item.id))?;
            ctx.store.change_item(item.id, DialogueChange::Reported)?;
            comments::post_report(ctx, item, report)?;
            let reason = format!("it reports: {}", text::gist(report));
            // Any other report is announced by its item's move.
            if item.follow_up.has_gone_back() {
                notify_about(ctx, item, NoticeKind::Completion, &reason)?;
            }
            Ok(reason)
        }
    }
}
