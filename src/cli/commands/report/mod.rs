//! The reports, in the terminal. Each covers the other machines too, and ends by saying when they
//! were last synced. A figure that is not known is shown as a dash, never as zero.

mod cycles;
mod money;
mod progress;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

pub use self::cycles::{DETAIL, history, roles, runs};
pub use self::money::{BY, agents, cost};
pub use self::progress::{STREAK, eval, metrics, signals};
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::model::text;
use crate::ops::Ctx;
use crate::view::View;

const NO_CYCLES: &str = "No cycles yet.";

/// A report's answer, with the state of the sync added to both of its forms.
fn reply(ctx: &Ctx, report: impl Serialize, mut text: String) -> Result<Reply> {
    let sync = View::of(ctx).shared_sync()?;
    if let Some(sync) = &sync {
        text += &text::one_line(&sync.sentence());
        text.push('\n');
    }
    let mut document = json!(report);
    document["sync"] = json!(sync);
    Reply::new(document, text)
}

/// How many cycles the operand asks for, or `usual` if there is none.
fn cycle_count(call: &Call, usual: usize) -> Result<usize> {
    let Some(operand) = call.operand(0) else { return Ok(usual) };
    match operand.parse() {
        Ok(count) if count > 0 => Ok(count),
        _ => Err(misuse!("N is a number of cycles, from 1")),
    }
}
