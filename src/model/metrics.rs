//! The four readings by which a fortnight of work is judged, each against its target.
//!
//! A reading with nothing to be worked out from is unknown, and never 0.

use serde::Serialize;

use super::score::ratio;

pub const DAYS: usize = 14;
/// A day counts towards autonomy only with this many unattended attempts that were not idle.
const ATTEMPTS_IN_A_DAY: i64 = 6;

/// The cycles that began on one local day, and have ended.
#[derive(Clone, Default, Serialize)]
pub struct Day {
    pub day: String,
    pub cycles: i64,
    pub delivered: i64,
    pub fixes: i64,
    pub stories: i64,
    pub failures: i64,
    pub unattributed: i64,
    pub attempts: i64,
    pub busy_ms: i64,
}

#[derive(Serialize)]
pub struct Reading {
    pub current: Option<f64>,
    pub target: &'static str,
    pub met: Option<bool>,
    /// What it was worked out from, or what is lacking.
    pub reason: String,
}

#[derive(Serialize)]
pub struct Metrics {
    /// In hours.
    pub autonomy: Reading,
    pub delivery_rate: Reading,
    pub fix_tax: Reading,
    pub attribution_errors: Reading,
    pub days: Vec<Day>,
}

impl Metrics {
    /// `awaiting_review` is how many of those days' cycles have left work that may yet merge.
    pub fn of(days: Vec<Day>, awaiting_review: i64) -> Metrics {
        Metrics {
            autonomy: autonomy(&days),
            delivery_rate: delivery_rate(&days, awaiting_review),
            fix_tax: fix_tax(&days),
            attribution_errors: attribution_errors(&days),
            days,
        }
    }

    /// Each reading with its name, and its value in words.
    pub fn readings(&self) -> [(&'static str, String, &Reading); 4] {
        [
            self.autonomy.shown("autonomy", |hours| format!("{hours:.1}h")),
            self.delivery_rate.shown("delivery rate", |rate| format!("{:.0}%", rate * 100.0)),
            self.fix_tax.shown("fix tax", |tax| format!("{tax:.2}x")),
            self.attribution_errors.shown("attribution errors", |errors| errors.to_string()),
        ]
    }
}

impl Reading {
    fn shown(&self, name: &'static str, words: fn(f64) -> String) -> (&'static str, String, &Self) {
        (name, self.current.map_or("-".into(), words), self)
    }
}

fn total(days: &[Day], count: fn(&Day) -> i64) -> i64 {
    days.iter().map(count).sum()
}

/// The hours of unattended work, on the days that had enough attempts to count.
fn autonomy(days: &[Day]) -> Reading {
    const HOUR_MS: f64 = 3.6e6;
    let hours: Vec<f64> = days
        .iter()
        .filter(|day| day.attempts >= ATTEMPTS_IN_A_DAY)
        .map(|day| (day.busy_ms as f64 / HOUR_MS).min(24.0))
        .collect();
    let current: Option<f64> = (!hours.is_empty()).then(|| hours.iter().sum());
    Reading {
        current,
        target: ">= 72h",
        met: current.map(|hours| hours >= 72.0),
        reason: format!("{} days had {ATTEMPTS_IN_A_DAY} unattended attempts or more", hours.len()),
    }
}

/// The share that merged, of the cycles whose fate is known.
fn delivery_rate(days: &[Day], awaiting_review: i64) -> Reading {
    let delivered = total(days, |day| day.delivered);
    let cycles = total(days, |day| day.cycles) - awaiting_review;
    let current = ratio(delivered as f64, cycles as f64);
    Reading {
        current,
        target: ">= 60%",
        met: current.map(|rate| rate >= 0.6),
        reason: match awaiting_review {
            0 => format!("{delivered} of {cycles} cycles merged"),
            more => {
                format!("{delivered} of {cycles} cycles merged, without {more} awaiting review")
            }
        },
    }
}

/// How many fixes merged for each story.
fn fix_tax(days: &[Day]) -> Reading {
    let fixes = total(days, |day| day.fixes);
    let stories = total(days, |day| day.stories);
    let current = ratio(fixes as f64, stories as f64);
    Reading {
        current,
        target: "< 1x",
        met: current.map(|tax| tax < 1.0),
        reason: format!("{fixes} FIX and {stories} US items merged"),
    }
}

/// How many failures have no known cause.
fn attribution_errors(days: &[Day]) -> Reading {
    let unattributed = total(days, |day| day.unattributed);
    let failures = total(days, |day| day.failures);
    let current = (failures > 0).then_some(unattributed as f64);
    Reading {
        current,
        target: "= 0",
        met: current.map(|errors| errors == 0.0),
        reason: format!("{unattributed} of {failures} failures have no known cause"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(days: Vec<Day>) -> [(String, Option<bool>); 4] {
        Metrics::of(days, 0).readings().map(|(_, value, reading)| (value, reading.met))
    }

    #[test]
    fn with_nothing_to_go_on_every_reading_is_unknown() {
        for (value, met) in read(vec![Day::default()]) {
            assert_eq!(value, "-");
            assert_eq!(met, None);
        }
    }

    #[test]
    fn autonomy_counts_only_busy_days_and_at_most_24_hours_of_each() {
        let day =
            |attempts, hours: i64| Day { attempts, busy_ms: hours * 3_600_000, ..Day::default() };
        assert_eq!(read(vec![day(6, 30), day(5, 10), day(9, 2)])[0], ("26.0h".into(), Some(false)));
        assert_eq!(read(vec![day(6, 24); 3])[0], ("72.0h".into(), Some(true)));
    }

    #[test]
    fn each_target_is_judged_at_its_edge() {
        let day =
            Day { cycles: 5, delivered: 3, fixes: 1, stories: 1, failures: 2, ..Day::default() };
        let [_, delivery_rate, fix_tax, errors] = read(vec![day; 2]);
        assert_eq!(delivery_rate, ("60%".into(), Some(true)));
        assert_eq!(fix_tax, ("1.00x".into(), Some(false)));
        assert_eq!(errors, ("0".into(), Some(true)));
    }
}
