//! A cycle's six-part score. A part whose facts are missing is left out, and never counts as 0.

use std::collections::BTreeMap;

use serde::Serialize;

use super::build::cycle::{Cycle, Outcome};
use super::names::Named;

const FEWEST_FOR_A_TREND: usize = 3;

names! {
    Part {
        Outcome = "outcome",
        Correctness = "correctness",
        ScopeFidelity = "scope_fidelity",
        Quality = "quality",
        Efficiency = "efficiency",
        Cleanliness = "cleanliness",
    }
}

impl Part {
    fn weight(self) -> f64 {
        match self {
            Part::Outcome => 3.0,
            Part::Correctness | Part::ScopeFidelity => 2.0,
            Part::Quality | Part::Efficiency | Part::Cleanliness => 1.0,
        }
    }

    /// From 0 to 1.
    pub fn of(self, cycle: &Cycle) -> Option<f64> {
        let outcome = cycle.outcome?;
        let minutes = cycle.duration()?.as_secs_f64() / 60.0;
        match self {
            // A pull request that is still open may yet merge.
            Part::Outcome => (!matches!(outcome, Outcome::Published | Outcome::Unknown))
                .then(|| f64::from(outcome == Outcome::Delivered)),
            Part::Correctness => cycle.is_green.map(f64::from),
            Part::ScopeFidelity => cycle.stayed_in_scope.map(f64::from),
            Part::Quality => cycle
                .has_tests
                .map(|has_tests| f64::from(has_tests) * if cycle.was_reworked { 0.5 } else { 1.0 }),
            // It falls evenly from 1 at the estimate to 0 at twice that.
            Part::Efficiency => cycle
                .estimate_minutes
                .filter(|estimate| *estimate > 0)
                .map(|estimate| (2.0 - minutes / f64::from(estimate)).clamp(0.0, 1.0)),
            Part::Cleanliness => {
                Some(f64::from(cycle.alerts.is_empty() && outcome != Outcome::OrphanTimeout))
            }
        }
    }

    /// The kind and the words of the story that would mend a run of zeros here.
    fn draft(self) -> (&'static str, &'static str) {
        match self {
            Part::Outcome => ("FIX", "Find out why cycles keep ending without a merge"),
            Part::Correctness => ("FIX", "Find out why changes keep failing their checks"),
            Part::ScopeFidelity => {
                ("IDEA", "Write stories that agents neither idle on nor stray from")
            }
            Part::Quality => ("FIX", "Have changes come with tests"),
            Part::Efficiency => {
                ("IDEA", "Split stories, or raise est_min: cycles keep taking twice their estimate")
            }
            Part::Cleanliness => ("FIX", "Find out why cycles keep leaving orphans or alerts"),
        }
    }
}

/// From 1 to 10.
pub fn score(cycle: &Cycle) -> Option<u8> {
    let known =
        Part::ALL.iter().filter_map(|part| Some((part.of(cycle)? * part.weight(), part.weight())));
    let (sum, weight) =
        known.fold((0.0, 0.0), |(sum, all), (value, weight)| (sum + value, all + weight));
    ratio(sum, weight).map(|mean| (1.0 + mean * 9.0).round() as u8)
}

/// Unknown when there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    ratio(sum, count)
}

names! { Trend { Flat = "flat", Up = "up", Down = "down" } }

#[derive(Serialize)]
pub struct Eval {
    pub n: usize,
    pub mean: Option<f64>,
    pub min: Option<u8>,
    /// The later half against the earlier.
    pub trend: Option<Trend>,
    pub scores: Vec<u8>,
    /// Of the cycles where a part is known, the share in which it is full.
    pub hit_rates: BTreeMap<Part, Option<f64>>,
}

impl Eval {
    /// Of cycles that are given oldest first.
    pub fn of(cycles: &[Cycle]) -> Eval {
        let scores: Vec<u8> = cycles.iter().filter_map(score).collect();
        let mean_of = |scores: &[u8]| mean(scores.iter().map(|score| f64::from(*score)));
        let half = scores.len() / 2;
        let trend =
            match mean_of(&scores[scores.len() - half..]).partial_cmp(&mean_of(&scores[..half])) {
                Some(std::cmp::Ordering::Greater) => Trend::Up,
                Some(std::cmp::Ordering::Less) => Trend::Down,
                _ => Trend::Flat,
            };
        let hit_rate = |part: Part| {
            mean(
                cycles
                    .iter()
                    .filter_map(|cycle| part.of(cycle))
                    .map(|value| f64::from(value >= 1.0)),
            )
        };
        Eval {
            n: scores.len(),
            mean: mean_of(&scores),
            min: scores.iter().min().copied(),
            trend: (scores.len() >= FEWEST_FOR_A_TREND).then_some(trend),
            hit_rates: Part::ALL.iter().map(|&part| (part, hit_rate(part))).collect(),
            scores,
        }
    }
}

#[derive(Serialize)]
pub struct Signal {
    pub dimension: Part,
    pub streak: usize,
    pub kind: &'static str,
    pub draft: &'static str,
}

/// The parts that are 0 in each of the last `streak` cycles where they are known.
pub fn signals(cycles: &[Cycle], streak: usize) -> Vec<Signal> {
    let signal = |&dimension: &Part| {
        let zeros = cycles
            .iter()
            .rev()
            .filter_map(|cycle| dimension.of(cycle))
            .take_while(|value| *value == 0.0)
            .count();
        (zeros >= streak).then(|| Signal {
            dimension,
            streak: zeros,
            kind: dimension.draft().0,
            draft: dimension.draft().1,
        })
    };
    Part::ALL.iter().filter_map(signal).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::Time;

    #[test]
    fn unknown_parts_are_left_out_of_the_weights() {
        let ended = Cycle {
            ended_at: Some(Time(15 * 60_000)),
            outcome: Some(Outcome::Delivered),
            ..Cycle::default()
        };
        assert_eq!(score(&ended), Some(10));
        // (3 + 0 + 2 + 0.5 + 0.5 + 1) / 10 = 0.7, and 1 + 0.7 * 9 = 7.3.
        let full = Cycle {
            is_green: Some(false),
            stayed_in_scope: Some(true),
            has_tests: Some(true),
            was_reworked: true,
            estimate_minutes: Some(10),
            ..ended
        };
        assert_eq!(score(&full), Some(7));
        assert_eq!(score(&Cycle::default()), None);
    }
}
