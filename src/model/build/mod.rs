//! Building, gating and delivering: the plain types, and the pure rules.
//!
//! `Build` and all that it holds are stored as JSON, under the names of release 0.1.0.

pub mod blame;

pub mod change;
pub mod criteria;
pub mod cycle;
pub mod evidence;
pub mod restraint;
pub mod role_prompts;
pub mod run;
pub mod test_changes;
pub mod verdict;
pub mod warning;
pub mod words;

use serde::{Deserialize, Serialize};

use self::evidence::Evidence;
use self::words::Dialogue;
use super::backoff::Backoff;
use super::follow::Feedback;
use super::id::{CycleId, RunId};
use super::stored;
use super::time::Time;

names! { Mode { Interactive = "interactive", Unattended = "unattended" } }
names! { Deliver { Pr = "pr", Merge = "merge", Branch = "branch" } }
names! {
    Profile {
        Auto = "auto",
        Standard = "standard",
        Verified = "verified",
        Designed = "designed",
    }
}
names! { ReviewPolicy { Auto = "auto", Hetero = "hetero", Own = "self", Off = "off" } }
names! { Strategy { First = "first", Best = "best" } }
names! { Role { Build = "build", Fix = "fix", Review = "review", Design = "design" } }

names! {
    Phase {
        Pending = "pending",
        Designing = "designing",
        Building = "building",
        Gating = "gating",
        Reviewing = "reviewing",
        Fixing = "fixing",
        Merging = "merging",
        Merged = "merged",
        Published = "published",
        Failed = "failed",
        Blocked = "blocked",
        Paused = "paused",
    }
}

/// How often an item that is too big may be split, counting its parent's splits.
pub const MOST_SPLITS: u8 = 2;

names! {
    ComplaintKind {
        Gate = "gate",
        Protect = "protect",
        Scope = "scope",
        NoChange = "no_change",
        Review = "review",
        Conflict = "conflict",
        /// The forge's checks on its pull request.
        Checks = "checks",
    }
}

/// Why work is not accepted. It goes back to the agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Complaint {
    #[serde(rename = "cause")]
    pub kind: ComplaintKind,
    /// In our own words.
    pub summary: String,
    /// Outside text.
    pub evidence: String,
    /// The commit that the work conflicts with.
    pub conflicts_with: Option<String>,
    /// The command of the gate that failed. It may hold a secret, so it is not stored.
    #[serde(skip)]
    pub gate: Option<String>,
}

impl Complaint {
    pub fn new(kind: ComplaintKind, summary: impl Into<String>) -> Complaint {
        Complaint { kind, summary: summary.into(), ..Complaint::default() }
    }

    /// `what` names the commit `with` for the reader.
    pub fn conflict(with: String, what: &str) -> Complaint {
        let summary = format!("it conflicts with {what}");
        Complaint { conflicts_with: Some(with), ..Complaint::new(ComplaintKind::Conflict, summary) }
    }

    pub fn unread_message() -> Complaint {
        Complaint::new(ComplaintKind::Review, "it does not yet answer its user's last message")
    }

    pub fn showing(self, evidence: impl Into<String>) -> Complaint {
        Complaint { evidence: evidence.into(), ..self }
    }
}

/// What gating and landing must remember of a worktree, from one call to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    /// The ignored paths that no agent made, which gates may see.
    pub provided: Vec<String>,
    /// The commit on which the gates last passed.
    pub gated: Option<String>,
    /// Where a merge has moved the branch, which needs no gating of its own.
    pub unmarked: Option<String>,
    /// The commit that marks its backlog row, which release 0.1.0 may have left on the branch.
    pub marked: Option<String>,
}

/// What keeps finished work from landing until the user acts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// An uncommitted edit, or a rebase or the like, on the base.
    Checkout,
    /// Commits cannot be signed. It holds the delay before the next try.
    Signing(Backoff),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blocked {
    pub obstacle: Obstacle,
    /// What is in the way, and what to do about it.
    pub reason: String,
}

