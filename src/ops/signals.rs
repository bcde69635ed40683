//! Signals: parts of the score that keep coming out as 0. Each gets one draft story, and another
//! only after it has recovered.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::Ctx;
use crate::audit::Record;
use crate::model::names::Named;
use crate::model::notes::SignalRaised;
use crate::model::score::Part;
use crate::model::signal::{self, Signal};
use crate::model::time::Time;
use crate::sys::files;

pub const USUAL_STREAK: usize = 3;
/// How far back a streak is looked for, beyond its own length.
const LOOKBACK: usize = 100;

/// Writes a draft story for each signal that is new. Gives each signal, with whether it was.
pub fn raise(ctx: &Ctx, streak: usize) -> Result<Vec<(Signal, bool)>> {
    ctx.store.write(|| {
        let failing = current(ctx, 1, ctx.log.simulated)?;
        for part in Part::ALL {
            let has_recovered = !failing.iter().any(|signal| signal.dimension == *part);
            if has_recovered {
                ctx.store.delete_note_on::<SignalRaised>(part.name())?;
            }
        }
        let mut signals = Vec::new();
        for signal in current(ctx, streak, ctx.log.simulated)? {
            let is_new = ctx.store.set_note_on(signal.dimension.name(), &SignalRaised(true))?;
            if is_new {
                write_draft(ctx, &signal)?;
            }
            signals.push((signal, is_new));
        }
        Ok(signals)
    })
}

/// The parts of the score that have been zero for at least the last `streak` cycles.
pub fn current(ctx: &Ctx, streak: usize, include_simulated: bool) -> Result<Vec<Signal>> {
    let count = streak.saturating_add(LOOKBACK);
    let cycles = ctx.store.last_cycles(include_simulated, count, true)?;
    Ok(signal::signals(&cycles, streak))
}

fn write_draft(ctx: &Ctx, signal: &Signal) -> Result<()> {
    ctx.log.event(Record::new("report.signal").with(json!(signal)))?;
    let Signal { kind, draft, dimension, streak, .. } = signal;
    let day = Time::now().local_day();
    let line =
        format!("- {kind} draft, {day}: {draft} ({dimension} was 0 in {streak} cycles in a row)\n");
    Ok(files::open_appending(&ctx.config.state.drafts())?.write_all(line.as_bytes())?)
}
