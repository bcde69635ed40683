//! The rules of unattended mode.

pub mod blame;
pub mod casting;
pub mod change;
pub mod cycle;
pub mod role_prompts;
pub mod run;
pub mod verdict;

use serde::{Deserialize, Serialize};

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

/// What goes back to the agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Complaint {
    /// One word, such as `gate` or `review`.
    pub cause: String,
    /// In our own words.
    pub summary: String,
    /// Outside text.
    pub evidence: String,
    /// The commit that the work conflicts with.
    pub conflicts_with: Option<String>,
}

/// One attempt. It is saved as each phase ends, so a killed pipeline goes on from there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub cycle_id: i64,
    /// The phase that is to be done next.
    pub phase: Phase,
    pub profile: Profile,
    pub plan: Option<String>,
    pub repairs: usize,
    pub complaint: Option<Complaint>,
    /// The last complaint, and the tree that it was about.
    #[serde(rename = "complained_of")]
    pub last_complaint: String,
    /// The ignored paths that no agent made, which gates may see.
    pub provided: Vec<String>,
    /// The commit on which the gates last passed.
    pub gated: Option<String>,
    /// Who passed it in review, and what they found.
    pub review: Option<String>,
    /// The branch's tip before its backlog row was marked.
    pub unmarked: Option<String>,
    /// What it answers, if it follows up on a pull request that is already open.
    pub feedback: Option<super::follow::Feedback>,
}

/// An item's history in unattended mode.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Build {
    /// It stays unattended from here on, whatever its repository's mode.
    pub is_unattended: bool,
    /// The phase that is shown, and since when.
    pub phase: Phase,
    pub phase_since: Time,
    pub attempt: Option<Attempt>,
    /// The agent that its session's slot is counted against.
    pub builder: Option<String>,
    pub strikes: usize,
    /// Failures in a row that were not its own, and kills since it last finished a phase.
    #[serde(rename = "mishaps")]
    pub outside_failures: usize,
    pub kills: usize,
    /// What went wrong in the attempt before.
    #[serde(rename = "lesson")]
    pub previous_failure: Option<Complaint>,
    /// The tip of a failed attempt, which has been saved and is discarded before the next.
    #[serde(rename = "spoiled")]
    pub failed_tip: Option<String>,
    pub run: Option<RunMembership>,
    /// What we last pushed to its branch: the only commit there that we may overwrite.
    pub pushed: Option<String>,
    /// The range of commits that was delivered, on which the gates passed.
    pub delivered: Option<(String, String)>,
    pub splits: u8,
    pub heals_base: bool,
    pub children: Vec<String>,
}

/// An item's place in a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunMembership {
    pub id: String,
    /// When `go` was asked for it by name, which overrides a pause from before then.
    pub named_at: Option<Time>,
    /// How many ways it is built at once.
    pub lanes: usize,
}

impl Attempt {
    /// Notes a complaint about `tree`. Says whether it goes back to be fixed, rather than ending
    /// the attempt.
    pub fn complain(&mut self, complaint: Complaint, tree: &str, repair_rounds: usize) -> bool {
        let signature = format!("{} {tree}", complaint.summary);
        let is_repeated =
            std::mem::replace(&mut self.last_complaint, signature.clone()) == signature;
        self.complaint = Some(complaint);
        let is_repairable = !is_repeated && self.repairs < repair_rounds;
        self.repairs += usize::from(is_repairable);
        is_repairable
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
