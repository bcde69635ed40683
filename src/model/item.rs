//! A piece of work, and the one table of its legal changes.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::backoff::Backoff;
use super::build::Build;
use super::follow::FollowUp;
use super::level::Level;
use super::queue::Hold;
use super::task::{Dependency, Tags};
use super::time::Time;

pub type ItemId = i64;

names! {
    State {
        Discovered = "discovered",
        Ready = "ready",
        Dispatching = "dispatching",
        Active = "active",
        AwaitingReview = "awaiting_review",
        Interrupted = "interrupted",
        Failed = "failed",
        Done = "done",
        Abandoned = "abandoned",
    }
}

impl State {
    pub fn may_become(self, next: State) -> bool {
        use State::*;
        let legal: &[State] = match self {
            Discovered => &[Ready, Done, Abandoned],
            Ready => &[Dispatching, Discovered, Done, Abandoned],
            // A start that comes to nothing goes back to where it came from.
            Dispatching => &[Active, Failed, Ready, Discovered, Interrupted, AwaitingReview, Done],
            Active => &[AwaitingReview, Interrupted, Failed, Ready, Done],
            AwaitingReview | Interrupted | Failed => &[Dispatching, Ready, Done, Abandoned],
            Done | Abandoned => &[Ready],
        };
        legal.contains(&next)
    }

    pub fn is_finished(self) -> bool {
        matches!(self, State::Done | State::Abandoned)
    }

    /// Not yet started: its source still decides whether it will be.
    pub fn is_unstarted(self) -> bool {
        matches!(self, State::Discovered | State::Ready)
    }

    /// Its last session has ended, and nothing more happens without a person.
    pub fn is_stopped(self) -> bool {
        matches!(self, State::AwaitingReview | State::Interrupted | State::Failed)
    }
}

names! { Source { GitHub = "github", Backlog = "backlog",
/// By a split, a sweep or a red base.
 Made = "made" } }

names! {
    CleanupState {
        Done = "done",
        BranchRetained = "branch_retained",
        Retained = "retained",
        Skipped = "skipped",
    }
}

impl CleanupState {
    pub fn keeps_something(self) -> bool {
        matches!(self, CleanupState::Retained | CleanupState::BranchRetained)
    }
}

names! { PullState { Open = "open", Merged = "merged", Closed = "closed" } }

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub state: PullState,
    pub url: String,
    pub head: String,
    /// From the branch of this checkout, rather than one that merely names the issue.
    pub ours: bool,
}

/// An item's worktree and branch. It is recorded before either is made, so neither is ever a stray.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    pub path: PathBuf,
    pub branch: String,
    pub base_commit: String,
    /// Tells it from an earlier checkout of the same name.
    pub created_ms: i64,
    /// The folder was empty, and git has not finished there, so all that it holds is git's.
    pub is_being_added: bool,
    /// The worktree is whole and every `post_create` step has passed.
    pub prepared: bool,
    /// The branch's tip and the base when they were last compared.
    pub compared: String,
    /// Its commits have been seen on the base.
    pub landed: bool,
    pub speckit: Option<super::speckit::Progress>,
}

/// This machine's claim on an item, as it last pushed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub commit: String,
    pub renewed_at: Time,
}

/// Why the last try at starting an item came to nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldReason {
    pub hold: Hold,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub id: ItemId,
    pub level: Level,
    pub repo_key: String,
    pub source: Source,
    pub reference: String,
    pub title: String,
    pub url: Option<String>,
    pub state: State,
    /// Where it goes back to if a start comes to nothing.
    pub previous_state: State,
    /// Why it is in this state.
    pub reason: Option<String>,
    /// Its source offered it when last asked.
    pub listed: bool,
    /// The digest of a wording that someone else edited. It stays ineligible while it reads so.
    pub tainted_wording: Option<String>,
    pub opened_at: Time,
    /// Its place in its backlog or on its board.
    pub position: Option<i64>,
    pub dependencies: Vec<Dependency>,
    pub tags: Tags,
    /// What is wanted, for an item that has no source to ask.
    pub text: Option<String>,
    pub build: Build,
    pub follow_up: FollowUp,
    pub claim: Option<Claim>,
    /// The column of its board in which it is parked.
    pub parked_in: Option<String>,
    pub held: bool,
    pub kept: bool,
    /// A person asked for it to start, so a branch that is already there is theirs to reuse.
    pub vouched: bool,
    pub setback: Option<HoldReason>,
    /// Delays the next try at starting it, or at cleaning up after it.
    pub backoff: Backoff,
    pub attempts: u32,
    pub killed_preparations: u32,
    pub checkout: Option<Checkout>,
    pub pull_requests: Vec<Pull>,
    pub cleanup_state: Option<CleanupState>,
    pub cleanup_reason: Option<String>,
    pub created_at: Time,
    /// When its state last changed.
    pub changed_at: Time,
}

impl Item {
    pub fn issue_number(&self) -> Option<u64> {
        self.reference.parse().ok().filter(|_| self.source == Source::GitHub)
    }

    /// A poll has just queued it, and is still reading its board and its dependencies.
    pub fn is_being_admitted(&self) -> bool {
        self.state == State::Ready
            && self.setback.is_none()
            && self.backoff.failures > 0
            && self.build.outside_failures == 0
    }

    pub fn is_in_run(&self, run_id: &str) -> bool {
        self.build.run.as_ref().is_some_and(|run| run.id == run_id)
    }

    pub fn is_set_back_by(&self, hold: Hold) -> bool {
        self.setback.as_ref().is_some_and(|setback| setback.hold == hold)
    }

    /// Feedback on its pull request waits for a session.
    pub fn awaits_fix(&self) -> bool {
        self.state == State::AwaitingReview && self.follow_up.pending.is_some()
    }

    /// Neither under way, nor a fix for something that is broken.
    pub fn is_new_work(&self) -> bool {
        self.build.attempt.is_none() && !self.build.heals_base && self.follow_up.pending.is_none()
    }

    pub fn has_merged(&self) -> bool {
        self.pull_requests
            .iter()
            .any(|pull| pull.state == PullState::Merged && (pull.ours || self.state == State::Done))
            || self.checkout.as_ref().is_some_and(|checkout| checkout.landed)
    }

    /// Whether its worktree was made, and not since removed by us.
    pub fn should_have_worktree(&self) -> bool {
        let is_removed =
            matches!(self.cleanup_state, Some(CleanupState::Done | CleanupState::BranchRetained));
        self.level.makes_worktrees()
            && !is_removed
            && self.checkout.as_ref().is_some_and(|checkout| checkout.prepared)
    }

    pub fn own_pull(&self, state: PullState) -> Option<&Pull> {
        self.pull_requests.iter().rev().find(|pull| pull.ours && pull.state == state)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}#{}", self.repo_key, self.reference)
    }
}

#[cfg(test)]
mod tests {
    use super::State::{self, *};
    use crate::model::names::Named;

    #[test]
    fn only_a_claim_leads_to_a_running_agent() {
        for &state in State::ALL {
            assert_eq!(state.may_become(Active), state == Dispatching);
            assert!(!state.may_become(state));
            assert!(!(state.is_finished() && state.may_become(Dispatching)));
            assert!(state.is_finished() || state.may_become(Done));
        }
    }
}
