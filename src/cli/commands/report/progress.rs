//! The reports on whether the work is getting better. `signals` is the only report that writes: it
//! saves a draft story for each new signal.

use anyhow::Result;
use serde_json::json;

use super::{cycle_count, reply};
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::table::{self, or_dash};
use crate::cli::verb::{Opt, option};
use crate::model::score::Trend;
use crate::model::text::percent;
use crate::ops::signals;

pub const STREAK: Opt = option("streak", "N", "How many zeros in a row make a signal, if not 3");

const USUAL_COUNT: usize = 14;

pub fn eval(call: &Call) -> Result<Reply> {
    let count = cycle_count(call, USUAL_COUNT)?;
    let ctx = call.open()?;
    let eval = call.view(&ctx).eval(count)?;
    let trend = match eval.trend {
        Some(Trend::Up) => "↑ up",
        Some(Trend::Down) => "↓ down",
        Some(Trend::Flat) => "→ flat",
        None => "- (it needs 3 cycles)",
    };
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
    let streak = call.number(STREAK)?.unwrap_or(signals::USUAL_STREAK);
    if streak == 0 {
        return Err(misuse!("--streak takes a number from 1"));
    }
    let ctx = call.open()?;
    let signals = signals::raise(&ctx, streak)?;
    let mut text = String::new();
    let mut documents = Vec::new();
    for (signal, is_new) in &signals {
        let new = if *is_new { " (new)" } else { "" };
        text += &table::fields([
            ("part", Some(format!("{}, 0 in {} cycles in a row", signal.dimension, signal.streak))),
            ("draft", Some(format!("{}: {}{new}", signal.kind, signal.draft))),
        ]);
        text += "\n";
        let mut document = json!(signal);
        document["new"] = json!(is_new);
        documents.push(document);
    }
    let file = ctx.config.state.drafts();
    if signals.is_empty() {
        text += "No part has stayed at zero.\n";
    } else {
        text +=
            &format!("The drafts are in {}; copy what you want into a backlog.\n", file.display());
    }
    reply(&ctx, json!({"signals": documents, "drafts": file}), text)
}

/// `report north`.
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
