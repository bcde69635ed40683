//! Why an item is not running, and the command that changes that.

use serde::Serialize;

use super::item::ItemView;
use crate::model::item::{ItemId, State};
use crate::model::queue::Hold;
use crate::model::text;

#[derive(Serialize)]
pub struct Why {
    pub id: ItemId,
    pub state: State,
    pub hold: Option<Hold>,
    pub sentence: String,
    pub command: Option<String>,
}

fn freeing(hold: Hold, item: &ItemView) -> String {
    let id = item.id;
    let repo = text::command_line(&[&item.repo_key]);
    match hold {
        Hold::Paused => "unpause".into(),
        Hold::Held => format!("unhold {id}"),
        Hold::RepoHeld => format!("unhold {repo}"),
        Hold::NotLabelled => format!("abandon {id}"),
        Hold::GlobalCap | Hold::RepoCap => "capacity".into(),
        Hold::WaitForMerge | Hold::BlockedBy | Hold::BaseRed => format!("status --repo {repo}"),
        Hold::ReviewCap => "status --state awaiting_review".into(),
        Hold::OffColumn => "poll --all".into(),
        Hold::Unreachable | Hold::NoAgent => "doctor".into(),
        Hold::Budget => "report cost".into(),
        // The reason names `retry --force` once the claim is stale.
        Hold::ClaimedElsewhere => "status --fleet".into(),
    }
}

impl ItemView {
    pub fn why(&self) -> Why {
        let id = self.id;
        let reason = text::one_line(self.reason.as_deref().unwrap_or("no reason was recorded"));
        let (predicate, command) = match (self.state, self.hold) {
            (_, Some(hold)) => {
                (format!("is waiting ({hold}): {reason}"), Some(freeing(hold, self)))
            }
            (State::Ready, None) => ("starts at the next dispatch".into(), Some("run".into())),
            (State::Discovered, _) => {
                (format!("is not eligible: {reason}"), Some("poll --all".into()))
            }
            (State::Dispatching, _) => {
                ("is being prepared".into(), Some(format!("log --item {id}")))
            }
            (State::Active, _) if self.is_waiting() => {
                ("is running, and waiting for you".into(), Some(format!("attach {id}")))
            }
            (State::Active, _) => ("is running".into(), None),
            (State::AwaitingReview, _) if self.has_news => {
                (format!("is awaiting review, and {reason}"), Some(format!("resume {id}")))
            }
            (State::AwaitingReview, _) => {
                (format!("needs you to review its work: {reason}"), Some(format!("resume {id}")))
            }
            (State::Interrupted, _) => {
                (format!("was interrupted: {reason}"), Some(format!("resume {id}")))
            }
            (State::Failed, _) => (format!("has failed: {reason}"), Some(format!("retry {id}"))),
            (State::Done, _) => (format!("is done: {reason}"), None),
            (State::Abandoned, _) => ("was abandoned".into(), Some(format!("reset {id}"))),
        };
        let sentence = format!("{} {predicate}.", self.name());
        Why {
            id,
            state: self.state,
            hold: self.hold,
            sentence,
            command: command.map(|verb| format!("robot-army {verb}")),
        }
    }
}
