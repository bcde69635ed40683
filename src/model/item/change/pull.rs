//! What happens to an item's pull requests, and to the feedback on them.

use super::ItemChange;
use crate::model::build::ComplaintKind;
use crate::model::follow::{Checks, Feedback, Holdup, TestsAtHead};
use crate::model::item::{Item, Pull, PullState};
use crate::model::time::Time;

pub enum PullChange<'a> {
    /// These are all of its pull requests now.
    Listed(Vec<Pull>),
    Opened(Pull),
    /// Its open pull request is at this head. Feedback about another head is out of date.
    HeadSeen(&'a str),
    ChecksSeen(Option<Checks>),
    TestsRead(TestsAtHead),
    /// The warning with this digest, or none, is on its way to the top of its pull request.
    Warned(Option<String>),
    /// Feedback waits for the agent, and the events that it answers are not acted on again.
    FeedbackQueued {
        events: Vec<String>,
        feedback: Feedback,
    },
    /// The feedback has been typed into its live session.
    FeedbackTyped,
    /// Nothing more is tried, for this reason.
    LeftToUser(String),
    /// This event needs nothing more.
    Handled(String),
    /// Its comments have been read, as they stood at this activity.
    ActivityRead(String),
    /// These words wait for its agent.
    CommentKept(String),
    /// This many of the oldest of those wait no longer.
    CommentsPassedOn(usize),
    /// What the forge refuses or holds up now.
    HeldUp(Option<Holdup>),
    MergeTried,
    Merged {
        number: u64,
    },
    /// Its pull request was closed without being merged, as this sentence says.
    ClosedUnmerged(String),
}

impl ItemChange for PullChange<'_> {
    fn apply(self, item: &mut Item, now: Time) {
        let follow_up = &mut item.follow_up;
        match self {
            PullChange::Listed(pulls) => item.pull_requests = pulls,
            PullChange::Opened(pull) => {
                item.pull_requests.retain(|known| known.number != pull.number);
                item.pull_requests.push(pull);
                follow_up.holdup = None;
            }
            PullChange::HeadSeen(head) => {
                let outdated = follow_up.pending.take_if(|feedback| feedback.is_outdated_by(head));
                if outdated.is_some_and(|it| it.complaint.kind != ComplaintKind::Conflict) {
                    follow_up.rounds = follow_up.rounds.saturating_sub(1);
                }
            }
            PullChange::ChecksSeen(checks) => follow_up.checks = checks,
            PullChange::Warned(digest) => follow_up.warning = digest,
            PullChange::TestsRead(tests) => follow_up.tests = Some(tests),
            PullChange::FeedbackQueued { events, feedback } => {
                follow_up.mark_handled(events);
                if feedback.complaint.kind == ComplaintKind::Conflict {
                    follow_up.count_rebase(now);
                } else {
                    follow_up.rounds += 1;
                }
                follow_up.pending = Some(feedback);
                follow_up.stuck = None;
            }
            PullChange::FeedbackTyped => follow_up.pending = None,
            PullChange::LeftToUser(reason) => follow_up.stuck = Some(reason),
            PullChange::Handled(event) if follow_up.is_new(&event) => {
                follow_up.mark_handled([event]);
            }
            PullChange::Handled(_) => {}
            PullChange::ActivityRead(activity) => follow_up.activity_read = Some(activity),
            PullChange::CommentKept(words) => follow_up.comments.push(words),
            PullChange::CommentsPassedOn(count) => {
                follow_up.comments.drain(..count.min(follow_up.comments.len()));
            }
            PullChange::HeldUp(holdup) => follow_up.holdup = holdup,
            PullChange::MergeTried => item.merge_backoff = item.merge_backoff.after_failure(now),
            PullChange::Merged { number } => {
                for pull in item.pull_requests.iter_mut().filter(|pull| pull.number == number) {
                    pull.state = PullState::Merged;
                }
                follow_up.holdup = None;
            }
            PullChange::ClosedUnmerged(reason) => {
                item.reason = Some(reason);
                follow_up.pending = None;
                follow_up.stuck = None;
                follow_up.holdup = None;
                item.build.attempt = None;
                item.build.dialogue.question = None;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::build::Complaint;

    fn queued(kind: ComplaintKind) -> Item {
        let complaint = Complaint::new(kind, "it needs more");
        let feedback = Feedback { complaint, head: Some("old".into()), is_rebase: false };
        Item::default().after(PullChange::FeedbackQueued { events: vec!["e".into()], feedback })
    }

    #[test]
    fn a_conflict_counts_as_a_rebase_and_anything_else_as_a_round() {
        let counts = |item: Item| (item.follow_up.rounds, item.follow_up.rebases.len());
        assert_eq!(counts(queued(ComplaintKind::Checks)), (1, 0));
        assert_eq!(counts(queued(ComplaintKind::Conflict)), (0, 1));
    }

    #[test]
    fn a_newer_head_drops_the_feedback_and_returns_its_round() {
        let item = queued(ComplaintKind::Checks).after(PullChange::HeadSeen("old"));
        assert!(item.follow_up.pending.is_some());
        let follow_up = item.after(PullChange::HeadSeen("new")).follow_up;
        assert_eq!(follow_up.pending, None);
        assert_eq!(follow_up.rounds, 0);
        assert!(!follow_up.is_new("e"));
    }
}
