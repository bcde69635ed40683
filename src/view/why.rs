//! Why an item is not running, and the command that changes that. Every state and every hold has
//! an answer here, and each command can be pasted into a shell as it is.

use serde::Serialize;

use super::item::{ItemView, Reopened};
use crate::model::follow::Checks;
use crate::model::hold::Hold;
use crate::model::id::ItemId;
use crate::model::item::State;
use crate::model::text;
use crate::schedule::agents::tells_of_a_cap;
use crate::schedule::verbs::Verb;

#[derive(Serialize)]
pub struct Why {
    pub id: ItemId,
    pub state: State,
    pub hold: Option<Hold>,
    pub sentence: String,
    pub command: Option<String>,
}

/// The verb, with its arguments, that lifts a hold or shows more about it.
fn verb_for_hold(hold: Hold, item: &ItemView) -> String {
    let id = item.id;
    let repo = text::command_line(&[&item.repo_key]);
    match hold {
        Hold::Paused => "unpause".into(),
        Hold::Held => format!("unhold {id}"),
        Hold::RepoHeld => format!("unhold {repo}"),
        Hold::NotLabelled => format!("abandon {id}"),
        Hold::GlobalCap | Hold::RepoCap => "capacity".into(),
        Hold::NoAgent if item.reason.as_deref().is_some_and(tells_of_a_cap) => "capacity".into(),
        Hold::WaitForMerge | Hold::BlockedBy | Hold::BaseRed | Hold::Overlaps => {
            format!("status --repo {repo}")
        }
        Hold::ReviewCap => "status --state awaiting_review".into(),
        Hold::OffColumn => "poll --all".into(),
        Hold::Unreachable | Hold::NoAgent | Hold::Trouble => "doctor".into(),
        // It sees that the way is clear.
        Hold::DeliveryBlocked => "reconcile".into(),
        // It gives the whole question, and the ways to answer.
        Hold::NeedsAnswer => format!("show {id}"),
        Hold::Budget => "report cost".into(),
        // The reason names `retry --force` once the claim is stale.
        Hold::ClaimedElsewhere => "status --fleet".into(),
    }
}

impl ItemView {
    pub fn why(&self) -> Why {
        Why {
            id: self.id,
            state: self.state,
            hold: self.hold,
            sentence: format!("{} {}.", self.name(), self.situation().trim_end_matches('.')),
            command: self.next_verb().map(|verb| format!("robot-army {verb}")),
        }
    }

    /// The rest of a sentence that begins with the item's name.
    pub fn situation(&self) -> String {
        let reason = text::one_line(self.reason.as_deref().unwrap_or("no reason was recorded"));
        if self.reason_is_question() {
            return format!("is waiting for you: {reason}");
        }
        if let Some(hold) = self.hold {
            return format!("is waiting ({hold}): {reason}");
        }
        if let Some(place) = self.place_in_merge_queue() {
            return format!("has {place}");
        }
        match self.state {
            State::Ready => "starts at the next dispatch".into(),
            State::Discovered => format!("is not eligible: {reason}"),
            State::Dispatching => "is being prepared".into(),
            State::Active if self.asks_permission() => {
                "is running, and waiting for you to approve or deny a request".into()
            }
            State::Active if self.is_waiting() => "is running, and waiting for you".into(),
            State::Active if self.has_news => format!("is running, and {reason}"),
            State::Active => "is running".into(),
            State::AwaitingReview if self.has_news => format!("is awaiting review, and {reason}"),
            State::AwaitingReview if self.has_report => format!("is awaiting review, and {reason}"),
            State::AwaitingReview => format!("needs you to review its work: {reason}"),
            State::Interrupted => format!("was interrupted: {reason}"),
            State::Failed => format!("has failed: {reason}"),
            State::Done => self.done_situation(&reason),
            State::Abandoned => "was abandoned".into(),
        }
    }

    fn done_situation(&self, reason: &str) -> String {
        let news = match self.reopened {
            None => return format!("is done: {reason}"),
            Some(Reopened::LabelledAnew) => {
                "its issue was labelled anew, so it is queued once its last session has ended"
            }
            Some(Reopened::Merely) if self.source.is_issue() => {
                "its issue is open now; if it was reopened for more work, retry it, or take the \
                 label off and add it again"
            }
            Some(Reopened::Merely) => "its row says Todo now; if there is more to do, retry it",
        };
        format!("was done, but {news}")
    }

    /// The verb to run next, with its arguments. `None` if there is nothing for a person to do.
    fn next_verb(&self) -> Option<String> {
        if let Some(hold) = self.hold {
            return Some(verb_for_hold(hold, self));
        }
        let id = self.id;
        match self.state {
            State::Ready => Some("run".into()),
            State::Discovered => Some("poll --all".into()),
            State::Dispatching => Some(format!("log --item {id}")),
            // It has the request, which is to be read before it is answered.
            State::Active if self.verbs.contains(&Verb::Deny) => Some(format!("show {id}")),
            State::Active if self.is_waiting() => Some(format!("attach {id}")),
            State::Done if self.reopened.is_some() && self.live => Some(format!("cancel {id}")),
            State::Done if self.reopened.is_some() => Some(format!("retry {id}")),
            State::Active | State::Done => None,
            State::AwaitingReview if self.has_report => Some(format!("show {id}")),
            // The way is cleared on the forge, and this sees that.
            State::AwaitingReview if self.holdup.is_some() && self.holdup == self.reason => {
                Some("reconcile".into())
            }
            State::AwaitingReview if self.checks == Some(Checks::Passed) && !self.has_news => {
                Some(format!("land {id}"))
            }
            State::AwaitingReview if self.has_work() && !self.has_news => {
                Some(format!("diff {id}"))
            }
            State::AwaitingReview | State::Interrupted => Some(format!("resume {id}")),
            State::Failed => Some(format!("retry {id}")),
            State::Abandoned => Some(format!("reset {id}")),
        }
    }
}
