//! What a cycle's evidence says of the quality of its work.

use super::build::cycle::Cycle;
use super::build::evidence::{Evidence, TestProof};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quality {
    Sound,
    /// It was sent back from its pull request, or took tests away with a reviewer's consent.
    Doubtful,
    Flawed(Flaw),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    WeakenedTests,
    UnmetCriterion,
    BlockedInReview,
    NoTests,
    TestsProveNothing,
}

impl Quality {
    /// `None` if no work of the cycle was judged.
    pub fn of(cycle: &Cycle) -> Option<Quality> {
        let flaw = match &cycle.evidence {
            Some(evidence) => Flaw::first_in(evidence),
            // Release 0.1.0 kept only this.
            None => (!cycle.has_tests?).then_some(Flaw::NoTests),
        };
        let took_tests_away =
            cycle.evidence.as_ref().is_some_and(|evidence| !evidence.tests.weakened.is_empty());
        Some(match flaw {
            Some(flaw) => Quality::Flawed(flaw),
            None if cycle.was_reworked || took_tests_away => Quality::Doubtful,
            None => Quality::Sound,
        })
    }

    pub fn value(self) -> f64 {
        match self {
            Quality::Sound => 1.0,
            Quality::Doubtful => 0.5,
            Quality::Flawed(_) => 0.0,
        }
    }
}

impl Flaw {
    fn first_in(evidence: &Evidence) -> Option<Flaw> {
        if !evidence.unreviewed().is_empty() {
            Some(Flaw::WeakenedTests)
        } else if evidence.criteria.iter().any(|criterion| criterion.met == Some(false)) {
            Some(Flaw::UnmetCriterion)
        } else if evidence.review.as_ref().is_some_and(|review| !review.has_passed()) {
            Some(Flaw::BlockedInReview)
        } else if !evidence.tests.brings_tests() {
            Some(Flaw::NoTests)
        } else if evidence.proof == Some(TestProof::PassesWithout) {
            Some(Flaw::TestsProveNothing)
        } else {
            None
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Flaw::WeakenedTests => "tests were weakened, and no reviewer passed that",
            Flaw::UnmetCriterion => "an acceptance criterion was not met",
            Flaw::BlockedInReview => "the review blocked it",
            Flaw::NoTests => "no test was added or changed",
            Flaw::TestsProveNothing => "the tests pass without the change",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::build::evidence::{Criterion, Review, Weakening};
    use crate::model::build::verdict::Decision;

    /// Of work that adds a test, after this change to its evidence.
    fn quality(change: impl FnOnce(&mut Evidence)) -> Quality {
        let mut evidence = Evidence::default();
        evidence.tests.added.push("tests/a.sh".into());
        change(&mut evidence);
        let cycle = Cycle { evidence: Some(evidence), has_tests: Some(true), ..Cycle::default() };
        Quality::of(&cycle).unwrap()
    }

    #[test]
    fn each_flaw_in_the_evidence_takes_the_whole_part() {
        let review = |verdict, told_of| Some(Review { verdict, told_of, ..Review::default() });
        let criterion = |met| vec![Criterion { met, ..Criterion::default() }];
        let gone = || vec![Weakening::default()];
        assert_eq!(quality(|e| e.criteria = criterion(None)), Quality::Sound);
        for (quality, flaw) in [
            (quality(|e| e.tests.weakened = gone()), Flaw::WeakenedTests),
            (quality(|e| e.criteria = criterion(Some(false))), Flaw::UnmetCriterion),
            (quality(|e| e.review = review(Decision::Block, Vec::new())), Flaw::BlockedInReview),
            (quality(|e| e.tests.added.clear()), Flaw::NoTests),
            (quality(|e| e.proof = Some(TestProof::PassesWithout)), Flaw::TestsProveNothing),
        ] {
            assert_eq!(quality, Quality::Flawed(flaw));
        }
        let consented = quality(|evidence| {
            evidence.tests.weakened = gone();
            evidence.review = review(Decision::Ship, gone());
        });
        assert_eq!(consented, Quality::Doubtful);
    }

    #[test]
    fn a_cycle_without_evidence_is_judged_by_what_it_kept() {
        let quality = |has_tests| Quality::of(&Cycle { has_tests, ..Cycle::default() });
        assert_eq!(quality(Some(true)), Some(Quality::Sound));
        assert_eq!(quality(Some(false)), Some(Quality::Flawed(Flaw::NoTests)));
        assert_eq!(quality(None), None);
    }
}