/// One try at building an item. It is saved as each phase ends, so a killed pipeline goes on from
/// there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    /// `None` between two of its cycles.
    #[serde(deserialize_with = "stored::cycle_unless_zero")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle_id: Option<CycleId>,
    /// The phase that is to be done next.
    pub phase: Phase,
    pub profile: Profile,
    pub plan: Option<String>,
    pub repairs: usize,
    pub complaint: Option<Complaint>,
    /// The last complaint's summary, and the tree that it was about.
    #[serde(rename = "complained_of", deserialize_with = "stored::text_unless_empty")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_complaint: Option<String>,
    #[serde(flatten)]
    pub proof: Proof,
    /// Who passed it in review, and what they found, if release 0.1.0 had it reviewed.
    pub review: Option<String>,
    /// `None` until its work has been gated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// It has gone back because its tests pass without it, which happens only once.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_asked_for_proof: bool,
    /// What it answers, if it follows up on a pull request that is already open.
    pub feedback: Option<Feedback>,
}

/// The commits after `from`, up to `to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(String, String)", into = "(String, String)")]
pub struct CommitRange {
    pub from: String,
    pub to: String,
}

impl From<(String, String)> for CommitRange {
    fn from((from, to): (String, String)) -> CommitRange {
        CommitRange { from, to }
    }
}

impl From<CommitRange> for (String, String) {
    fn from(range: CommitRange) -> (String, String) {
        (range.from, range.to)
    }
}

/// What the user has asked for an item, in place of what its repository's settings say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub mode: Option<Mode>,
    /// The only agent that builds it.
    pub agent: Option<String>,
}

impl Choices {
    fn is_empty(&self) -> bool {
        *self == Choices::default()
    }
}

/// How the building and delivering of an item stands, across its attempts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Build {
    /// It stays unattended from here on, whatever its repository's mode, until the user chooses.
    pub is_unattended: bool,
    #[serde(skip_serializing_if = "Choices::is_empty")]
    pub choices: Choices,
    /// The user added it with `new`. Every other item of source `Made` begins unattended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_added_by_user: bool,
    /// The phase that is shown, and since when.
    pub phase: Phase,
    pub phase_since: Time,
    pub attempt: Option<Attempt>,
    /// The agent that its session's slot is counted against.
    pub builder: Option<String>,
    pub strikes: usize,
    /// Failures in a row that were not its own.
    #[serde(rename = "mishaps")]
    pub outside_failures: usize,
    /// How often its pipeline has been killed since it last finished a phase.
    pub kills: u32,
    /// What went wrong in the attempt before.
    #[serde(rename = "lesson")]
    pub previous_failure: Option<Complaint>,
    /// The tip of a failed attempt, which has been saved and is discarded before the next.
    #[serde(rename = "spoiled")]
    pub failed_tip: Option<String>,
    pub run: Option<RunMembership>,
    /// What we last pushed to its branch: the only commit there that we may overwrite.
    pub pushed: Option<String>,
    /// What was delivered. The gates passed on its last commit.
    pub delivered: Option<CommitRange>,
    /// Of the latest work that was judged. Unlike the attempt, it stays once that is delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Box<Evidence>>,
    pub blocked: Option<Blocked>,
    /// How far the verb `land` has got, while it is at work or after it was killed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landing: Option<Proof>,
    /// When that verb last delivered its work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landed_by_hand_at: Option<Time>,
    /// How many splits it comes from.
    pub splits: u8,
    /// The issue that it comes from by those splits, if it comes from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<u64>,
    /// It was made to mend a base that fails its checks.
    pub heals_base: bool,
    /// The refs of the items that it was split into.
    pub children: Vec<String>,
    #[serde(skip_serializing_if = "Dialogue::is_empty")]
    pub dialogue: Dialogue,
}

/// An item's place in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunMembership {
    pub id: RunId,
    /// When `go` was asked for it by name, which overrides a pause from before then.
    pub named_at: Option<Time>,
    /// How many ways it is built at once.
    pub lanes: usize,
    /// In place of the repository's, while `go` drives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewPolicy>,
}

