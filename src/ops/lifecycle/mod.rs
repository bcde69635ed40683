//! Moving an item to another state, with all that follows from that: the notification, the comment,
//! and the outcome of its cycle. They are committed together, so none is lost or doubled.

pub mod comments;
pub mod history;
mod notices;
mod speech;

use anyhow::Result;
use serde_json::json;

pub use self::notices::{
    fit_to_send, is_notified, notify, notify_about, notify_of_question, notify_on,
};
pub use self::speech::speak;
use super::Ctx;
use crate::audit::Record;
use crate::model::follow::Holdup;
use crate::model::id::ItemId;
use crate::model::item::change::PullChange;
use crate::model::item::{Item, State};
use crate::model::message::NoticeKind;
use crate::model::text;

/// Gives the item as it is then, or `None` if it has left the state that it was seen in.
pub fn advance(ctx: &Ctx, seen: &Item, to: State, reason: &str) -> Result<Option<Item>> {
    ctx.store.write(|| {
        let Some(item) = ctx.store.move_item(seen, to, reason)? else { return Ok(None) };
        if to != State::Dispatching {
            ctx.about(&item).tell(format!("{item} is {to}: {reason}"));
        }
        if to.is_finished() {
            history::settle_outcome(ctx, &item)?;
        }
        // A start that comes to nothing puts a failed item back, which is no new failure.
        let is_put_back = seen.state == State::Dispatching && seen.previous_state == to;
        if to == State::Failed && !is_put_back {
            comments::post_failure(ctx, &item)?;
        }
        let is_old_news = to == State::Active && ctx.store.is_probing_again(&item)?;
        if let Some(kind) = notice_of_move(&item).filter(|_| !is_old_news) {
            notify_about(ctx, &item, kind, reason)?;
        }
        Ok(Some(item))
    })
}

/// What the user is told of the move that the item has just made.
fn notice_of_move(item: &Item) -> Option<NoticeKind> {
    match (item.previous_state, item.state) {
        (_, State::Active) => Some(NoticeKind::Dispatch),
        // They were told when its pull request was opened.
        (State::Active, State::AwaitingReview) if item.follow_up.has_gone_back() => None,
        (State::Active, State::AwaitingReview | State::Done) => Some(NoticeKind::Completion),
        (_, State::Failed) => Some(NoticeKind::Failure),
        _ => None,
    }
}

/// Where an item waits for its next session. One whose pull request has feedback never goes back
/// into the queue: it waits beside that pull request.
pub fn waiting_state(item: &Item) -> State {
    if item.follow_up.pending.is_some() { State::AwaitingReview } else { State::Ready }
}

/// Stops following up on the item's pull request. The user is told once.
pub fn leave_to_user(ctx: &Ctx, item: &Item, why: &str) -> Result<()> {
    ctx.store.write(|| {
        if ctx.store.item(item.id)?.follow_up.stuck.is_some() {
            return Ok(());
        }
        ctx.store.change_item(item.id, PullChange::LeftToUser(ctx.log.scrub(why)))?;
        ctx.log
            .event(Record::new("follow_up.gave_up").item(item.id).with(json!({"reason": why})))?;
        ctx.tell(format!("{item} needs you: {why}"));
        let detail = format!("Its pull request needs you: {why}");
        notify_about(ctx, item, NoticeKind::NeedsInput, &detail)
    })
}

/// Keeps what the forge refuses or holds up on the item. The log tells of each change.
pub fn note_holdup(ctx: &Ctx, id: ItemId, holdup: Option<Holdup>) -> Result<()> {
    let plain = |words: &str| text::one_line(&ctx.log.scrub(words));
    let holdup = holdup.map(|holdup| Holdup { words: plain(&holdup.words), ..holdup });
    if ctx.store.item(id)?.follow_up.holdup == holdup {
        return Ok(());
    }
    ctx.store.write(|| {
        let detail = json!({"reason": holdup.as_ref().map(|holdup| &holdup.words)});
        ctx.log.event(Record::new("follow_up.held_up").item(id).with(detail))?;
        ctx.store.change_item(id, PullChange::HeldUp(holdup))?;
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finished_work_is_announced_once_however_often_it_is_fixed() {
        let mut item =
            Item { previous_state: State::Active, state: State::AwaitingReview, ..Item::default() };
        assert_eq!(notice_of_move(&item), Some(NoticeKind::Completion));
        item.follow_up.rounds = 1;
        assert_eq!(notice_of_move(&item), None);
        item.state = State::Failed;
        assert_eq!(notice_of_move(&item), Some(NoticeKind::Failure));
    }
}
