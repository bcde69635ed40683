//! The reports, in the terminal.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::table::{self, or_dash};
use crate::cli::verb::{Opt, option};
use crate::model::build::cycle::Tokens;
use crate::model::score;
use crate::model::score::Trend;
use crate::model::text::{self, percent};
use crate::model::time::{Time, span};
use crate::ops::{Ctx, history};
use crate::view::report::cycles::CycleView;
use crate::view::report::dollars;

pub const DETAIL: Opt =
    option("detail", "ID", "One cycle's phases: its number, or an item as REPO#REF");
pub const BY: Opt = option("by", "WHAT", "Sum by day, repo, agent or model");
pub const STREAK: Opt = option("streak", "N", "How many zeros in a row make a signal, if not 3");

const BAR: usize = 30;
const NO_CYCLES: &str = "No cycles yet.";

/// Every report covers the other machines too, as of the last sync.
fn reply(ctx: &Ctx, report: impl Serialize, text: String) -> Result<Reply> {
    let mut document = json!(report);
    let sync = ctx.view().shared_sync()?;
    let note = sync.as_ref().map_or(String::new(), |sync| text::one_line(&sync.sentence()) + "\n");
    document["sync"] = json!(sync);
    Reply::new(document, text + &note)
}

fn count(call: &Call, usual: usize) -> Result<usize> {
    call.operand(0)
        .map_or(Some(usual), |count| count.parse().ok().filter(|count| *count > 0))
        .ok_or_else(|| misuse!("N is a number of cycles, from 1"))
}

fn tokens(tokens: Tokens) -> String {
    let Tokens { input, cache_write, cache_read, output } = tokens;
    format!(
        "in {}, cache write {}, cache read {}, out {}",
        or_dash(input),
        or_dash(cache_write),
        or_dash(cache_read),
        or_dash(output)
    )
}

