//! What happens to an item while it is built, gated and delivered.

use super::ItemChange;
use crate::model::backoff::Backoff;
use crate::model::build::evidence::Evidence;
use crate::model::build::{
    Attempt, Blocked, CommitRange, Complaint, Obstacle, Phase, Proof, RunMembership,
};
use crate::model::item::{Item, StartDelay};
use crate::model::time::Time;

pub enum BuildChange {
    JoinedRun(RunMembership),
    EnteredPhase(Phase),
    /// A killed pipeline goes on from here.
    AttemptSaved(Box<Attempt>),
    /// A killed landing goes on from here.
    ProofSaved(Proof),
    /// The same for the verb `land`.
    LandingByHand(Proof),
    /// The verb has delivered its work, which ends whatever attempt there was.
    LandedByHand,
    /// The verb has put the work back as it was.
    LandingGivenUp,
    /// A phase has run to its end, so earlier kills and outside failures no longer count.
    PhaseFinished,
    BuilderChanged(String),
    /// Its work has been judged, with this result.
    Judged(Box<Evidence>),
    /// The remote's branch holds this commit, which we may overwrite, or is gone.
    RemoteBranchAt(Option<String>),
    /// These commits passed the gates, and are being delivered.
    Delivering(CommitRange),
    /// The attempt is over. If it failed, this is its tip, which has been saved to a rescue.
    AttemptEnded {
        failed_tip: Option<String>,
    },
    /// The session is over, and the next goes on with the attempt in a new cycle.
    AttemptCarriedOver,
    /// It is too big. It is merged once the items with these refs are done.
    Split {
        children: Vec<String>,
    },
    /// Its work has been delivered.
    Succeeded,
    /// The attempt failed, and that was the item's own fault.
    Struck(Complaint),
    /// The session failed, perhaps through no fault of the item's, so the next is delayed.
    FailedFromOutside,
    /// A trouble was to blame for its failures, and is over.
    TroubleLifted,
    /// Its work is finished, and cannot land until the user acts.
    Blocked(Obstacle, String),
    StillCannotSign,
    Unblocked,
    /// Its pipeline was killed.
    Killed,
    /// It is not started again by itself after a kill, so its cycle is over.
    StoppedAfterKill,
}

impl ItemChange for BuildChange {
    fn apply(self, item: &mut Item, now: Time) {
        let build = &mut item.build;
        match self {
            BuildChange::JoinedRun(membership) => build.run = Some(membership),
            BuildChange::EnteredPhase(phase) => {
                build.phase = phase;
                build.phase_since = now;
            }
            BuildChange::AttemptSaved(attempt) => build.attempt = Some(*attempt),
            BuildChange::ProofSaved(proof) => {
                build.attempt.get_or_insert_with(only_landing).proof = proof
            }
            BuildChange::LandingByHand(proof) => build.landing = Some(proof),
            BuildChange::LandedByHand => {
                build.landing = None;
                build.landed_by_hand_at = Some(now);
                build.attempt = None;
                build.failed_tip = None;
                build.previous_failure = None;
                build.blocked = None;
            }
            BuildChange::LandingGivenUp => build.landing = None,
            BuildChange::PhaseFinished => {
                build.kills = 0;
                build.outside_failures = 0;
            }
            BuildChange::BuilderChanged(name) => build.builder = Some(name),
            BuildChange::Judged(evidence) => build.evidence = Some(evidence),
            BuildChange::RemoteBranchAt(commit) => build.pushed = commit,
            BuildChange::Delivering(range) => build.delivered = Some(range),
            BuildChange::AttemptEnded { failed_tip } => {
                let attempt = build.attempt.take();
                if attempt.is_some_and(|attempt| attempt.feedback.is_some()) {
                    item.follow_up.pending = None;
                }
                build.failed_tip = failed_tip;
            }
            BuildChange::AttemptCarriedOver => {
                // A fix of an open pull request belongs to the cycle that opened it.
                if let Some(attempt) = &mut build.attempt
                    && attempt.feedback.is_none()
                {
                    attempt.cycle_id = None;
                }
            }
            BuildChange::Split { children } => {
                build.attempt = Some(only_landing());
                build.children = children;
            }
            BuildChange::Succeeded => {
                build.outside_failures = 0;
                build.previous_failure = None;
            }
            BuildChange::Struck(complaint) => {
                build.strikes += 1;
                build.outside_failures = 0;
                build.previous_failure = Some(complaint);
            }
            BuildChange::FailedFromOutside => {
                build.outside_failures += 1;
                let failures = u32::try_from(build.outside_failures).unwrap_or(u32::MAX);
                item.start_delay = StartDelay::AfterFailure(Backoff::after_failures(failures, now));
            }
            BuildChange::TroubleLifted => {
                build.outside_failures = 0;
                item.start_delay = StartDelay::None;
            }
            BuildChange::Blocked(obstacle, reason) => {
                build.blocked = Some(Blocked { obstacle, reason })
            }
            BuildChange::StillCannotSign => {
                if let Some(Blocked { obstacle: Obstacle::Signing(backoff), .. }) =
                    &mut build.blocked
                {
                    *backoff = backoff.after_failure(now);
                }
            }
            BuildChange::Unblocked => build.blocked = None,
            BuildChange::Killed => {
                build.kills += 1;
                item.start_delay = item.start_delay.after_kill(build.kills, now);
            }
            BuildChange::StoppedAfterKill => {
                build.kills = 0;
                if let Some(attempt) = &mut build.attempt {
                    attempt.cycle_id = None;
                }
            }
        }
    }
}

/// An attempt that has nothing left to do but land.
fn only_landing() -> Attempt {
    Attempt { phase: Phase::Merging, ..Attempt::default() }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::model::build::ComplaintKind;
    use crate::model::follow::Feedback;

    #[test]
    fn outside_failures_delay_an_item_more_each_time_and_cost_no_strike() {
        let mut item = Item::default();
        for seconds in [1, 2, 4] {
            item = item.after(BuildChange::FailedFromOutside);
            assert_eq!(item.start_delay.length(), Duration::from_secs(seconds));
        }
        assert_eq!(item.build.strikes, 0);
        let item = item.after(BuildChange::Struck(Complaint::new(ComplaintKind::Gate, "red")));
        assert_eq!((item.build.strikes, item.build.outside_failures), (1, 0));
    }

    #[test]
    fn feedback_waits_until_the_attempt_that_answers_it_has_ended() {
        let mut item = Item::default();
        item.follow_up.pending = Some(Feedback::default());
        let fix = Attempt { feedback: Some(Feedback::default()), ..Attempt::default() };
        let item = item.after(BuildChange::AttemptSaved(Box::new(fix)));

        let carried_over = item.clone().after(BuildChange::AttemptCarriedOver);
        assert!(carried_over.follow_up.pending.is_some());
        let ended = item.after(BuildChange::AttemptEnded { failed_tip: None });
        assert_eq!(ended.follow_up.pending, None);
    }
}
