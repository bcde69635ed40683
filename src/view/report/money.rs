//! What it cost, and which agent gives most for that.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::model::id::ItemId;
use crate::model::item::State;
use crate::model::race::Lane;
use crate::model::score::ratio;
use crate::model::time::Time;
use crate::schedule::agents::merit;
use crate::schedule::budget::Budgets;
use crate::store::history::{BuilderRecord, Grouping, Spend};
use crate::view::View;

names! { By { Day = "day", Repo = "repo", Agent = "agent", Model = "model" } }

#[derive(Serialize)]
pub struct Cost {
    pub by: By,
    pub rows: BTreeMap<String, Spend>,
    #[serde(flatten)]
    pub total: Spend,
    pub merged: usize,
    pub per_merged_usd: Option<f64>,
    pub daily_budget_usd: Option<f64>,
    pub daily_left_usd: Option<f64>,
    /// What each item has left of its budget, if it has been started and is queued, active or in review.
    pub items_left_usd: BTreeMap<ItemId, f64>,
    pub repo_budgets: BTreeMap<String, RepoBudget>,
}

#[derive(Serialize)]
pub struct RepoBudget {
    pub daily_budget_usd: f64,
    pub daily_left_usd: f64,
}

#[derive(Serialize)]
pub struct AgentRecord {
    pub agent: String,
    /// How many items it has built.
    pub cases: usize,
    pub merged: usize,
    pub merged_share: Option<f64>,
    /// How many of its cycles reached a gate.
    pub gated: usize,
    pub first_try_share: Option<f64>,
    pub cost_per_merged_usd: Option<f64>,
    pub unknown_cost_calls: usize,
    pub seconds_per_merged: Option<f64>,
    /// All that its cycles and its lanes have cost.
    pub cost_usd: Option<f64>,
    /// How many races it has had a lane in.
    pub races: usize,
    pub races_won: usize,
}

impl AgentRecord {
    /// As in `1 of 3`. `None` if it has never raced.
    pub fn race_record(&self) -> Option<String> {
        (self.races > 0).then(|| format!("{} of {}", self.races_won, self.races))
    }
}