fn cycles(cycles: &[CycleView]) -> String {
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

pub fn runs(call: &Call) -> Result<Reply> {
    let (count, ctx) = (count(call, 10)?, call.open()?);
    let Some(id) = call.value(DETAIL) else {
        let runs = call.view(&ctx).runs(count)?;
        return reply(&ctx, json!({"runs": runs}), cycles(&runs));
    };
    let view = call.view(&ctx).find_cycle(id)?;
    let whole: f64 = view.phase_seconds.iter().map(|(_, seconds)| seconds).sum();
    let bars = view.phase_seconds.iter().map(|(phase, seconds)| {
        let share = score::ratio(*seconds, whole);
        vec![
            phase.to_string(),
            span(Some(*seconds)),
            percent(share),
            "█".repeat((share.unwrap_or(0.0) * BAR as f64).ceil() as usize),
        ]
    });
    let facts = table::fields([
        (
            "cycle",
            Some(format!(
                "{} of {}, from {}",
                view.cycle.id,
                view.name(),
                view.cycle.started_at.local()
            )),
        ),
        ("outcome", Some(view.outcome())),
        (
            "profile",
            view.cycle.profile.map(|profile| {
                format!("{profile}: {}", or_dash(view.cycle.profile_reason.as_ref()))
            }),
        ),
        ("score", Some(or_dash(view.score))),
        ("tokens", Some(tokens(view.tokens))),
        ("cost", Some(view.spend.words())),
    ]);
    reply(
        &ctx,
        &view,
        facts + &table::table(&["phase", "took", "share", ""], bars, "It has no phases."),
    )
}

pub fn story(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let story = call.view(&ctx).story(&call.item(&ctx)?)?;
    let pulls: Vec<String> =
        story.pull_requests.iter().map(|pull| format!("#{} {}", pull.number, pull.state)).collect();
    let facts = table::fields([
        ("item", Some(text::one_line(&format!("{} {}", story.name, story.title)))),
        ("cycles", Some(story.cycles.to_string())),
        (
            "span",
            Some(format!(
                "{} to {}",
                or_dash(story.first_started_at.map(Time::local)),
                or_dash(story.last_ended_at.map(Time::local))
            )),
        ),
        ("at work", Some(span(story.seconds))),
        ("tokens", Some(tokens(story.tokens))),
        ("cost", Some(story.spend.words())),
        ("pulls", Some(if pulls.is_empty() { "none".into() } else { pulls.join(", ") })),
    ]);
    reply(
        &ctx,
        &story,
        facts + &if story.history.is_empty() { String::new() } else { cycles(&story.history) },
    )
}

pub fn cost(call: &Call) -> Result<Reply> {
    let by = call.choice(BY)?.unwrap_or_default();
    let ctx = call.open()?;
    let cost = call.view(&ctx).cost(by)?;
    let rows = cost
        .rows
        .iter()
        .map(|(key, spend)| vec![key.clone(), spend.calls.to_string(), spend.words()]);
    let items: Vec<String> = cost
        .items_left_usd
        .iter()
        .map(|(id, left)| format!("item {id} has {} left", dollars(Some(*left))))
        .collect();
    let facts = table::fields([
        (
            "total",
            Some(if cost.total.cost_usd.is_none() && cost.total.calls > 0 {
                format!("- (lacks all {} calls)", cost.total.calls)
            } else {
                cost.total.words()
            }),
        ),
        (
            "per merged item",
            Some(format!("{} ({} merged)", dollars(cost.per_merged_usd), cost.merged)),
        ),
        (
            "left today",
            Some(cost.daily_budget_usd.map_or("no budget is set".into(), |budget| {
                format!("{} of {}", dollars(cost.daily_left_usd), dollars(Some(budget)))
            })),
        ),
        ("item budgets", Some(items.join("\n")).filter(|all| !all.is_empty())),
    ]);
    reply(
        &ctx,
        &cost,
        table::table(&[&by.to_string(), "calls", "cost"], rows, "No agent has been called yet.")
            + &facts,
    )
}

pub fn roles(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let history = call.view(&ctx).story(&call.item(&ctx)?)?.history;
    let relay = |view: &CycleView| {
        let rows = view.roles.iter().map(|role| {
            let counted =
                if view.deciding_review() == Some(role) { " (this verdict counted)" } else { "" };
            vec![
                role.role.to_string(),
                role.agent.clone(),
                or_dash(role.model.as_ref()),
                role.state.to_string(),
                format!("{}{counted}", or_dash(role.result.as_ref())),
            ]
        });
        let calls = table::table(
            &["role", "agent", "model", "state", "returned"],
            rows,
            "No agent was called.",
        );
        format!(
            "Cycle {}, profile {}\n{calls}The relay ended: {}, {}\n",
            view.cycle.id,
            or_dash(view.cycle.profile),
            or_dash(view.terminus),
            view.outcome()
        )
    };
    let text = if history.is_empty() {
        format!("{NO_CYCLES}\n")
    } else {
        history.iter().map(relay).collect::<Vec<_>>().join("\n")
    };
    let cycles = history.iter().map(|view| {
        json!({
            "id": view.cycle.id,
            "profile": view.cycle.profile,
            "outcome": view.cycle.outcome,
            "terminus": view.terminus,
            "roles": view.roles,
            "counted": view.deciding_review(),
        })
    });
    reply(&ctx, json!({"cycles": cycles.collect::<Vec<_>>()}), text)
}

pub fn eval(call: &Call) -> Result<Reply> {
    let (count, ctx) = (count(call, 14)?, call.open()?);
    let eval = call.view(&ctx).eval(count)?;
    let trend = eval.trend.map_or("- (it needs 3 cycles)", |trend| match trend {
        Trend::Up => "↑ up",
        Trend::Down => "↓ down",
        Trend::Flat => "→ flat",
    });
    let facts = table::fields([
        ("cycles", Some(eval.n.to_string())),
        ("mean", Some(or_dash(eval.mean.map(|mean| format!("{mean:.1} of 10"))))),
        ("lowest", Some(or_dash(eval.min))),
        ("trend", Some(trend.into())),
    ]);
    let rates = table::table(
        &["part", "hit rate"],
        eval.hit_rates.iter().map(|(part, rate)| vec![part.to_string(), percent(*rate)]),
        "",
    );
    reply(&ctx, &eval, facts + &rates)
}

pub fn signals(call: &Call) -> Result<Reply> {
    let streak = Some(call.number(STREAK)?.unwrap_or(history::USUAL_STREAK))
        .filter(|streak| *streak > 0)
        .ok_or_else(|| misuse!("--streak takes a number from 1"))?;
    let ctx = call.open()?;
    let signals = history::raise_signals(&ctx, streak)?;
    let file = ctx.config.state.drafts();
    let rows = signals.iter().map(|(signal, is_new)| {
        vec![
            signal.dimension.to_string(),
            signal.streak.to_string(),
            format!("{}: {}{}", signal.kind, signal.draft, if *is_new { " (new)" } else { "" }),
        ]
    });
    let drafts = if signals.is_empty() {
        String::new()
    } else {
        format!("The drafts are in {}; copy what you want into a backlog.\n", file.display())
    };
    let listed = signals.iter().map(|(signal, is_new)| {
        json!({
            "dimension": signal.dimension,
            "streak": signal.streak,
            "kind": signal.kind,
            "draft": signal.draft,
            "new": is_new,
        })
    });
    reply(
        &ctx,
        json!({"signals": listed.collect::<Vec<_>>(), "drafts": file}),
        table::table(&["part", "zeros", "draft story"], rows, "No part has stayed at zero.")
            + &drafts,
    )
}

pub fn metrics(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let metrics = call.view(&ctx).metrics()?;
    let rows = metrics.readings().map(|(name, value, reading)| {
        vec![
            name.into(),
            value,
            reading.target.into(),
            or_dash(reading.met.map(|met| if met { "yes" } else { "no" })),
            reading.reason.clone(),
        ]
    });
    reply(&ctx, &metrics, table::table(&["last 14 days", "now", "target", "met", "from"], rows, ""))
}

pub fn agents(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let records = call.view(&ctx).agent_records()?;
    let rows = records.iter().map(|record| {
        let lacks = if record.unknown_cost_calls > 0 && record.cost_per_merged_usd.is_some() {
            format!(" (lacks {} calls)", record.unknown_cost_calls)
        } else {
            String::new()
        };
        let first_try = format!("{} of {}", percent(record.first_try_share), record.gated);
        vec![
            record.agent.clone(),
            record.cases.to_string(),
            percent(record.merged_share),
            first_try,
            dollars(record.cost_per_merged_usd) + &lacks,
            span(record.seconds_per_merged),
        ]
    });
    reply(
        &ctx,
        json!({"agents": records}),
        table::table(
            &["agent", "items", "merged", "first-try gates", "cost per merge", "time per merge"],
            rows,
            NO_CYCLES,
        ),
    )
}
