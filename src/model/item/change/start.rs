//! What happens to an item on its way from the queue to a running session.

use super::ItemChange;
use crate::model::backoff::Backoff;
use crate::model::build::Mode;
use crate::model::hold::{Hold, HoldReason};
use crate::model::item::{Claim, Item, Start, StartDelay};
use crate::model::time::Time;

pub enum StartChange {
    /// A poll has queued it, and has more to read before it may start.
    AdmissionBegan,
    AdmissionEnded,
    /// The dispatcher cannot find a program that its session needs.
    ProgramMissing(String),
    ProgramFound,
    /// Another machine holds it, and this says which.
    ClaimedElsewhere(String),
    ReleasedElsewhere,
    /// This machine has claimed it on the remote, or has renewed that claim.
    ClaimPushed(Claim),
    ClaimEnded,
    /// It has been given a slot. `builder` is the agent that the slot is counted against.
    SlotTaken {
        how: Start,
        mode: Mode,
        builder: Option<String>,
    },
    /// The start came to nothing, and is tried again later.
    SetBack(HoldReason),
    PreparationKilled,
    SessionAdded {
        attempt: u32,
    },
    /// Its agent is running.
    SessionConfirmed(Mode),
}

impl ItemChange for StartChange {
    fn apply(self, item: &mut Item, now: Time) {
        match self {
            StartChange::AdmissionBegan => {
                item.setback = None;
                item.start_delay = StartDelay::Admission { since: now };
            }
            StartChange::AdmissionEnded => item.start_delay = StartDelay::None,
            StartChange::ProgramMissing(reason) => {
                item.setback = Some(Hold::NoAgent.because(reason));
            }
            StartChange::ProgramFound => item.setback = None,
            StartChange::ClaimedElsewhere(reason) => {
                item.setback = Some(Hold::ClaimedElsewhere.because(reason));
                item.start_delay = StartDelay::None;
            }
            StartChange::ReleasedElsewhere => {
                item.setback = None;
                item.start_delay = StartDelay::None;
            }
            StartChange::ClaimPushed(claim) => item.claim = Some(claim),
            StartChange::ClaimEnded => item.claim = None,
            StartChange::SlotTaken { how, mode, builder } => {
                item.setback = None;
                item.build.is_unattended = mode == Mode::Unattended;
                item.build.builder = builder;
                item.build.blocked = None;
                item.build.dialogue.question = None;
                item.build.dialogue.has_reported = false;
                clear_for(item, how);
            }
            StartChange::SetBack(setback) => {
                item.setback = Some(setback);
                item.start_delay = item.start_delay.after_failure(now);
            }
            StartChange::PreparationKilled => {
                item.killed_preparations += 1;
                item.start_delay = item.start_delay.after_kill(item.killed_preparations, now);
            }
            StartChange::SessionAdded { attempt } => item.attempts = attempt,
            StartChange::SessionConfirmed(mode) => {
                item.start_delay = StartDelay::None;
                item.merge_backoff = Backoff::default();
                item.killed_preparations = 0;
                item.is_requested = false;
                // An interactive agent has had the feedback in its prompt. A pipeline reads it here.
                if mode == Mode::Interactive {
                    item.follow_up.pending = None;
                }
            }
        }
    }
}

/// Forgets what this kind of start sets aside.
fn clear_for(item: &mut Item, how: Start) {
    if how == Start::Queued {
        return;
    }
    item.is_requested = true;
    // Whoever asks to go on in that worktree wants what is in it.
    item.build.failed_tip = None;
    if matches!(how, Start::Resume { .. } | Start::Restart { .. }) {
        item.follow_up.rounds = 0;
        item.follow_up.stuck = None;
    }
    if matches!(how, Start::Restart { .. }) {
        item.build.attempt = None;
        item.follow_up.pending = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::build::Attempt;
    use crate::model::item::State;

    #[test]
    fn only_a_poll_makes_an_item_one_that_is_being_admitted() {
        let ready = Item { state: State::Ready, ..Item::default() };
        let admitted = ready.clone().after(StartChange::AdmissionBegan);
        assert!(admitted.is_being_admitted());
        assert!(!admitted.after(StartChange::AdmissionEnded).is_being_admitted());

        let failed = ready.after(StartChange::SetBack(Hold::Unreachable.because("down")));
        assert!(!failed.after(StartChange::ProgramFound).is_being_admitted());
    }

    #[test]
    fn each_kind_of_start_keeps_what_it_should() {
        let mut item = Item::default();
        item.build.attempt = Some(Attempt::default());
        item.build.failed_tip = Some("abc".into());
        item.follow_up.rounds = 2;
        let kept = |how| {
            let taken = StartChange::SlotTaken { how, mode: Mode::Unattended, builder: None };
            let item = item.clone().after(taken);
            (item.build.failed_tip.is_some(), item.follow_up.rounds, item.build.attempt.is_some())
        };
        assert_eq!(kept(Start::Queued), (true, 2, true));
        assert_eq!(kept(Start::Fix), (false, 2, true));
        assert_eq!(kept(Start::Resume { force: false }), (false, 0, true));
        assert_eq!(kept(Start::Restart { force: false }), (false, 0, false));
    }
}
