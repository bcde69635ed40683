//! What an open pull request calls for, given its checks and its reviews. Whatever cannot be read
//! counts as undecided, and never as a pass.

use serde::{Deserialize, Serialize};

use super::build::Complaint;
use super::build::evidence::Weakening;
use super::text;
use super::thread;
use super::time::{DAY, Time};

/// What ends the login of a bot.
pub const BOT_SUFFIX: &str = "[bot]";
const MOST_REBASES_A_DAY: usize = 3;
const REQUEST: &str = "changes requested";
const EVENTS_REMEMBERED: usize = 500;

names! {
    CheckState {
        // It runs, or cannot be read.
        Undecided = "undecided",
        Passed = "passed",
        Failed = "failed",
        // It tested nothing, and stands in nobody's way.
        Skipped = "skipped",
        // It ended without a verdict, as when it is cancelled, and has none until it is run again.
        Stalled = "stalled",
    }
}

names! {
    /// What is posted on an item's issue.
    Comments { All = "all", Start = "start" }
}

names! {
    /// All the checks of a commit, in one word.
    Checks { Pending = "pending", Passed = "passed", Failed = "failed" }
}

impl Checks {
    /// `None` if none has tested anything, or will.
    pub fn of(checks: &[Check]) -> Option<Checks> {
        match are_green(checks) {
            Some(true) => Some(Checks::Passed),
            Some(false) => Some(Checks::Failed),
            None if checks.iter().all(|check| check.state == CheckState::Skipped) => None,
            None => Some(Checks::Pending),
        }
    }
}

names! { MergeMethod { Squash = "squash", Merge = "merge", Rebase = "rebase" } }

/// The newest run of one check.
#[derive(Clone, Debug, Default)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    /// The forge's own word for how it ended.
    pub conclusion: String,
    /// The id under which its log is kept, if the forge keeps one.
    pub job: Option<u64>,
    pub summary: String,
}

/// What the repository's own rules say to merging a pull request now.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Ruling {
    /// The forge has not worked it out yet.
    #[default]
    Unknown,
    Allowed,
    /// In the forge's words. An owner's token could often merge all the same.
    Forbidden(String),
}

/// Where a pull request stands with its base's merge queue.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum MergeQueue {
    #[default]
    NotRequired,
    /// With the forge's reason, if it has ever been taken out.
    Outside {
        removed_for: Option<String>,
    },
    Inside,
}

/// What the forge has refused, or is holding up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holdup {
    /// A clause about the item, which quotes the forge.
    pub words: String,
    /// The head that it refused to merge. Unlike the rest, that is not learnt again by reading.
    pub refused_head: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Review {
    pub id: String,
    /// A bot's ends with `[bot]`.
    pub author: String,
    pub is_bot: bool,
    /// `None` for one that neither approves nor asks for changes.
    pub approves: Option<bool>,
    pub is_dismissed: bool,
    pub is_edited_by_another: bool,
    pub body: String,
}

/// A pull request, as of its head.
#[derive(Clone, Debug, Default)]
pub struct PullStatus {
    pub number: u64,
    /// What the forge calls it in a request to queue it.
    pub id: String,
    pub branch: String,
    pub head: String,
    pub base: String,
    pub base_head: String,
    pub base_has_checks: bool,
    pub is_draft: bool,
    /// In its title, its body or a label.
    pub asks_for_manual_merge: bool,
    /// `None` while the forge works it out.
    pub is_mergeable: Option<bool>,
    pub ruling: Ruling,
    pub queue: MergeQueue,
    /// Those that the repository allows, in the order in which we prefer them.
    pub methods: Vec<MergeMethod>,
    pub checks: Vec<Check>,
    /// Oldest first.
    pub reviews: Vec<Review>,
}

/// The reviews that their authors have not since overruled or had dismissed.
pub fn reviews_in_force(reviews: &[Review]) -> impl Iterator<Item = &Review> {
    let overrules = |later: &Review, review: &Review| {
        later.author == review.author
            && (later.is_dismissed
                || later.approves.is_some_and(|verdict| Some(verdict) != review.approves))
    };
    let stands = move |(place, review): &(usize, &Review)| {
        review.approves.is_some()
            && !reviews[place + 1..].iter().any(|later| overrules(later, review))
    };
    reviews.iter().enumerate().filter(stands).map(|(_, review)| review)
}