impl View<'_> {
    pub fn spend_by(&self, by: By, since: Time) -> Result<BTreeMap<String, Spend>> {
        let grouping = match by {
            By::Day => Grouping::QUARTER,
            By::Repo => Grouping::REPO,
            By::Agent => Grouping::AGENT,
            By::Model => Grouping::MODEL,
        };
        let mut sums = self.store.spend_by(self.include_simulated, grouping, since)?;
        for (_, item) in self.store.open_sessions_with_items()? {
            let Some(call) = self.live_call(&item)? else { continue };
            if !self.shows(call.level) {
                continue;
            }
            let key = match by {
                By::Day => call.started_at.0.to_string(),
                By::Repo => call.repo_key.clone(),
                By::Agent => call.agent.clone(),
                By::Model => call.model.clone().unwrap_or("-".into()),
            };
            sums.push((key, Spend::of([&call])));
        }
        let mut rows = BTreeMap::<String, Spend>::new();
        for (key, spend) in sums {
            let row = rows
                .entry(if by == By::Day { Time(key.parse()?).local_day() } else { key })
                .or_default();
            *row = row.plus(spend);
        }
        Ok(rows)
    }

    /// All that was spent since then, with the sessions that are still open.
    pub fn spend_since(&self, since: Time) -> Result<Spend> {
        Ok(self.spend_by(By::Agent, since)?.into_values().fold(Spend::default(), Spend::plus))
    }

    /// An interactive session that is still open counts as a call of unknown cost, since reading its
    /// transcript would make `status` slow.
    pub fn spend_today(&self) -> Result<Spend> {
        let midnight = Time::now().local_midnight();
        let sums = self.store.spend_by(self.include_simulated, Grouping::AGENT, midnight)?;
        let open = self.store.open_sessions()?.iter().filter(|it| !it.is_unattended()).count();
        let under_way = Spend { cost_usd: None, calls: open, unknown: open };
        Ok(sums.into_iter().map(|(_, spend)| spend).fold(under_way, Spend::plus))
    }

    /// Of the repositories that have a daily budget of their own.
    fn repo_budgets(&self) -> Result<BTreeMap<String, RepoBudget>> {
        let mut budgets = BTreeMap::new();
        for repo in self.store.repos()? {
            if let Some(budget) = Budgets::of(self.config, &repo.key).repo_daily {
                let spent =
                    self.store.spent_since(Time::now().local_midnight(), Some(&repo.key))?;
                let daily_left_usd = (budget - spent).max(0.0);
                budgets.insert(repo.key, RepoBudget { daily_budget_usd: budget, daily_left_usd });
            }
        }
        Ok(budgets)
    }

    pub fn cost(&self, by: By) -> Result<Cost> {
        let rows = self.spend_by(by, Time(0))?;
        let merged = self.store.merged_items(self.include_simulated)?;
        let total = rows.values().copied().fold(Spend::default(), Spend::plus);
        let daily = self.config.usual.build.daily_budget_usd.as_deref().copied();
        let mut items_left_usd = BTreeMap::new();
        for item in self
            .store
            .items(&[State::Ready, State::Active, State::AwaitingReview])?
            .iter()
            .filter(|item| item.attempts > 0)
        {
            if let Some(budget) = self.config.of(&item.repo_key).build.item_budget_usd.as_deref() {
                items_left_usd.insert(item.id, (budget - self.store.spent_on(item.id)?).max(0.0));
            }
        }
        let daily_left_usd = match daily {
            Some(budget) => Some(
                (budget - self.store.spent_since(Time::now().local_midnight(), None)?).max(0.0),
            ),
            None => None,
        };
        Ok(Cost {
            by,
            rows,
            merged,
            per_merged_usd: total.cost_usd.and_then(|cost| ratio(cost, merged as f64)),
            total,
            daily_budget_usd: daily,
            daily_left_usd,
            items_left_usd,
            repo_budgets: self.repo_budgets()?,
        })
    }

    /// Best first.
    pub fn agent_records(&self) -> Result<Vec<AgentRecord>> {
        let spends: HashMap<String, Spend> =
            self.store.spend_by_builder(self.include_simulated)?.into_iter().collect();
        let mut records = self.store.records(self.include_simulated, usize::MAX)?;
        let races = self.store.races(self.include_simulated)?;
        // One that has only lost has no cycle of its own.
        for lane in races.iter().flat_map(|race| &race.lanes) {
            if !records.iter().any(|record| record.agent == lane.agent) {
                records.push(BuilderRecord { agent: lane.agent.clone(), ..Default::default() });
            }
        }
        records.sort_by(|a, b| merit(b.merged, b.items).total_cmp(&merit(a.merged, a.items)));
        let view = |record: BuilderRecord| {
            let spend = spends.get(&record.agent).copied().unwrap_or_default();
            let merged = record.merged as f64;
            let is_its_own = |lane: &Lane| lane.agent == record.agent;
            AgentRecord {
                cost_usd: spend.cost_usd,
                races: races.iter().filter(|race| race.lanes.iter().any(is_its_own)).count(),
                races_won: races
                    .iter()
                    .filter(|race| race.winner().is_some_and(is_its_own))
                    .count(),
                cases: record.items,
                merged: record.merged,
                merged_share: ratio(merged, record.decided as f64),
                gated: record.gated,
                first_try_share: ratio(record.passed_first_gate as f64, record.gated as f64),
                cost_per_merged_usd: spend.cost_usd.and_then(|cost| ratio(cost, merged)),
                unknown_cost_calls: spend.unknown,
                seconds_per_merged: ratio(record.ms as f64 / 1e3, merged),
                agent: record.agent,
            }
        };
        Ok(records.into_iter().map(view).collect())
    }
}
