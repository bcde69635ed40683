//! An item: one piece of work, from its discovery to its cleanup.
//!
//! Its state moves only as `state` allows. Everything else about it changes only by one of the
//! named changes in `change`.

pub mod change;
mod checkout;
mod delay;
mod state;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::checkout::{Checkout, Cleanup, CleanupState, Preparation};
pub use self::delay::{MOST_KILLS, StartDelay};
pub use self::state::State;
use super::backoff::Backoff;
use super::build::Build;
use super::follow::FollowUp;
use super::hold::{Hold, HoldReason};
use super::id::{ItemId, RunId};
use super::level::Level;
use super::question::Question;
pub use super::source::Source;
use super::task::{Dependency, Tags};
use super::time::Time;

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

/// This machine's claim on an item, as it last pushed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub commit: String,
    pub renewed_at: Time,
}

/// Why an item is being started.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// Its turn in the queue has come.
    Queued,
    /// Its pull request has feedback.
    Fix,
    Resume {
        force: bool,
    },
    Restart {
        force: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(test, derive(Default))]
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
    /// Its tracker listed it when last asked.
    pub listed: bool,
    /// The digest of a wording that someone else edited. It stays ineligible while it reads so.
    pub tainted_wording: Option<String>,
    pub opened_at: Time,
    /// Its place in its backlog or on its project board.
    pub position: Option<i64>,
    pub dependencies: Vec<Dependency>,
    pub tags: Tags,
    /// What is wanted, for an item that we made.
    pub text: Option<String>,
    pub build: Build,
    pub follow_up: FollowUp,
    pub claim: Option<Claim>,
    /// The column of its project board in which it is parked.
    pub parked_in: Option<String>,
    pub held: bool,
    pub kept: bool,
    /// A person asked for it to start, so a branch that is already there is theirs to reuse.
    pub is_requested: bool,
    /// Why the last try at starting it came to nothing.
    pub setback: Option<HoldReason>,
    pub start_delay: StartDelay,
    /// Delays the next try at merging its pull request.
    pub merge_backoff: Backoff,
    /// How many sessions it has had.
    pub attempts: u32,
    pub killed_preparations: u32,
    pub checkout: Option<Checkout>,
    pub pull_requests: Vec<Pull>,
    pub cleanup: Option<Cleanup>,
    pub created_at: Time,
    /// When its state last changed.
    pub changed_at: Time,
}

/// A place in the queue that an item's age gives to its tracker, though another may take it.
pub struct Turn {
    pub repo_key: String,
    pub source: Source,
    pub opened_at: Time,
    pub issue_number: Option<u64>,
    pub id: ItemId,
}

/// What is known of an item before it is stored and has an id.
#[derive(Default)]
pub struct NewItem {
    pub repo_key: String,
    pub source: Source,
    pub reference: String,
    pub title: String,
    pub url: Option<String>,
    pub reason: Option<String>,
    pub listed: bool,
    pub opened_at: Time,
    pub dependencies: Vec<Dependency>,
    pub tags: Tags,
    pub text: Option<String>,
    pub build: Build,
}

impl Item {
    /// An item that has just been discovered.
    pub fn new(id: ItemId, level: Level, new: NewItem, now: Time) -> Item {
        Item {
            id,
            level,
            repo_key: new.repo_key,
            source: new.source,
            reference: new.reference,
            title: new.title,
            url: new.url,
            state: State::Discovered,
            previous_state: State::Discovered,
            reason: new.reason,
            listed: new.listed,
            tainted_wording: None,
            opened_at: new.opened_at,
            position: None,
            dependencies: new.dependencies,
            tags: new.tags,
            text: new.text,
            build: new.build,
            follow_up: FollowUp::default(),
            claim: None,
            parked_in: None,
            held: false,
            kept: false,
            is_requested: false,
            setback: None,
            start_delay: StartDelay::None,
            merge_backoff: Backoff::default(),
            attempts: 0,
            killed_preparations: 0,
            checkout: None,
            pull_requests: Vec::new(),
            cleanup: None,
            created_at: now,
            changed_at: now,
        }
    }

    pub fn issue_number(&self) -> Option<u64> {
        if self.source.is_issue() { self.reference.parse().ok() } else { None }
    }

    /// Where people discuss it: its own issue, or the one that it is a part of.
    pub fn home_issue(&self) -> Option<u64> {
        self.issue_number().or(self.build.part_of)
    }

    pub fn turn(&self) -> Turn {
        Turn {
            repo_key: self.repo_key.clone(),
            source: self.source,
            opened_at: self.opened_at,
            issue_number: self.issue_number(),
            id: self.id,
        }
    }

    pub fn is_being_admitted(&self) -> bool {
        self.state == State::Ready && matches!(self.start_delay, StartDelay::Admission { .. })
    }

    pub fn run_id(&self) -> Option<&RunId> {
        self.build.run.as_ref().map(|run| &run.id)
    }

    pub fn is_in_run(&self, run_id: &RunId) -> bool {
        self.run_id() == Some(run_id)
    }

    pub fn is_set_back_by(&self, hold: Hold) -> bool {
        self.setback.as_ref().is_some_and(|setback| setback.hold == hold)
    }

    /// Feedback on its pull request waits for a session.
    pub fn awaits_fix(&self) -> bool {
        self.state == State::AwaitingReview && self.follow_up.pending.is_some()
    }

    /// Git alone may manage a rebase, so that is left to a pipeline in either mode.
    pub fn awaits_rebase(&self) -> bool {
        self.follow_up.pending.as_ref().is_some_and(|feedback| feedback.is_rebase)
    }

    /// What its unattended agent waits to have answered.
    pub fn question(&self) -> Option<&Question> {
        let may_wait = matches!(self.state, State::Ready | State::AwaitingReview);
        self.build.dialogue.question.as_ref().filter(|_| may_wait)
    }

    /// Neither under way, nor a fix for something that is broken.
    pub fn is_new_work(&self) -> bool {
        self.build.attempt.is_none() && !self.build.heals_base && self.follow_up.pending.is_none()
    }

    /// Whether any of its work has left this machine.
    pub fn is_pushed(&self) -> bool {
        self.build.pushed.is_some() || self.pull_requests.iter().any(|pull| pull.ours)
    }

    /// A pull request from another branch counts only once the item is done.
    pub fn has_merged(&self) -> bool {
        let counts = |pull: &Pull| pull.ours || self.state == State::Done;
        let has_merged_pull =
            self.pull_requests.iter().any(|pull| pull.state == PullState::Merged && counts(pull));
        has_merged_pull || self.checkout.as_ref().is_some_and(|checkout| checkout.landed)
    }

    pub fn cleanup_state(&self) -> Option<CleanupState> {
        self.cleanup.as_ref().map(Cleanup::state)
    }

    /// Whether its worktree was made, and not since removed by us.
    pub fn should_have_worktree(&self) -> bool {
        let is_removed =
            matches!(self.cleanup, Some(Cleanup::Done { .. } | Cleanup::BranchRetained { .. }));
        let was_made = self.checkout.as_ref().is_some_and(Checkout::is_prepared);
        self.level.makes_worktrees() && was_made && !is_removed
    }

    /// The newest pull request from its own branch that is in this state.
    pub fn own_pull(&self, state: PullState) -> Option<&Pull> {
        self.pull_requests.iter().rev().find(|pull| pull.ours && pull.state == state)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}#{}", self.repo_key, self.reference)
    }
}