impl PullStatus {
    pub fn requests_for_changes(&self) -> impl Iterator<Item = &Review> {
        reviews_in_force(&self.reviews).filter(|review| review.approves == Some(false))
    }

    /// A forge lets a pull request's author only comment, and ours are opened with the user's own
    /// token. So a review of theirs that opens with these words counts as a request.
    pub fn requests_in_words(&self) -> impl Iterator<Item = &Review> {
        let is_request =
            |review: &&Review| review.body.trim_start().to_lowercase().starts_with(REQUEST);
        self.reviews
            .iter()
            .filter(|review| review.approves.is_none() && !review.is_dismissed)
            .filter(is_request)
    }

    /// Some bots, such as Copilot, only ever comment, whatever they have found.
    pub fn remarks_of_bots(&self) -> impl Iterator<Item = &Review> {
        let is_remark = |review: &&Review| review.approves.is_none() && !review.is_dismissed;
        self.reviews.iter().filter(|review| review.is_bot).filter(is_remark)
    }

    /// Whether it is fit to merge by our own lights. `is_gated` says that our own gates passed on
    /// this very head.
    pub fn may_merge(&self, is_gated: bool) -> bool {
        let is_untested = self.checks.iter().all(|check| check.state == CheckState::Skipped);
        let is_green = if is_untested { is_gated } else { are_green(&self.checks) == Some(true) };
        is_green
            && !self.is_draft
            && self.is_mergeable == Some(true)
            && self.requests_for_changes().next().is_none()
    }
}

/// What is to go back to the agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feedback {
    pub complaint: Complaint,
    /// The head that it is about, if a newer one outdates it.
    pub head: Option<String>,
    /// Git is to rebase first, and the agent is asked only if that fails.
    pub is_rebase: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FollowUp {
    pub pending: Option<Feedback>,
    /// Events that have been acted on.
    pub handled: Vec<String>,
    pub rounds: usize,
    pub rebases: Vec<Time>,
    /// Why it needs the user.
    pub stuck: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holdup: Option<Holdup>,
    /// How its open pull request's checks stood when last asked. `None` if there were none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<Checks>,
    /// The activity on its issue and its pull request when their comments were last read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity_read: Option<String>,
    /// What people have written there for its agent, which has yet to get it. Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<String>,
    /// Of the last head of its pull request that we did not judge before it was pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestsAtHead>,
    /// A digest of the warning that we last put at the top of its pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestsAtHead {
    pub head: String,
    pub weakened: Vec<Weakening>,
}

impl Feedback {
    pub fn is_outdated_by(&self, head: &str) -> bool {
        self.head.as_ref().is_some_and(|own| own != head)
    }

    /// As it is put to an interactive agent, which pushes its own work unless it is confined.
    pub fn told(&self, is_confined: bool, nonce: &str) -> String {
        let steps = if is_confined {
            "Mend it and commit. Do not push: your user lands it."
        } else {
            "Pull first, in case someone else has pushed. Then mend it, commit and push."
        };
        format!("# Your pull request needs more work\n\n{steps} {}\n", self.complaint.told(nonce))
    }
}

impl FollowUp {
    pub fn is_new(&self, event: &str) -> bool {
        !self.handled.iter().any(|known| known == event)
    }

    pub fn has_read(&self, activity: &str) -> bool {
        self.activity_read.as_deref() == Some(activity)
    }

    /// Only the newest events are remembered, and all that people wrote, which stays to be read.
    pub fn mark_handled(&mut self, events: impl IntoIterator<Item = String>) {
        self.handled.extend(events);
        let newest = self.handled.split_off(self.handled.len().saturating_sub(EVENTS_REMEMBERED));
        self.handled.retain(|event| thread::is_written(event));
        self.handled.extend(newest);
    }

    /// Whether it has been rebased less often in the last day than it may be.
    pub fn may_rebase(&self, now: Time) -> bool {
        self.rebases.iter().filter(|at| now.since(**at) < DAY).count() < MOST_REBASES_A_DAY
    }

    pub fn count_rebase(&mut self, now: Time) {
        self.rebases.retain(|at| now.since(*at) < DAY);
        self.rebases.push(now);
    }

    /// Whether its pull request has ever gone back to be fixed or rebased.
    pub fn has_gone_back(&self) -> bool {
        self.rounds > 0 || !self.rebases.is_empty()
    }
}

