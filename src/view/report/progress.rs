//! Whether the work is getting better: the last days' metrics, the cycles' scores, and the parts of
//! the score that stay at zero. Days begin at local midnight.

use anyhow::Result;
use serde::Serialize;

use super::money::By;
use crate::model::build::cycle::Cycle;
use crate::model::metrics::{DAYS, Metrics};
use crate::model::score::{self, Eval};
use crate::model::signal::Signal;
use crate::model::time::{HOUR, Time};
use crate::ops::signals;
use crate::view::View;

/// One day of the charts.
#[derive(Serialize)]
pub struct Daily {
    pub day: String,
    pub cost_usd: Option<f64>,
    pub delivered: i64,
    pub mean_score: Option<f64>,
}

/// When each day of the window begins, and when the last ends.
fn midnights() -> Vec<Time> {
    // A local day is not always 24 hours, so each step goes to about noon and rounds down.
    let mut midnight = (Time::now().local_midnight() + 36 * HOUR).local_midnight();
    let mut midnights = vec![midnight];
    for _ in 0..DAYS {
        midnight = (midnight - 12 * HOUR).local_midnight();
        midnights.push(midnight);
    }
    midnights.reverse();
    midnights
}

impl View<'_> {
    pub fn metrics(&self) -> Result<Metrics> {
        self.store.read(|| {
            let midnights = midnights();
            let mut days = Vec::new();
            for bounds in midnights.windows(2) {
                days.push(self.store.day(bounds[0], bounds[1])?);
            }
            Ok(Metrics::of(days, self.store.cycles_awaiting_review(midnights[0])?))
        })
    }

    /// The scores of the last `count` cycles that have ended.
    pub fn eval(&self, count: usize) -> Result<Eval> {
        Ok(Eval::of(&self.ended_cycles(count)?))
    }

    /// The parts of the score that have been zero for at least the last `streak` cycles.
    pub fn signals(&self, streak: usize) -> Result<Vec<Signal>> {
        signals::current(self.ctx, streak, self.include_simulated)
    }

    fn ended_cycles(&self, count: usize) -> Result<Vec<Cycle>> {
        let only_ended = true;
        self.store.last_cycles(self.include_simulated, count, only_ended)
    }

    /// Each day of the window, oldest first.
    pub fn daily(&self) -> Result<Vec<Daily>> {
        let midnights = midnights();
        let spend = self.spend_by(By::Day, midnights[0])?;
        let mut cycles = self.store.cycles_since(midnights[0])?;
        cycles.retain(|cycle| self.shows(cycle.level));
        let mut daily = Vec::new();
        for (day, bounds) in self.metrics()?.days.into_iter().zip(midnights.windows(2)) {
            let hours = bounds[0]..bounds[1];
            let started = cycles.iter().filter(|cycle| hours.contains(&cycle.started_at));
            daily.push(Daily {
                cost_usd: spend.get(&day.day).and_then(|spend| spend.cost_usd),
                delivered: day.delivered,
                mean_score: score::mean(started.filter_map(score::score).map(f64::from)),
                day: day.day,
            });
        }
        Ok(daily)
    }
}
