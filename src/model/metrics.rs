//! The four readings by which a fortnight is judged.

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
    pub fn of(days: Vec<Day>) -> Metrics {
        let sum = |count: fn(&Day) -> i64| days.iter().map(count).sum::<i64>();
        let reading = |current: Option<f64>, target, is_met: fn(f64) -> bool, reason| Reading {
            current,
            target,
            met: current.map(is_met),
            reason,
        };
        let hours: Vec<f64> = days
            .iter()
            .filter(|day| day.attempts >= ATTEMPTS_IN_A_DAY)
            .map(|day| (day.busy_ms as f64 / 3.6e6).min(24.0))
            .collect();
        let cycles = sum(|day| day.cycles);
        let delivered = sum(|day| day.delivered);
        let fixes = sum(|day| day.fixes);
        let stories = sum(|day| day.stories);
        let failures = sum(|day| day.failures);
        let unattributed = sum(|day| day.unattributed);
        Metrics {
            autonomy: reading(
                hours.iter().copied().reduce(|a, b| a + b),
                ">= 72h",
                |hours| hours >= 72.0,
                format!("{} days had {ATTEMPTS_IN_A_DAY} unattended attempts or more", hours.len()),
            ),
            delivery_rate: reading(
                ratio(delivered as f64, cycles as f64),
                ">= 60%",
                |rate| rate >= 0.6,
                format!("{delivered} of {cycles} cycles merged"),
            ),
            fix_tax: reading(
                ratio(fixes as f64, stories as f64),
                "< 1x",
                |tax| tax < 1.0,
                format!("{fixes} FIX and {stories} US items merged"),
            ),
            attribution_errors: reading(
                (failures > 0).then_some(unattributed as f64),
                "= 0",
                |errors| errors == 0.0,
                format!("{unattributed} of {failures} failures have no known cause"),
            ),
            days,
        }
    }

    /// Each reading with its name, and its value in words.
    pub fn readings(&self) -> [(&'static str, String, &Reading); 4] {
        let shown =
            |reading: &Reading, words: fn(f64) -> String| reading.current.map_or("-".into(), words);
        [
            ("autonomy", shown(&self.autonomy, |hours| format!("{hours:.1}h")), &self.autonomy),
            (
                "delivery rate",
                shown(&self.delivery_rate, |rate| format!("{:.0}%", rate * 100.0)),
                &self.delivery_rate,
            ),
            ("fix tax", shown(&self.fix_tax, |tax| format!("{tax:.2}x")), &self.fix_tax),
            (
                "attribution errors",
                shown(&self.attribution_errors, |errors| errors.to_string()),
                &self.attribution_errors,
            ),
        ]
    }
}
