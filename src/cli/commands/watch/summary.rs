//! The summary with which `watch` ends: how each watched item's last cycle went, and what is left.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use crate::cli::commands::joined;
use crate::cli::output::Reply;
use crate::cli::table;
use crate::model::build::Phase;
use crate::model::id::ItemId;
use crate::model::item::State;
use crate::model::time::span;
use crate::view::View;

const SLOWEST_SHOWN: usize = 5;

#[derive(Serialize)]
struct Summary {
    outcomes: Vec<String>,
    checks: Vec<String>,
    /// How many items are still queued.
    remaining: usize,
    /// The phases that took the most seconds, over all the items.
    slowest: Vec<(Phase, f64)>,
    alerts: Vec<String>,
}

pub fn summary(view: &View, ids: &BTreeSet<ItemId>) -> Result<Reply> {
    let summary = Summary::of(view, ids)?;
    Reply::new(&summary, summary.text())
}

impl Summary {
    fn of(view: &View, ids: &BTreeSet<ItemId>) -> Result<Summary> {
        let mut outcomes = Vec::new();
        let mut checks = Vec::new();
        let mut phase_seconds = BTreeMap::new();
        for &id in ids {
            let item = view.store.item(id)?;
            let name = &item.reference;
            let Some(cycle) = view.store.cycles_of(id)?.pop() else {
                outcomes.push(format!("{name}: {}", item.state));
                continue;
            };
            let last = view.cycle(cycle)?;
            let is_queued_again = item.state == State::Ready;
            let outcome = if is_queued_again { item.state.to_string() } else { last.outcome() };
            outcomes.push(format!("{name}: {outcome}"));
            if let Some(is_green) = last.cycle.is_green {
                checks.push(format!("{name} {}", if is_green { "green" } else { "red" }));
            }
            for (phase, seconds) in last.phase_seconds {
                *phase_seconds.entry(phase).or_insert(0.0) += seconds;
            }
        }
        Ok(Summary {
            outcomes,
            checks,
            remaining: view.store.items(&[State::Ready])?.len(),
            slowest: slowest(phase_seconds),
            alerts: alerts(view)?,
        })
    }

    fn text(&self) -> String {
        let lines_or = |lines: Vec<String>, otherwise: &str| {
            Some(joined(lines, "\n").unwrap_or(otherwise.into()))
        };
        let slowest =
            self.slowest.iter().map(|&(phase, seconds)| format!("{phase} {}", span(Some(seconds))));
        table::fields([
            ("outcome", lines_or(self.outcomes.clone(), "nothing is running")),
            ("checks", lines_or(self.checks.clone(), "-")),
            ("remaining", Some(format!("{} queued", self.remaining))),
            ("slowest", lines_or(slowest.collect(), "-")),
            ("alerts", lines_or(self.alerts.clone(), "none")),
        ])
    }
}

fn slowest(phase_seconds: BTreeMap<Phase, f64>) -> Vec<(Phase, f64)> {
    let mut phases = Vec::from_iter(phase_seconds);
    phases.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    phases.truncate(SLOWEST_SHOWN);
    phases
}

fn alerts(view: &View) -> Result<Vec<String>> {
    let mut alerts = Vec::new();
    for anomaly in view.anomalies(false)? {
        alerts.push(format!("{} {}", anomaly.kind, anomaly.entity_id));
    }
    if let Some(pause) = view.pause()? {
        alerts.push(format!("dispatch is paused: {}", pause.reason));
    }
    Ok(alerts)
}