/// Whether the checks are green. `None` while none has run, or some are undecided.
pub fn are_green(checks: &[Check]) -> Option<bool> {
    if checks.iter().any(|check| check.state == CheckState::Failed) {
        return Some(false);
    }
    let mut run = checks.iter().filter(|check| check.state != CheckState::Skipped).peekable();
    (run.peek().is_some() && run.all(|check| check.state == CheckState::Passed)).then_some(true)
}

/// The lines around a log's errors, and its end, without their timestamps.
pub fn telling_part(log: &str) -> String {
    const AROUND: usize = 6;
    const MOST_ERRORS: usize = 8;
    const END: usize = 20;
    let is_stamp = |word: &str| Time::parse(word.trim_start_matches('\u{feff}')).is_some();
    let lines: Vec<&str> = log
        .lines()
        .map(|line| {
            line.split_once(' ').filter(|(first, _)| is_stamp(first)).map_or(line, |(_, rest)| rest)
        })
        .collect();
    let is_error = |line: &str| {
        ["error", "Error", "ERROR", "FAIL", "failed", "panicked", "Traceback"]
            .iter()
            .any(|word| line.contains(word))
    };
    let errors: Vec<usize> = (0..lines.len()).filter(|&at| is_error(lines[at])).collect();
    // The first errors tend to be the cause, and the last the verdict.
    let chosen: Vec<usize> = errors
        .iter()
        .take(MOST_ERRORS / 2)
        .chain(errors.iter().rev().take(MOST_ERRORS / 2))
        .copied()
        .collect();
    let mut part = String::new();
    for (at, line) in lines.iter().enumerate() {
        if at + END >= lines.len() || chosen.iter().any(|error| error.abs_diff(at) <= AROUND) {
            part += &format!("{}\n", text::head(line, 300));
        } else if !part.ends_with("…\n") {
            part += "…\n";
        }
    }
    part
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_green_head_that_nobody_objects_to_may_merge() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let states: Vec<CheckState> = (0..random.usize(..3))
                .map(|_| {
                    [CheckState::Passed, CheckState::Failed, CheckState::Undecided]
                        [random.usize(..3)]
                })
                .collect();
            let review = |random: &mut fastrand::Rng| Review {
                author: random.u8(..2).to_string(),
                approves: [None, Some(true), Some(false)][random.usize(..3)],
                ..Review::default()
            };
            let reviews: Vec<Review> =
                (0..random.usize(..4)).map(|_| review(&mut random)).collect();
            let objects = |author: &str| {
                reviews
                    .iter()
                    .filter(|review| review.author == author)
                    .filter_map(|review| review.approves)
                    .next_back()
                    == Some(false)
            };
            let is_gated = random.bool();
            let is_mergeable = [None, Some(true), Some(false)][random.usize(..3)];
            let expected = states.iter().all(|state| *state == CheckState::Passed)
                && (is_gated || !states.is_empty())
                && is_mergeable == Some(true)
                && !objects("0")
                && !objects("1");
            let checks =
                states.into_iter().map(|state| Check { state, ..Check::default() }).collect();
            assert_eq!(
                PullStatus { checks, reviews, is_mergeable, ..PullStatus::default() }
                    .may_merge(is_gated),
                expected
            );
        }
    }

    #[test]
    fn a_skipped_check_neither_proves_nor_prevents_anything() {
        use CheckState::*;
        let pull = |states: &[CheckState]| PullStatus {
            checks: states.iter().map(|&state| Check { state, ..Check::default() }).collect(),
            is_mergeable: Some(true),
            ..PullStatus::default()
        };
        assert_eq!(are_green(&pull(&[Skipped, Skipped]).checks), None);
        assert!(!pull(&[Skipped]).may_merge(false));
        assert!(pull(&[Skipped]).may_merge(true));
        assert!(pull(&[Skipped, Passed]).may_merge(false));
        assert!(!pull(&[Stalled, Passed]).may_merge(true));
    }

    #[test]
    fn an_early_error_survives_a_long_log() {
        let noise = "2026-01-01T00:00:00.1234567Z fine\n".repeat(5000);
        let part = telling_part(&format!("{noise}2026-01-01T00:00:00Z error: CAUSE\n{noise}last"));
        assert!(
            part.contains("\nerror: CAUSE\n")
                && part.ends_with("last\n")
                && part.len() < 1000
                && !part.contains("2026")
        );
    }
}
