//! Whether it is getting better.

use anyhow::Result;
use serde::Serialize;

use super::money::By;
use crate::model::metrics::{DAYS, Day, Metrics};
use crate::model::score::{self, Eval, Signal};
use crate::model::time::{HOUR, Time};
use crate::view::View;

/// How far back a streak is looked for, beyond its own length.
const LOOKBACK: usize = 100;

#[derive(Serialize)]
pub struct Daily {
    pub day: String,
    pub cost_usd: Option<f64>,
    pub delivered: i64,
    pub mean_score: Option<f64>,
}

/// When each day of the window begins, and when the last ends. A local day is not always 24 hours.
fn midnights() -> Vec<Time> {
    let tomorrow = (Time::now().local_midnight() + 36 * HOUR).local_midnight();
    let mut midnights: Vec<Time> =
        std::iter::successors(Some(tomorrow), |later| Some((*later - 12 * HOUR).local_midnight()))
            .take(DAYS + 1)
            .collect();
    midnights.reverse();
    midnights
}

impl View<'_> {
    pub fn metrics(&self) -> Result<Metrics> {
        Ok(Metrics::of(
            midnights()
                .windows(2)
                .map(|day| self.store.day(day[0], day[1]))
                .collect::<Result<_>>()?,
        ))
    }

    pub fn eval(&self, count: usize) -> Result<Eval> {
        Ok(Eval::of(&self.store.last_cycles(self.include_simulated, count, true)?))
    }

    pub fn signals(&self, streak: usize) -> Result<Vec<Signal>> {
        Ok(score::signals(
            &self.store.last_cycles(
                self.include_simulated,
                streak.saturating_add(LOOKBACK),
                true,
            )?,
            streak,
        ))
    }

    pub fn daily(&self) -> Result<Vec<Daily>> {
        let midnights = midnights();
        let spend = self.spend_by(By::Day, midnights[0])?;
        let mut cycles = self.store.cycles_since(midnights[0])?;
        cycles.retain(|cycle| self.shows(cycle.level));
        let daily = |(day, bounds): (Day, &[Time])| {
            let own =
                cycles.iter().filter(|cycle| (bounds[0]..bounds[1]).contains(&cycle.started_at));
            let mean_score = score::mean(own.filter_map(score::score).map(f64::from));
            Daily {
                cost_usd: spend.get(&day.day).and_then(|spend| spend.cost_usd),
                delivered: day.delivered,
                mean_score,
                day: day.day,
            }
        };
        Ok(self.metrics()?.days.into_iter().zip(midnights.windows(2)).map(daily).collect())
    }
}
