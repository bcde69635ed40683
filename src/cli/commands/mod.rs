//! The verbs' handlers: each reads its call, asks `ops` or `view`, and words the answer. No rule
//! lives here, and no handler calls another file's; the few steps that they share are below.

pub mod build;
pub mod control;
pub mod disk;
pub mod go;
pub mod lists;
pub mod log;
pub mod passes;
pub mod report;
pub mod setup;
pub mod show;
pub mod status;
pub mod waiting;
pub mod watch;
pub mod web;

use anyhow::Result;

use super::call::Call;
use super::output::Reply;
use crate::audit::Component;
use crate::model::item::Item;
use crate::ops::Ctx;

/// Runs an operation, and answers with what it reported.
fn operate(call: &Call, operation: impl FnOnce(&Ctx) -> Result<()>) -> Result<Reply> {
    let ctx = call.open()?;
    operation(&ctx)?;
    Reply::of(&ctx)
}

/// As `operate`, on the item that the call names.
fn on_item(call: &Call, operation: impl FnOnce(&Ctx, &Item) -> Result<()>) -> Result<Reply> {
    operate(call, |ctx| operation(ctx, &call.item(ctx)?))
}

/// As `operate`, for a pass, whose records are logged as the daemon's.
fn run_pass(call: &Call, pass: impl FnOnce(&Ctx) -> Result<()>) -> Result<Reply> {
    let ctx = call.open_as(Component::Daemon)?;
    pass(&ctx)?;
    Reply::of(&ctx)
}

/// The parts as one text. `None` if that is empty, so that a field with no value is left out.
fn joined(parts: impl IntoIterator<Item = String>, separator: &str) -> Option<String> {
    let text = parts.into_iter().collect::<Vec<_>>().join(separator);
    if text.is_empty() { None } else { Some(text) }
}
