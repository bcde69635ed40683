//! The small facts that passes remember from one run to the next, one type for each.
//! `store::notes` gives each its stored name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::backoff::Backoff;
use super::hold::Hold;
use super::id::ItemId;
use super::source::Source;
use super::time::Time;

/// The item at the head of the queue and its hold, as the log last told of them.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct LoggedHold(pub Option<(ItemId, Hold)>);

/// Tells this state folder from another whose machine has the same name.
#[derive(Serialize, Deserialize)]
pub struct InstallationId(pub String);

/// The git object that one of another machine's files was when we last read it.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct ReadRecordFile(pub String);

/// Where the reading of one list of issues stands.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct IssueCursor {
    /// The query that `etag` answers.
    pub question: String,
    pub etag: Option<String>,
    /// The probe saw a change that has not been listed yet.
    pub changed: bool,
    /// The probe cannot see this repository.
    pub direct: bool,
}

/// Where the probe, the one list across all repositories, stands.
#[derive(Default, Serialize, Deserialize)]
pub struct ProbeCursor(pub IssueCursor);

/// Each repository that has labelled issues, in lower case, with a digest of them.
#[derive(Default, Serialize, Deserialize)]
pub struct ProbeDigests(pub BTreeMap<String, String>);

/// Both of those, for one forge.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ForgeProbe {
    pub cursor: IssueCursor,
    pub digests: ProbeDigests,
}

/// Where the reading of a repository's backlog stands.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BacklogCursor {
    /// Changes whenever the backlog may have. `None` until it has been read whole.
    #[serde(deserialize_with = "super::stored::text_unless_empty")]
    #[serde(serialize_with = "super::stored::empty_if_none")]
    pub stamp: Option<String>,
}

/// The done items whose tasks were eligible when one tracker last listed a repository.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReopenedItems {
    pub all: Vec<ItemId>,
    /// Those that a new label asks for and that are not queued yet, with when it was added.
    pub labelled_anew: Vec<(ItemId, Time)>,
}

impl ReopenedItems {
    pub fn key(source: Source, repo_key: &str) -> String {
        format!("{source}/{repo_key}")
    }
}

/// The first pass by a release in which a label can queue a done item, and a comment can reach an
/// agent. No earlier label or comment does, so that an upgrade starts nothing.
#[derive(Serialize, Deserialize)]
pub struct ObeyedFrom(pub Time);

/// The repository was first onboarded by a release that posts more than an agent's start.
#[derive(Serialize, Deserialize)]
pub struct PostsAllComments(pub bool);

/// The user has onboarded the repository with a release that reads backlogs in every shape.
#[derive(Serialize, Deserialize)]
pub struct ReadsEveryRow(pub bool);

/// A digest of a repository's queue and settings when it was found to have no project board.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct NoProjectBoard(pub String);

/// The project board that was last read for a repository.
#[derive(Serialize, Deserialize)]
pub struct KnownProjectBoard {
    /// Its forge, its owner and its number.
    pub name: String,
    pub pages: u32,
}

/// The log has told once of the check of the Trello board.
#[derive(Serialize, Deserialize)]
pub struct TrelloBoardChecked(pub bool);

/// A repository whose base has failed its checks, and has not passed them since.
#[derive(Default, Serialize, Deserialize)]
pub struct RedBase {
    /// `None` while the checks of a newer head are undecided.
    pub reason: Option<String>,
    /// The ref of each item that was made to mend it, and the head that it was made for.
    pub heals: Vec<(String, String)>,
    /// The user has been told that mending it has failed.
    pub has_told: bool,
}

/// The trees that last passed a repository's gates, oldest first, each with a digest of those gates.
#[derive(Default, Serialize, Deserialize)]
pub struct PassedTrees(pub Vec<String>);

impl PassedTrees {
    const MOST_KEPT: usize = 200;

    pub fn with(mut self, pass: String) -> PassedTrees {
        self.0.push(pass);
        self.0.drain(..self.0.len().saturating_sub(Self::MOST_KEPT));
        self
    }
}

/// Our review of the newest head of someone else's pull request.
#[derive(Serialize, Deserialize)]
pub struct OthersPullReview {
    pub head: String,
    pub is_done: bool,
    pub tries: Backoff,
}

/// The body that an issue was last seen with, on a forge that does not say who edits one.
#[derive(Serialize, Deserialize)]
pub struct SeenBody {
    pub digest: String,
    /// When the issue had last changed, by the forge's clock, as this body was first seen.
    pub as_of: Time,
    /// Another was seen before it.
    pub is_edit: bool,
}

/// A pull request that its forge calls unmergeable, without saying whether it has finished checking.
#[derive(Serialize, Deserialize)]
pub struct Unmergeable {
    pub head: String,
    pub base_head: String,
    pub since: Time,
}

/// The files of the user's own checkout that changed while an agent worked.
#[derive(Serialize, Deserialize)]
pub struct LeakedPaths(pub Vec<String>);

/// A draft story has been written for this part of the score.
#[derive(Serialize, Deserialize)]
pub struct SignalRaised(pub bool);

/// When a clone's git config had last changed, in milliseconds, as of its last check.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct CloneChecked(pub i64);

/// When a repository's folder of worktrees had last changed, in milliseconds, as of its last check.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct WorktreesChecked(pub i64);

/// A digest of the URL of the webhook that last answered that it is gone.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct GoneWebhook(pub String);

/// The body of an item's task, as its last session was told it.
#[derive(Serialize, Deserialize)]
pub struct AskedTask(pub String);

/// What the user has written beside an item's change, and not yet sent to its agent.
#[derive(Default, Serialize, Deserialize)]
pub struct LineComments(pub Vec<super::diff::LineComment>);
