//! A cycle's six-part score. A part whose facts are missing is left out, and never counts as 0.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::Serialize;

use super::build::cycle::{Cycle, Outcome};
use super::names::Named;
use super::quality::Quality;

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

    /// From 0 to 1, or `None` if the cycle has not ended or lacks the facts.
    pub fn of(self, cycle: &Cycle) -> Option<f64> {
        let outcome = cycle.outcome?;
        let minutes = cycle.duration()?.as_secs_f64() / 60.0;
        match self {
            // A pull request that is still open may yet merge.
            Part::Outcome if matches!(outcome, Outcome::Published | Outcome::Unknown) => None,
            Part::Outcome => Some(f64::from(outcome == Outcome::Delivered)),
            Part::Correctness => cycle.is_green.map(f64::from),
            Part::ScopeFidelity => cycle.stayed_in_scope.map(f64::from),
            Part::Quality => Some(Quality::of(cycle)?.value()),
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
}

/// The weighted mean of the parts that are known, from 1 to 10.
pub fn score(cycle: &Cycle) -> Option<u8> {
    let mut sum = 0.0;
    let mut weight = 0.0;
    for part in Part::ALL {
        if let Some(value) = part.of(cycle) {
            sum += value * part.weight();
            weight += part.weight();
        }
    }
    let mean = ratio(sum, weight)?;
    Some((1.0 + mean * 9.0).round() as u8)
}

/// Unknown when there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// Unknown when there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    ratio(sum, count)
}

fn mean_score(scores: &[u8]) -> Option<f64> {
    mean(scores.iter().map(|score| f64::from(*score)))
}

names! { Trend { Flat = "flat", Up = "up", Down = "down" } }

impl Trend {
    /// Of scores that are given oldest first. The middle one of an odd number is in neither half.
    fn of(scores: &[u8]) -> Option<Trend> {
        if scores.len() < FEWEST_FOR_A_TREND {
            return None;
        }
        let half = scores.len() / 2;
        let earlier = mean_score(&scores[..half])?;
        let later = mean_score(&scores[scores.len() - half..])?;
        Some(match later.total_cmp(&earlier) {
            Ordering::Greater => Trend::Up,
            Ordering::Less => Trend::Down,
            Ordering::Equal => Trend::Flat,
        })
    }
}

/// A summary of the scores of some cycles.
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
        let hit_rate = |part: Part| {
            let values = cycles.iter().filter_map(|cycle| part.of(cycle));
            mean(values.map(|value| f64::from(value >= 1.0)))
        };
        Eval {
            n: scores.len(),
            mean: mean_score(&scores),
            min: scores.iter().min().copied(),
            trend: Trend::of(&scores),
            hit_rates: Part::ALL.iter().map(|&part| (part, hit_rate(part))).collect(),
            scores,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::Time;

    #[test]
    fn a_trend_compares_the_halves_of_at_least_three_scores() {
        assert_eq!(Trend::of(&[1, 10]), None);
        assert_eq!(Trend::of(&[5, 10, 5]), Some(Trend::Flat));
        assert_eq!(Trend::of(&[4, 6, 5, 6]), Some(Trend::Up));
        assert_eq!(Trend::of(&[9, 1, 8]), Some(Trend::Down));
    }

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
