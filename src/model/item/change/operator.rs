//! What the operator's verbs do to an item.

use super::ItemChange;
use crate::model::backoff::Backoff;
use crate::model::build::{Build, Mode};
use crate::model::follow::FollowUp;
use crate::model::item::{Item, Preparation, PullState, Source, StartDelay};
use crate::model::time::Time;

pub enum OperatorChange {
    Held(bool),
    Kept(bool),
    /// It goes on in this mode, with the work that it has.
    ModeChosen(Mode),
    /// It has its strikes back.
    Pardoned,
    /// It is queued again, with nothing counted against it.
    Requeued,
    /// It has been taken from the machine that had claimed it.
    TakenOver,
    /// Its checkout has been discarded, and it begins afresh.
    Reset,
    /// It was done, and goes on in the checkout that it had.
    Reopened,
}

impl ItemChange for OperatorChange {
    fn apply(self, item: &mut Item, _: Time) {
        match self {
            OperatorChange::Held(held) => item.held = held,
            OperatorChange::Kept(kept) => item.kept = kept,
            OperatorChange::ModeChosen(mode) => {
                item.build.choices.mode = Some(mode);
                if mode == Mode::Interactive {
                    // The person may change anything, so what had passed counts no longer.
                    item.build.attempt = None;
                } else {
                    item.build.strikes = 0;
                }
            }
            OperatorChange::Pardoned => item.build.strikes = 0,
            OperatorChange::Requeued => {
                request_start(item);
                item.build.strikes = 0;
                item.build.outside_failures = 0;
                item.build.kills = 0;
                item.killed_preparations = 0;
                item.merge_backoff = Backoff::default();
            }
            OperatorChange::TakenOver => request_start(item),
            OperatorChange::Reset => reset(item),
            OperatorChange::Reopened => reopen(item),
        }
    }
}

fn request_start(item: &mut Item) {
    item.is_requested = true;
    item.setback = None;
    item.start_delay = StartDelay::None;
}

fn reopen(item: &mut Item) {
    if !item.should_have_worktree()
        && let Some(checkout) = &mut item.checkout
    {
        checkout.preparation = Preparation::Unfinished;
    }
    item.cleanup = None;
    item.follow_up.pending = None;
}

fn reset(item: &mut Item) {
    item.checkout = None;
    item.cleanup = None;
    // The comments are still there, and none may be obeyed twice.
    item.follow_up =
        FollowUp { handled: std::mem::take(&mut item.follow_up.handled), ..FollowUp::default() };
    item.build = Build {
        // The remote's branch is still there, and is ours to overwrite.
        pushed: item.build.pushed.take(),
        splits: item.build.splits,
        part_of: item.build.part_of,
        heals_base: item.build.heals_base,
        is_unattended: item.source == Source::Made && !item.build.is_added_by_user,
        is_added_by_user: item.build.is_added_by_user,
        choices: item.build.choices.clone(),
        ..Build::default()
    };
    // The next checkout has the same branch name, but not the pull requests that have ended.
    for pull in &mut item.pull_requests {
        if pull.state != PullState::Open {
            pull.ours = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::item::Pull;

    #[test]
    fn a_reset_forgets_a_merge_but_not_what_is_still_on_the_remote() {
        let pull = |state| Pull { state, ours: true, ..Pull::default() };
        let pull_requests = vec![pull(PullState::Merged), pull(PullState::Open)];
        let mut item = Item { pull_requests, ..Item::default() };
        item.build.pushed = Some("abc".into());
        item.build.strikes = 2;
        item.build.heals_base = true;

        let item = item.after(OperatorChange::Reset);
        assert!(!item.has_merged());
        assert!(item.own_pull(PullState::Open).is_some());
        assert_eq!(
            item.build,
            Build { pushed: Some("abc".into()), heals_base: true, ..Build::default() }
        );
    }
}
