//! Queueing a done item whose task is open again. Only a person's act leads here: `retry`, or a new
//! label.

use anyhow::Result;

use super::workspace::removal::{self, Force};
use super::{Ctx, claims, lifecycle};
use crate::model::item::change::OperatorChange;
use crate::model::item::{CleanupState, Item, PullState, State};

/// The caller holds the item's lock. With a pull request still open it goes on in its checkout.
/// Otherwise it starts afresh, since commits that have merged would make it done at once.
pub fn reopen(ctx: &Ctx, item: &Item, reason: &str) -> Result<()> {
    if ctx.store.open_session_of(item.id)?.is_some() {
        refuse!(
            LiveSession,
            "{item} still has a live session; run `robot-army cancel {}` first",
            item.id
        );
    }
    claims::forget_done(ctx, item)?;
    let starts_afresh = item.own_pull(PullState::Open).is_none();
    if let Some(checkout) = &item.checkout
        && starts_afresh
        && item.cleanup_state() != Some(CleanupState::Done)
    {
        removal::discard(ctx, item, checkout, Force::Work)?;
    }
    ctx.store.write(|| {
        if lifecycle::advance(ctx, item, State::Ready, reason)?.is_none() {
            refuse!(WrongState, "{item} changed meanwhile; see `robot-army why {}`", item.id);
        }
        let change = if starts_afresh { OperatorChange::Reset } else { OperatorChange::Reopened };
        ctx.store.change_item(item.id, change)?;
        ctx.store.change_item(item.id, OperatorChange::Requeued)?;
        Ok(())
    })
}
