//! What can keep a queued item from starting. `schedule` decides which of these applies.

use serde::{Deserialize, Serialize};

use super::time::Time;

names! {
    Hold {
        Paused = "paused",
        Held = "held",
        RepoHeld = "repo_held",
        NotLabelled = "not_labelled",
        GlobalCap = "global_cap",
        RepoCap = "repo_cap",
        WaitForMerge = "wait_for_merge",
        ReviewCap = "review_cap",
        BlockedBy = "blocked_by",
        OffColumn = "off_column",
        Unreachable = "unreachable",
        NoAgent = "no_agent",
        BaseRed = "base_red",
        Budget = "budget",
        DeliveryBlocked = "delivery_blocked",
        ClaimedElsewhere = "claimed_elsewhere",
        Trouble = "trouble",
        NeedsAnswer = "needs_answer",
        Overlaps = "overlaps",
    }
}

impl Hold {
    /// Whether it holds many items for one reason, which names the key that allows more.
    pub fn is_cap(self) -> bool {
        matches!(self, Hold::GlobalCap | Hold::RepoCap | Hold::ReviewCap)
    }

    /// Whether its name alone leaves the reader wondering.
    pub fn is_unusual(self) -> bool {
        !matches!(self, Hold::Paused | Hold::Held | Hold::RepoHeld)
    }

    pub fn because(self, reason: impl Into<String>) -> HoldReason {
        HoldReason { hold: self, reason: reason.into() }
    }
}

/// A hold, with the sentence that explains it to the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldReason {
    pub hold: Hold,
    pub reason: String,
}

names! { Order { OldestFirst = "oldest-first", RepoPriority = "repo-priority" } }

/// Dispatch is paused. One pause covers every effect level.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pause {
    pub since: Time,
    pub reason: String,
}
