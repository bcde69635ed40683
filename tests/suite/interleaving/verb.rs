//! Our verbs, other than `go`, and the items that each is worth trying on.

use std::path::Path;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    EveryPass,
    Poll,
    Dispatch,
    Reconcile,
    Unpause,
    Cancel,
    Retry,
    Resume,
    Restart,
    Reset,
    ForcedReset,
    Abandon,
    Cleanup,
    Remove,
    ForcedRemove,
    Restore,
}

impl Verb {
    /// The verbs that take an item, each with its weight.
    pub const FOR_ITEMS: [(Verb, usize); 11] = [
        (Verb::Cancel, 5),
        (Verb::Retry, 10),
        (Verb::Resume, 8),
        (Verb::Restart, 5),
        (Verb::Reset, 4),
        (Verb::ForcedReset, 3),
        (Verb::Abandon, 2),
        (Verb::Cleanup, 3),
        (Verb::Remove, 3),
        (Verb::ForcedRemove, 3),
        (Verb::Restore, 6),
    ];

    pub fn words(self) -> &'static str {
        match self {
            Verb::EveryPass => "run --once",
            Verb::Poll => "poll",
            Verb::Dispatch => "dispatch",
            Verb::Reconcile => "reconcile",
            Verb::Unpause => "unpause",
            Verb::Cancel => "cancel --yes",
            Verb::Retry => "retry",
            Verb::Resume => "resume",
            Verb::Restart => "restart",
            Verb::Reset => "reset --yes",
            Verb::ForcedReset => "reset --force --yes",
            Verb::Abandon => "abandon --yes",
            Verb::Cleanup => "cleanup",
            Verb::Remove => "worktree remove",
            Verb::ForcedRemove => "worktree remove --force --yes",
            Verb::Restore => "restore",
        }
    }

    /// Whether `restore` has something to undo after it.
    pub fn discards_work(self) -> bool {
        matches!(self, Verb::Reset | Verb::ForcedReset | Verb::ForcedRemove)
    }

    /// Whether the verb is likely to take the item. `discarded` names the items to restore.
    pub fn suits(self, item: &Item, discarded: &[String]) -> bool {
        let state = text(&item["state"]);
        let has_stopped = ["awaiting_review", "interrupted", "failed"].contains(&state);
        match self {
            Verb::Cancel => state == "active",
            Verb::Retry => state == "failed",
            Verb::Resume | Verb::Restart => has_stopped,
            Verb::Reset => has_stopped || state == "abandoned",
            Verb::ForcedReset => has_stopped || state == "active",
            Verb::Abandon => has_stopped || state == "ready",
            Verb::Cleanup => has_worktree(item) && ["done", "abandoned"].contains(&state),
            Verb::Remove => has_worktree(item) && state != "active",
            Verb::ForcedRemove => has_worktree(item),
            Verb::Restore => discarded.contains(&item.name()) && state != "active",
            Verb::EveryPass | Verb::Poll | Verb::Dispatch | Verb::Reconcile | Verb::Unpause => {
                false
            }
        }
    }
}

pub fn has_worktree(item: &Item) -> bool {
    item["worktree_path"].as_str().is_some_and(|folder| Path::new(folder).join(".git").exists())
}
