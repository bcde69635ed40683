//! The questions that reports put to the cycles and the calls. Other machines' rows count too.

use anyhow::Result;

use super::Store;
use crate::model::build::cycle::{AgentCall, Cycle};
use crate::model::id::CycleId;
use crate::model::metrics::Day;
use crate::model::race::Race;
use crate::model::time::Time;

const QUARTER_MS: i64 = 900_000;

const AWAITS_REVIEW: &str = "outcome IS 'published_pending_merge'";

/// What some calls cost, as far as that is known.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Spend {
    pub cost_usd: Option<f64>,
    pub calls: usize,
    /// How many of the calls the sum lacks.
    pub unknown: usize,
}

/// One builder's record. Failures of the machine or of ours say nothing about it, and are left out.
#[derive(Default)]
pub struct BuilderRecord {
    pub agent: String,
    pub items: usize,
    /// Without those that await review, which may yet merge.
    pub decided: usize,
    pub merged: usize,
    pub gated: usize,
    pub passed_first_gate: usize,
    pub ms: i64,
}

/// How calls are told apart for a sum: each is a piece of SQL.
#[derive(Clone, Copy)]
pub struct Grouping(&'static str);

impl Grouping {
    /// The start of the quarter of an hour, in milliseconds.
    pub const QUARTER: Grouping = Grouping("CAST(started_at / 900000 * 900000 AS TEXT)");
    pub const REPO: Grouping = Grouping("repo_key");
    pub const AGENT: Grouping = Grouping("agent");
    pub const MODEL: Grouping = Grouping("coalesce(model, '-')");
}

const SHOWN: &str = "(?1 OR level = 'live')";
const TELLS_OF_ITS_BUILDER: &str =
    "ended_at IS NOT NULL AND coalesce(class, '') NOT IN ('env', 'harness')";
const AN_ITEM: &str = "repo_key || '#' || reference";

fn spend(row: &rusqlite::Row) -> Result<(String, Spend)> {
    Ok((row.get(0)?, Spend { cost_usd: row.get(1)?, calls: row.get(2)?, unknown: row.get(3)? }))
}

impl Store {
    /// The last `count`, oldest first.
    pub fn last_cycles(
        &self,
        simulated: bool,
        count: usize,
        only_ended: bool,
    ) -> Result<Vec<Cycle>> {
        let rest = format!(
            "WHERE {SHOWN} AND (ended_at IS NOT NULL OR NOT ?2) ORDER BY started_at DESC, id DESC \
             LIMIT ?3"
        );
        Ok(self
            .select(&rest, (simulated, only_ended, count.min(i32::MAX as usize)))?
            .into_iter()
            .rev()
            .collect())
    }

    pub fn calls_in(&self, cycle: CycleId) -> Result<Vec<AgentCall>> {
        self.select("WHERE cycle_id = ? ORDER BY id", [cycle.0])
    }

    pub fn spend_by(
        &self,
        simulated: bool,
        Grouping(key): Grouping,
        since: Time,
    ) -> Result<Vec<(String, Spend)>> {
        let index = if since == Time(0) { "NOT INDEXED" } else { "" };
        let sql = format!(
            "SELECT {key}, sum(cost_usd), count(*), count(*) - count(cost_usd) FROM calls {index} \
             WHERE {SHOWN} AND started_at >= ?2 GROUP BY 1"
        );
        self.query(&sql, (simulated, since.0), spend)
    }

    /// All that was spent in each builder's cycles and lanes, on their reviews too.
    pub fn spend_by_builder(&self, simulated: bool) -> Result<Vec<(String, Spend)>> {
        let sql = "SELECT coalesce(
                       iif(json_valid(race), race ->> ('$.lanes[' || lane || '].agent'), NULL),
                       cycles.agent), sum(cost_usd), count(*), count(*) - count(cost_usd)
                   FROM calls NOT INDEXED JOIN cycles ON cycles.id = cycle_id
                   WHERE ?1 OR cycles.level = 'live' GROUP BY 1";
        self.query(sql, [simulated], spend)
    }

    /// Those that ran to their end, but for those of cycles that failed through no fault of the builders.
    pub fn races(&self, simulated: bool) -> Result<Vec<Race>> {
        let rest = format!("WHERE race IS NOT NULL AND {SHOWN} AND {TELLS_OF_ITS_BUILDER}");
        let cycles: Vec<Cycle> = self.select(&rest, [simulated])?;
        Ok(cycles.into_iter().filter_map(|cycle| cycle.race).filter(Race::is_decided).collect())
    }

    pub fn merged_items(&self, simulated: bool) -> Result<usize> {
        let sql = format!("SELECT count(*) FROM cycles WHERE {SHOWN} AND outcome = 'delivered'");
        self.query_value(&sql, [simulated])
    }

    /// Over the last `count` cycles.
    pub fn records(&self, simulated: bool, count: usize) -> Result<Vec<BuilderRecord>> {
        let sql = format!(
            "SELECT agent, count(DISTINCT {AN_ITEM}), sum(outcome IS 'delivered'), \
             count(passed_first_gate), coalesce(sum(passed_first_gate), 0), sum(max(ended_at - \
             started_at, 0)), count(DISTINCT iif({AWAITS_REVIEW}, NULL, {AN_ITEM})) \
             FROM cycles WHERE {SHOWN} AND id IN \
             (SELECT id FROM cycles WHERE {SHOWN} ORDER BY started_at DESC LIMIT ?2) \
             AND {TELLS_OF_ITS_BUILDER} GROUP BY agent"
        );
        self.query(&sql, (simulated, count.min(i32::MAX as usize)), |row| {
            let (agent, items, merged, gated, passed_first_gate, ms, decided) = row.try_into()?;
            Ok(BuilderRecord { agent, items, decided, merged, gated, passed_first_gate, ms })
        })
    }

    /// How many live cycles that began since then have left work that awaits review.
    pub fn cycles_awaiting_review(&self, since: Time) -> Result<i64> {
        let sql = format!(
            "SELECT count(*) FROM cycles WHERE started_at >= ? AND level = 'live' AND {AWAITS_REVIEW}"
        );
        self.query_value(&sql, [since.0])
    }

    /// The tallies of the day from `start` to `end`.
    pub fn day(&self, start: Time, end: Time) -> Result<Day> {
        let sql = "SELECT total(cycles), total(delivered), total(fixes), total(stories), \
                   total(failures), total(unattributed), total(attempts), total(busy_ms) FROM \
                   tallies WHERE quarter >= ? AND quarter < ?";
        let read = |row: &rusqlite::Row| {
            let sum = |column| anyhow::Ok(row.get::<_, f64>(column)? as i64);
            Ok(Day {
                day: start.local_day(),
                cycles: sum(0)?,
                delivered: sum(1)?,
                fixes: sum(2)?,
                stories: sum(3)?,
                failures: sum(4)?,
                unattributed: sum(5)?,
                attempts: sum(6)?,
                busy_ms: sum(7)?,
            })
        };
        Ok(self
            .query(sql, [start.0 / QUARTER_MS, end.0 / QUARTER_MS], read)?
            .pop()
            .unwrap_or_default())
    }
}
