//! An item's worktree and branch, from before they are made until they are cleaned up.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::backoff::Backoff;
use crate::model::time::Time;
use crate::model::{speckit, stored};

/// It is recorded before the worktree or the branch is made, so neither is ever a stray.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    pub path: PathBuf,
    pub branch: String,
    pub base_commit: String,
    /// Tells it from an earlier checkout of the same name.
    pub created_ms: i64,
    #[serde(flatten)]
    pub preparation: Preparation,
    /// The branch's tip and the base when they were last compared.
    #[serde(deserialize_with = "stored::text_unless_empty")]
    #[serde(serialize_with = "stored::empty_if_none")]
    pub compared: Option<String>,
    /// Its commits have been seen on the base.
    pub landed: bool,
    pub speckit: Option<speckit::Progress>,
    /// The entries that the stash had while its agent worked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stashes: Vec<String>,
}

impl Checkout {
    pub fn is_prepared(&self) -> bool {
        self.preparation == Preparation::Finished
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredPreparation", into = "StoredPreparation")]
pub enum Preparation {
    /// The folder was empty, and git has not finished there, so all that it holds is git's.
    AddingWorktree,
    /// The worktree may be missing, or its steps may not have run. It may hold work.
    #[default]
    Unfinished,
    /// The worktree is whole and every `post_create` step has passed.
    Finished,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredPreparation {
    is_being_added: bool,
    prepared: bool,
}

impl From<StoredPreparation> for Preparation {
    fn from(stored: StoredPreparation) -> Preparation {
        if stored.prepared {
            Preparation::Finished
        } else if stored.is_being_added {
            Preparation::AddingWorktree
        } else {
            Preparation::Unfinished
        }
    }
}

impl From<Preparation> for StoredPreparation {
    fn from(preparation: Preparation) -> StoredPreparation {
        StoredPreparation {
            is_being_added: preparation == Preparation::AddingWorktree,
            prepared: preparation == Preparation::Finished,
        }
    }
}

names! {
    /// A `Cleanup` in one word, as it is stored and shown.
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

/// What came of the last try at cleaning up after a finished item.
#[derive(Clone, Debug, PartialEq)]
pub enum Cleanup {
    Done {
        reason: String,
    },
    BranchRetained {
        reason: String,
        backoff: Backoff,
    },
    Retained {
        reason: String,
        backoff: Backoff,
    },
    /// Its session is still live.
    Skipped {
        reason: String,
    },
    /// A person brought the worktree back, so only a person removes it again.
    Restored,
}

impl Cleanup {
    /// How `Restored` is stored and shown.
    const RESTORED: &str = "it was restored; `robot-army cleanup` with its id removes it again";

    pub fn new(state: CleanupState, reason: String, backoff: Backoff) -> Cleanup {
        match state {
            CleanupState::Done => Cleanup::Done { reason },
            CleanupState::BranchRetained => Cleanup::BranchRetained { reason, backoff },
            CleanupState::Retained if reason == Cleanup::RESTORED => Cleanup::Restored,
            CleanupState::Retained => Cleanup::Retained { reason, backoff },
            CleanupState::Skipped => Cleanup::Skipped { reason },
        }
    }

    pub fn state(&self) -> CleanupState {
        match self {
            Cleanup::Done { .. } => CleanupState::Done,
            Cleanup::BranchRetained { .. } => CleanupState::BranchRetained,
            Cleanup::Retained { .. } | Cleanup::Restored => CleanupState::Retained,
            Cleanup::Skipped { .. } => CleanupState::Skipped,
        }
    }

    pub fn reason(&self) -> &str {
        match self {
            Cleanup::Done { reason }
            | Cleanup::BranchRetained { reason, .. }
            | Cleanup::Retained { reason, .. }
            | Cleanup::Skipped { reason } => reason,
            Cleanup::Restored => Cleanup::RESTORED,
        }
    }

    pub fn backoff(&self) -> Backoff {
        match self {
            Cleanup::BranchRetained { backoff, .. } | Cleanup::Retained { backoff, .. } => *backoff,
            Cleanup::Done { .. } | Cleanup::Skipped { .. } | Cleanup::Restored => {
                Backoff::default()
            }
        }
    }

    /// Whether the cleanup pass should try again.
    pub fn is_due(&self, now: Time) -> bool {
        match self {
            Cleanup::Done { .. } | Cleanup::Restored => false,
            Cleanup::Skipped { .. } => true,
            Cleanup::BranchRetained { backoff, .. } | Cleanup::Retained { backoff, .. } => {
                backoff.is_over(now)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_checkout_is_stored_as_the_first_release_stored_it() {
        let stored = json!({
            "path": "/w", "branch": "b", "base_commit": "c", "created_ms": 1,
            "is_being_added": true, "prepared": false, "compared": "", "landed": false,
            "speckit": null,
        });
        let checkout: Checkout = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(checkout.preparation, Preparation::AddingWorktree);
        assert_eq!(checkout.compared, None);
        assert_eq!(json!(checkout).to_string(), stored.to_string());
    }

    #[test]
    fn a_restored_worktree_is_never_due_even_after_being_stored() {
        let restored = Cleanup::Restored;
        let read = Cleanup::new(restored.state(), restored.reason().into(), restored.backoff());
        assert_eq!(read, restored);
        assert!(!read.is_due(Time(i64::MAX)));
    }
}
