//! The reports on what was spent, and on what each agent gave for it. A sum that lacks some calls'
//! costs says so.

use anyhow::Result;
use serde_json::json;

use super::{NO_CYCLES, reply};
use crate::cli::call::Call;
use crate::cli::commands::joined;
use crate::cli::output::Reply;
use crate::cli::table;
use crate::cli::verb::{Opt, option};
use crate::model::text::percent;
use crate::model::time::span;
use crate::view::report::dollars;
use crate::view::report::money::{AgentRecord, Cost};

pub const BY: Opt = option("by", "WHAT", "Sum by day, repo, agent or model");

pub fn cost(call: &Call) -> Result<Reply> {
    let by = call.choice(BY)?.unwrap_or_default();
    let ctx = call.open()?;
    let cost = call.view(&ctx).cost(by)?;
    let rows = cost
        .rows
        .iter()
        .map(|(key, spend)| vec![key.clone(), spend.calls.to_string(), spend.words()]);
    let sums =
        table::table(&[&by.to_string(), "calls", "cost"], rows, "No agent has been called yet.");
    reply(&ctx, &cost, sums + &totals_and_budgets(&cost))
}

fn totals_and_budgets(cost: &Cost) -> String {
    let lacks_every_call = cost.total.cost_usd.is_none() && cost.total.calls > 0;
    let total = if lacks_every_call {
        format!("- (lacks all {} calls)", cost.total.calls)
    } else {
        cost.total.words()
    };
    let per_merged = format!("{} ({} merged)", dollars(cost.per_merged_usd), cost.merged);
    let left_today = match cost.daily_budget_usd {
        Some(budget) => format!("{} of {}", dollars(cost.daily_left_usd), dollars(Some(budget))),
        None if cost.repo_budgets.is_empty() => "no budget is set".into(),
        None => "no budget is set for all repositories together".into(),
    };
    let repo_budgets = cost.repo_budgets.iter().map(|(key, repo)| {
        let left = dollars(Some(repo.daily_left_usd));
        format!("{key} has {left} of {} left today", dollars(Some(repo.daily_budget_usd)))
    });
    let item_budgets = cost
        .items_left_usd
        .iter()
        .map(|(id, left)| format!("item {id} has {} left", dollars(Some(*left))));
    table::fields([
        ("total so far", Some(total)),
        ("per merged item", Some(per_merged)),
        ("left today", Some(left_today)),
        ("repo budgets", joined(repo_budgets, "\n")),
        ("item budgets", joined(item_budgets, "\n")),
    ])
}

pub fn agents(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let records = call.view(&ctx).agent_records()?;
    let headings =
        ["agent", "items", "merged", "first-try gates", "cost per merge", "time per merge"];
    let mut text = table::table(&headings, records.iter().map(agent_row), NO_CYCLES);
    let racers: Vec<Vec<String>> = records.iter().filter_map(racer_row).collect();
    if !racers.is_empty() {
        text += "\n";
        text += &table::table(&["agent", "races won", "spent in all"], racers, "");
    }
    reply(&ctx, json!({"agents": records}), text)
}

fn racer_row(record: &AgentRecord) -> Option<Vec<String>> {
    let cost = cost_cell(record.cost_usd, record);
    Some(vec![record.agent.clone(), record.race_record()?, cost])
}

fn agent_row(record: &AgentRecord) -> Vec<String> {
    let cost = cost_cell(record.cost_per_merged_usd, record);
    vec![
        record.agent.clone(),
        record.cases.to_string(),
        percent(record.merged_share),
        format!("{} of {}", percent(record.first_try_share), record.gated),
        cost,
        span(record.seconds_per_merged),
    ]
}

fn cost_cell(cost: Option<f64>, record: &AgentRecord) -> String {
    match record.unknown_cost_calls {
        unknown @ 1.. if cost.is_some() => format!("{} (lacks {unknown} calls)", dollars(cost)),
        _ => dollars(cost),
    }
}
