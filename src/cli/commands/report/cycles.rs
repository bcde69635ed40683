//! The reports on cycles: the recent ones, one in detail, and all of one item's.

use anyhow::Result;
use serde_json::{Value, json};

use super::{NO_CYCLES, cycle_count, reply};
use crate::cli::call::Call;
use crate::cli::commands::joined;
use crate::cli::output::Reply;
use crate::cli::table::{self, or_dash};
use crate::cli::verb::{Opt, option};
use crate::model::build::cycle::Tokens;
use crate::model::score;
use crate::model::text::{self, percent};
use crate::model::time::{Time, span};
use crate::view::report::cycles::CycleView;
use crate::view::report::dollars;

pub const DETAIL: Opt =
    option("detail", "ID", "One cycle's phases: its number, or an item as REPO#REF");

const USUAL_COUNT: usize = 10;
/// The columns of a bar that stands for a whole cycle.
const BAR_WIDTH: f64 = 30.0;

pub fn runs(call: &Call) -> Result<Reply> {
    let count = cycle_count(call, USUAL_COUNT)?;
    let ctx = call.open()?;
    if let Some(id) = call.value(DETAIL) {
        let view = call.view(&ctx).find_cycle(id)?;
        return reply(&ctx, &view, cycle_facts(&view) + &phase_table(&view));
    }
    let cycles = call.view(&ctx).recent_cycles(count)?;
    reply(&ctx, json!({"runs": cycles}), cycle_table(&cycles))
}

fn cycle_table(cycles: &[CycleView]) -> String {
    let row = |view: &CycleView| {
        let slowest = view.phase_seconds.first().map(|(phase, _)| phase);
        vec![
            view.cycle.id.to_string(),
            view.cycle.started_at.local(),
            view.name(),
            view.cycle.agent.clone(),
            span(view.seconds),
            or_dash(slowest),
            dollars(view.spend.cost_usd),
            view.outcome(),
        ]
    };
    table::table(
        &["cycle", "started", "item", "agent", "took", "slowest", "cost", "outcome"],
        cycles.iter().map(row),
        NO_CYCLES,
    )
}

fn cycle_facts(view: &CycleView) -> String {
    let cycle = &view.cycle;
    let heading = format!("{} of {}, from {}", cycle.id, view.name(), cycle.started_at.local());
    table::fields([
        ("cycle", Some(heading)),
        ("outcome", Some(view.outcome())),
        ("profile", view.profile()),
        ("score", Some(or_dash(view.score))),
        ("tokens", Some(token_line(view.tokens))),
        ("cost", Some(view.spend.words())),
    ])
}

fn phase_table(view: &CycleView) -> String {
    let whole: f64 = view.phase_seconds.iter().map(|(_, seconds)| seconds).sum();
    let rows = view.phase_seconds.iter().map(|&(phase, seconds)| {
        let share = score::ratio(seconds, whole);
        let columns = (share.unwrap_or(0.0) * BAR_WIDTH).ceil() as usize;
        vec![phase.to_string(), span(Some(seconds)), percent(share), "█".repeat(columns)]
    });
    table::table(&["phase", "took", "share", ""], rows, "It has no phases.")
}

fn token_line(tokens: Tokens) -> String {
    let Tokens { input, cache_write, cache_read, output } = tokens;
    format!(
        "in {}, cache write {}, cache read {}, out {}",
        or_dash(input),
        or_dash(cache_write),
        or_dash(cache_read),
        or_dash(output)
    )
}

/// `report story`.
pub fn history(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let history = call.view(&ctx).item_history(&call.item(&ctx)?)?;
    let first = or_dash(history.first_started_at.map(Time::local));
    let last = or_dash(history.last_ended_at.map(Time::local));
    let pulls = history.pull_requests.iter().map(|pull| format!("#{} {}", pull.number, pull.state));
    let mut text = table::fields([
        ("item", Some(text::one_line(&format!("{} {}", history.name, history.title)))),
        ("cycles", Some(history.cycle_count.to_string())),
        ("span", Some(format!("{first} to {last}"))),
        ("at work", Some(span(history.seconds))),
        ("tokens", Some(token_line(history.tokens))),
        ("cost", Some(history.spend.words())),
        ("pulls", Some(joined(pulls, ", ").unwrap_or("none".into()))),
    ]);
    if !history.cycles.is_empty() {
        text += &cycle_table(&history.cycles);
    }
    reply(&ctx, &history, text)
}

pub fn roles(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let cycles = call.view(&ctx).item_history(&call.item(&ctx)?)?.cycles;
    let text = joined(cycles.iter().map(role_lines), "\n").unwrap_or(format!("{NO_CYCLES}\n"));
    let documents: Vec<Value> = cycles.iter().map(role_document).collect();
    reply(&ctx, json!({"cycles": documents}), text)
}

fn role_lines(view: &CycleView) -> String {
    let deciding = view.deciding_review();
    let rows = view.roles.iter().map(|call| {
        let counted = if deciding == Some(call) { " (this verdict counted)" } else { "" };
        vec![
            call.role.to_string(),
            call.agent.clone(),
            or_dash(call.model.as_ref()),
            call.state.to_string(),
            format!("{}{counted}", or_dash(call.result.as_ref())),
        ]
    });
    let calls = table::table(
        &["role", "agent", "model", "state", "returned"],
        rows,
        "No agent was called.",
    );
    format!(
        "Cycle {}, profile {}\n{calls}Outcome: {}\n",
        view.cycle.id,
        or_dash(view.cycle.profile),
        view.outcome()
    )
}

fn role_document(view: &CycleView) -> Value {
    json!({
        "id": view.cycle.id,
        "profile": view.cycle.profile,
        "outcome": view.cycle.outcome,
        "terminus": view.terminus,
        "roles": view.roles,
        "counted": view.deciding_review(),
    })
}
