//! What happens to an item's worktree and branch.

use super::ItemChange;
use crate::model::backoff::Backoff;
use crate::model::item::{Checkout, Cleanup, CleanupState, Item, Preparation};
use crate::model::speckit::Step;
use crate::model::time::Time;

pub enum CheckoutChange {
    /// This is its checkout now, as far as it has been prepared.
    Recorded(Checkout),
    /// Its worktree and branch are gone, and the next start makes new ones.
    Discarded,
    /// Its worktree is gone. Its branch may still be there.
    WorktreeRemoved,
    /// A rescue has been made its checkout again.
    Restored(Checkout),
    /// Its branch, as this text identifies it and the base, is not on the base.
    Compared(String),
    /// Its agent has given its branch this name.
    BranchRenamed(String),
    /// Its commits are on the base.
    Landed,
    /// These entries are on the stash, and its agent is about to work.
    StashesSeen(Vec<String>),
    /// Its agent has stopped, and every entry that was seen is still reachable.
    StashesChecked,
    /// The furthest Spec Kit step in its worktree, and that step's feature.
    SpecKitReached(Step, String),
    /// A cleanup was tried. One that kept something is tried again after a back-off.
    CleanupTried(CleanupState, String),
    /// The operator removed the worktree of a finished item.
    CleanedByOperator(CleanupState, String),
}

impl ItemChange for CheckoutChange {
    fn apply(self, item: &mut Item, now: Time) {
        let backoff = item.cleanup.as_ref().map_or_else(Backoff::default, Cleanup::backoff);
        match (self, &mut item.checkout) {
            (CheckoutChange::Recorded(checkout), _) => {
                item.checkout = Some(checkout);
                item.cleanup = None;
            }
            (CheckoutChange::Discarded, _) => {
                item.checkout = None;
                item.build.failed_tip = None;
                item.build.blocked = None;
            }
            (CheckoutChange::Restored(checkout), _) => {
                item.checkout = Some(checkout);
                item.cleanup = item.state.is_finished().then_some(Cleanup::Restored);
            }
            (CheckoutChange::CleanupTried(state, reason), _) => {
                item.cleanup = Some(Cleanup::new(state, reason, backoff.after_failure(now)));
            }
            (CheckoutChange::CleanedByOperator(state, reason), _) => {
                item.cleanup = Some(Cleanup::new(state, reason, backoff));
            }
            (CheckoutChange::WorktreeRemoved, Some(checkout)) => {
                checkout.preparation = Preparation::Unfinished;
            }
            (CheckoutChange::Compared(pair), Some(checkout)) => checkout.compared = Some(pair),
            (CheckoutChange::BranchRenamed(name), Some(checkout)) => checkout.branch = name,
            (CheckoutChange::Landed, Some(checkout)) => checkout.landed = true,
            (CheckoutChange::StashesSeen(stack), Some(checkout)) => {
                checkout.stashes.extend(stack);
                checkout.stashes.sort();
                checkout.stashes.dedup();
            }
            (CheckoutChange::StashesChecked, Some(checkout)) => checkout.stashes.clear(),
            (CheckoutChange::SpecKitReached(step, feature), Some(checkout)) => {
                if let Some(progress) = &mut checkout.speckit {
                    progress.reached = Some((step, feature));
                }
            }
            // The checkout was discarded meanwhile, and what was learnt of it went with it.
            (_, None) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::item::StartDelay;

    #[test]
    fn a_cleanup_that_keeps_something_backs_off_and_delays_nothing_else() {
        let tried = || CheckoutChange::CleanupTried(CleanupState::Retained, "dirty".into());
        let item = Item::default().after(tried()).after(tried());
        let cleanup = item.cleanup.unwrap();
        assert!(!cleanup.is_due(Time(2999)));
        assert!(cleanup.is_due(Time(3000)));
        assert_eq!(item.start_delay, StartDelay::None);
    }
}