impl Role {
    /// Whether what it changes is the work. A reviewer's or a designer's changes are dropped.
    pub fn builds(self) -> bool {
        match self {
            Role::Build | Role::Fix => true,
            Role::Review | Role::Design => false,
        }
    }
}

impl Build {
    /// Whether its evidence is about this very commit.
    pub fn has_judged(&self, commit: &str) -> bool {
        let gated = self.attempt.as_ref().and_then(|attempt| attempt.proof.gated.as_deref());
        gated.or(self.delivered.as_ref().map(|range| range.to.as_str())) == Some(commit)
    }

    /// The policy that its run asks for, if it asks for one.
    pub fn review_asked(&self) -> Option<ReviewPolicy> {
        self.run.as_ref()?.review
    }

    /// `usual` is its repository's.
    pub fn review_policy(&self, usual: ReviewPolicy) -> ReviewPolicy {
        self.review_asked().unwrap_or(usual)
    }

    /// The role of the agent that the next session begins with, or `None` if it begins without one.
    pub fn next_role(&self) -> Option<Role> {
        // Such work is reviewed only if a reviewer is there.
        let is_standard = self.attempt.as_ref().is_some_and(|it| it.profile == Profile::Standard);
        match self.attempt.as_ref().map(|attempt| attempt.phase) {
            Some(phase) if self.must_read_before(phase) => Some(Role::Build),
            Some(Phase::Gating | Phase::Merging) => None,
            Some(Phase::Reviewing) if is_standard => None,
            Some(Phase::Reviewing) => Some(Role::Review),
            Some(Phase::Designing) => Some(Role::Design),
            _ => Some(Role::Build),
        }
    }

    /// Whether a builder is to have the user's new messages first. Work is neither judged nor
    /// delivered without them.
    pub fn must_read_before(&self, phase: Phase) -> bool {
        let is_past_building = matches!(phase, Phase::Gating | Phase::Reviewing | Phase::Merging);
        is_past_building && self.dialogue.unread() > 0 && self.children.is_empty()
    }
}

impl Attempt {
    /// Notes a complaint about `tree`. Says whether it goes back to be fixed, rather than ending
    /// the attempt.
    pub fn complain(&mut self, complaint: Complaint, tree: &str, repair_rounds: usize) -> bool {
        let signature = Some(format!("{} {tree}", complaint.summary));
        let is_repeated = self.last_complaint == signature;
        self.last_complaint = signature;
        self.complaint = Some(complaint);
        if is_repeated || self.repairs >= repair_rounds {
            return false;
        }
        self.repairs += 1;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempt_reads_the_first_releases_zero_and_empty_text_as_none() {
        let stored = r#"{"cycle_id":0,"complained_of":"","gated":"abc","provided":["x"]}"#;
        let attempt: Attempt = serde_json::from_str(stored).unwrap();
        let proof =
            Proof { provided: vec!["x".into()], gated: Some("abc".into()), ..Proof::default() };
        assert_eq!(attempt, Attempt { proof, ..Attempt::default() });
        // That release refuses a null in either key, and does without them.
        let written = serde_json::json!(attempt);
        assert_eq!([written.get("cycle_id"), written.get("complained_of")], [None, None]);
    }

    #[test]
    fn repairs_are_bounded_and_stop_when_nothing_changes() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..500 {
            let mut attempt = Attempt::default();
            let rounds = random.usize(..5);
            let mut last = None;
            for done in 0.. {
                let summary = random.u8(..2).to_string();
                let tree = random.u8(..3).to_string();
                let is_new = last.replace((summary.clone(), tree.clone()))
                    != Some((summary.clone(), tree.clone()));
                let goes_back =
                    attempt.complain(Complaint { summary, ..Complaint::default() }, &tree, rounds);
                assert_eq!(goes_back, is_new && done < rounds);
                if !goes_back {
                    break;
                }
            }
        }
    }
}
