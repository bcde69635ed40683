//! How each lane of a race fared, and whose work goes on.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::build::evidence::{Evidence, Review, TestProof};
use super::item::Checkout;

names! {
    /// How far a lane got, from the worst to the best.
    Standing {
        /// The race is under way, or was cut short.
        Undecided = "undecided",
        /// It was still at work when another won.
        Stopped = "stopped",
        NoWork = "no_work",
        /// Its agent failed or asked a question, or its gates could not run.
        Unfinished = "unfinished",
        /// It is below a failure, since that can still be repaired with the tests in place.
        WeakenedTests = "weakened_tests",
        FailedGates = "failed_gates",
        /// It passed the gates, with tests that pass without its change too.
        Unproven = "unproven",
        Blocked = "blocked",
        /// It passed the gates, and no reviewer gave a verdict.
        Unreviewed = "unreviewed",
        Won = "won",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lane {
    pub number: u32,
    pub agent: String,
    pub standing: Standing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Race {
    /// By their numbers, from 0. At most one of them has won.
    pub lanes: Vec<Lane>,
    /// The number of the lane whose work went on: the winner, or else the best.
    pub taken: Option<u32>,
}

impl Race {
    /// Of lanes that stand alike, the first is taken.
    pub fn of(lanes: Vec<Lane>) -> Race {
        let with_work = lanes.iter().filter(|lane| lane.standing > Standing::NoWork);
        let taken = with_work.min_by_key(|lane| Reverse(lane.standing)).map(|lane| lane.number);
        Race { lanes, taken }
    }

    pub fn lane(&self, number: u32) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.number == number)
    }

    pub fn is_decided(&self) -> bool {
        self.lanes.iter().all(|lane| lane.standing != Standing::Undecided)
    }

    pub fn winner(&self) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.standing == Standing::Won)
    }

    /// One for each lane.
    pub fn lines(&self) -> Vec<String> {
        let line = |lane: &Lane| {
            let went_on = self.taken == Some(lane.number) && lane.standing != Standing::Won;
            let more = if went_on { "; none won, so its work went on" } else { "" };
            format!("lane {}, {}: {}{more}", lane.number, lane.agent, lane.standing.words())
        };
        self.lanes.iter().map(line).collect()
    }
}

impl Standing {
    /// What it comes to, once the lane's evidence is read. The phases let work through that is then
    /// left for a person, and such work wins no race.
    pub fn given(self, evidence: &Evidence) -> Standing {
        let is_weakened = !evidence.unreviewed().is_empty();
        let is_unproven = evidence.proof == Some(TestProof::PassesWithout)
            && !evidence.review.as_ref().is_some_and(Review::has_passed);
        match self {
            Standing::Won if is_weakened => Standing::WeakenedTests,
            Standing::Won | Standing::FailedGates if is_unproven => Standing::Unproven,
            standing => standing,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Standing::Undecided => "has no result",
            Standing::Stopped => "was stopped when another won",
            Standing::NoWork => "left no work",
            Standing::Unfinished => "did not finish",
            Standing::WeakenedTests => "weakened tests, which no reviewer passed",
            Standing::FailedGates => "did not pass the gates",
            Standing::Unproven => "has tests that pass without its change",
            Standing::Blocked => "was blocked in review",
            Standing::Unreviewed => "passed the gates, and got no review",
            Standing::Won => "won",
        }
    }
}

/// Where a lane works, beside the item's own checkout.
pub fn checkout_of(own: &Checkout, lane: u32) -> Checkout {
    let own_name = own.path.file_name().unwrap_or_default().display();
    Checkout {
        path: own.path.with_file_name(format!(".{own_name}.lane-{lane}.tmp")),
        branch: format!("{}.lane-{lane}", own.branch),
        ..own.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::Standing::*;
    use super::*;
    use crate::model::build::verdict::Decision;

    fn taken(standings: &[Standing]) -> Option<u32> {
        let lane = |(number, &standing)| Lane { number, standing, ..Lane::default() };
        Race::of((0..).zip(standings).map(lane).collect()).taken
    }

    #[test]
    fn doubtful_tests_win_only_once_a_reviewer_has_passed_them() {
        let mut evidence = Evidence::default();
        assert_eq!(Won.given(&evidence), Won);
        evidence.proof = Some(TestProof::PassesWithout);
        assert_eq!(Won.given(&evidence), Unproven);
        assert_eq!(FailedGates.given(&evidence), Unproven);
        evidence.tests.weakened.push(Default::default());
        assert_eq!(Won.given(&evidence), WeakenedTests);
        let told_of = evidence.tests.weakened.clone();
        evidence.review = Some(Review { verdict: Decision::Ship, told_of, ..Review::default() });
        assert_eq!(Won.given(&evidence), Won);
    }

    #[test]
    fn the_winner_goes_on_or_else_the_first_of_the_best_that_has_work() {
        assert_eq!(taken(&[Blocked, Stopped, Won]), Some(2));
        assert_eq!(taken(&[FailedGates, Blocked, Blocked]), Some(1));
        assert_eq!(taken(&[WeakenedTests, FailedGates, Unfinished]), Some(1));
        assert_eq!(taken(&[NoWork, NoWork]), None);
    }
}
