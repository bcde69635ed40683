//! What shows that an item's work is good, or fails to: its gates, its tests, its acceptance
//! criteria and its review.
//!
//! It is stored on the item, for its latest work, and on each cycle. It holds no secrets.

use serde::{Deserialize, Serialize};

use super::verdict::{CriterionAnswer, Decision, Finding};
use crate::model::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// Those that ran, in order. None runs after one that failed.
    pub gates: Vec<GateResult>,
    pub tests: TestChanges,
    /// `None` unless `prove` is set.
    pub proof: Option<TestProof>,
    pub criteria: Vec<Criterion>,
    /// The latest review of this attempt.
    pub review: Option<Review>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GateResult {
    pub command: String,
    pub passed: bool,
}

/// The files whose tests a change touches. None is in two of the three lists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestChanges {
    pub added: Vec<String>,
    /// They were edited or moved, and lost nothing.
    pub changed: Vec<String>,
    /// They are gone from their place, and so are some or all of their tests.
    pub removed: Vec<String>,
    /// Exactly what went, from each of `removed` and from files that are still there.
    pub weakened: Vec<Weakening>,
}

/// One way in which a file tests less than it did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Weakening {
    pub file: String,
    /// A clause, which may quote the file.
    pub what: String,
}

names! {
    /// What the gates say on the base with only the change's test files.
    TestProof {
        /// It cannot be told, as where tests and code share a file.
        Unknown = "unknown",
        FailsWithout = "fails_without",
        PassesWithout = "passes_without",
        NoTests = "no_tests",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criterion {
    /// From 1.
    pub number: usize,
    pub text: String,
    /// `None` until a reviewer has answered.
    pub met: Option<bool>,
    /// The reviewer's words.
    pub evidence: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    pub agent: String,
    /// `Ship` or `Block`.
    pub verdict: Decision,
    pub findings: Vec<Finding>,
    /// It is of the builder's own family, since no other gave a verdict.
    pub is_fallback: bool,
    /// The weakened tests that it was told of. Its pass covers no others.
    pub told_of: Vec<Weakening>,
}

impl Evidence {
    /// The files of those of `weakened` that no reviewer has passed.
    pub fn unreviewed_among(&self, weakened: &[Weakening]) -> Vec<String> {
        let passed = self.review.as_ref().filter(|review| review.has_passed());
        let is_covered = |weakening| passed.is_some_and(|pass| pass.told_of.contains(weakening));
        let unreviewed = weakened.iter().filter(|weakening| !is_covered(*weakening));
        let mut files: Vec<String> = unreviewed.map(|weakening| weakening.file.clone()).collect();
        files.dedup();
        files
    }

    /// The files with weakened tests that no reviewer has passed.
    pub fn unreviewed(&self) -> Vec<String> {
        self.unreviewed_among(&self.tests.weakened)
    }

    /// Why the work needs a review however small it is, if it does.
    pub fn doubt(&self) -> Option<String> {
        let unreviewed = self.unreviewed();
        if !unreviewed.is_empty() {
            return Some(format!("it weakens the tests in {}", text::some_of(&unreviewed)));
        }
        let is_unproven = self.proof == Some(TestProof::PassesWithout) && self.review.is_none();
        is_unproven.then(|| TestProof::PassesWithout.meaning().into())
    }

    /// Numbers these. Answers stay, unless the criteria have been reworded.
    pub fn set_criteria(&mut self, texts: &[String]) {
        if self.criteria.iter().map(|criterion| &criterion.text).eq(texts) {
            return;
        }
        let unanswered = |(text, number): (&String, usize)| Criterion {
            number,
            text: text.clone(),
            ..Criterion::default()
        };
        self.criteria = texts.iter().zip(1..).map(unanswered).collect();
    }

    /// They replace those of any earlier review. Of two answers to one criterion, a no counts.
    pub fn take_answers(&mut self, answers: &[CriterionAnswer]) {
        for criterion in &mut self.criteria {
            let own = answers.iter().filter(|answer| answer.number == Some(criterion.number));
            let answer = own.min_by_key(|answer| answer.met != Some(false));
            criterion.met = answer.and_then(|answer| answer.met);
            criterion.evidence =
                answer.map(|answer| answer.evidence.clone()).filter(|words| !words.is_empty());
        }
    }

    /// The work has changed, so its proof, and a pass with its answers, hold no longer.
    pub fn forget_earlier_work(&mut self) {
        self.proof = None;
        if self.review.take_if(|review| review.has_passed()).is_some() {
            self.take_answers(&[]);
        }
    }

    /// A line for each.
    pub fn unmet_criteria(&self) -> String {
        let unmet = self.criteria.iter().filter(|criterion| criterion.met == Some(false));
        unmet.map(|criterion| format!("- criterion {}\n", criterion.line())).collect()
    }

    /// Each part that has something to say, under its name, as lines of plain text.
    pub fn parts(&self) -> Vec<(&'static str, Vec<String>)> {
        let mut parts = vec![
            ("gates", self.gates.iter().map(GateResult::line).collect()),
            ("tests", self.tests.lines()),
            ("proof", self.proof.iter().map(|proof| proof.meaning().into()).collect()),
            ("criteria", self.criteria.iter().map(Criterion::line).collect()),
            ("review", self.review.iter().flat_map(Review::lines).collect::<Vec<String>>()),
        ];
        parts.retain(|(_, lines)| !lines.is_empty());
        parts
    }
}

impl GateResult {
    pub fn line(&self) -> String {
        let result = if self.passed { "passed" } else { "failed" };
        format!("{result}: `{}`", text::one_line(&self.command))
    }
}

impl TestChanges {
    /// Whether it brings any test, new or edited.
    pub fn brings_tests(&self) -> bool {
        !self.added.is_empty() || !self.changed.is_empty()
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (how, files) in [("added", &self.added), ("changed", &self.changed)] {
            if !files.is_empty() {
                lines.push(text::one_line(&format!("{how} {}", files.join(", "))));
            }
        }
        lines
            .extend(self.weakened.iter().map(|weakening| format!("weakened {}", weakening.line())));
        if lines.is_empty() {
            lines.push("none added, changed or removed".into());
        }
        lines
    }
}

impl Weakening {
    pub fn line(&self) -> String {
        text::one_line(&format!("{}: {}", self.file, self.what))
    }
}

impl TestProof {
    pub fn meaning(self) -> &'static str {
        match self {
            TestProof::FailsWithout => "its tests fail without the change",
            TestProof::PassesWithout => "its tests pass without the change too",
            TestProof::NoTests => "it brings no tests",
            TestProof::Unknown => {
                "whether its tests fail without the change cannot be told: tests and code share a \
                 file, or no gate could run them apart"
            }
        }
    }
}

impl Criterion {
    pub fn line(&self) -> String {
        let answer = match self.met {
            Some(true) => "met",
            Some(false) => "not met",
            None => "unanswered",
        };
        let evidence =
            self.evidence.as_ref().map(|words| format!(" ({words})")).unwrap_or_default();
        text::one_line(&format!("{}. {answer}: {}{evidence}", self.number, self.text))
    }
}

impl Review {
    pub fn has_passed(&self) -> bool {
        self.verdict == Decision::Ship
    }

    pub fn lines(&self) -> Vec<String> {
        let caveat =
            if self.is_fallback { " (a fallback to the builder's own family)" } else { "" };
        let mut lines = vec![format!("{}{caveat} says {}.", self.agent, self.verdict)];
        lines.extend(self.findings.iter().map(Finding::line));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_covers_only_what_its_reviewer_was_told() {
        let went = |what: &str| Weakening { file: what.into(), what: "it went".into() };
        let unreviewed = |verdict, told_of| {
            let tests = TestChanges { weakened: vec![went("x"), went("y")], ..Default::default() };
            let review = Some(Review { verdict, told_of, ..Review::default() });
            Evidence { tests, review, ..Evidence::default() }.unreviewed().concat()
        };
        assert_eq!(unreviewed(Decision::Ship, vec![went("x"), went("y")]), "");
        assert_eq!(unreviewed(Decision::Ship, vec![went("x")]), "y");
        assert_eq!(unreviewed(Decision::Block, vec![went("x"), went("y")]), "xy");
    }
}
