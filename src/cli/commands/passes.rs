//! The passes, `run`, which keeps them on their schedules, and the hidden verbs that they start as
//! processes of their own.

use std::cell::Cell;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{operate, run_pass};
use crate::cli::call::Call;
use crate::cli::output::{self, Reply};
use crate::cli::verb::{JSON, Opt, flag};
use crate::ops;
use crate::ops::drive::{passes, scheduler};
use crate::ops::start::prompt::Preview;
use crate::view::View;

pub const ONCE: Opt = flag("once", "Run each pass once, in order, and wait for it");
pub const ALL: Opt = flag("all", "Read every repository, changed or not");
pub const NO_OUTBOX: Opt = flag("no-outbox", "Leave the outbox to the dispatch that follows");
pub const NO_WAIT: Opt =
    flag("no-wait", "Return once the items are claimed, not once they have started");

pub fn run(call: &Call) -> Result<Reply> {
    let asked_level = call.level()?;
    let config = call.config()?;
    let level = asked_level.unwrap_or(config.daemon.effect_level);
    if let Some(first_step) = scheduler::first_step(&config) {
        output::note(&first_step);
    }
    if call.has(ONCE) {
        let (code, passes) = scheduler::once(&config, level, call.has(JSON))?;
        return Ok(Reply { code, ..Reply::new(passes, String::new())? });
    }
    scheduler::run(&config, level, &|error| {
        output::complain(error);
    })?;
    Reply::new(
        json!({"stopped": true}),
        "Stopped. Sessions go on, and the next run adopts them.\n".into(),
    )
}

pub fn poll(call: &Call) -> Result<Reply> {
    run_pass(call, |ctx| passes::poll(ctx, call.has(ALL)))
}

pub fn dispatch(call: &Call) -> Result<Reply> {
    run_pass(call, |ctx| passes::dispatch(ctx, !call.has(NO_WAIT)))
}

pub fn reconcile(call: &Call) -> Result<Reply> {
    run_pass(call, |ctx| passes::reconcile(ctx, !call.has(NO_OUTBOX)))
}

pub fn drain(call: &Call) -> Result<Reply> {
    operate(call, passes::drain)
}

/// Prepares one claimed item. One line break on stdout tells the dispatcher that it need wait no
/// longer, and is sent however the work ends.
pub fn prepare(call: &Call) -> Result<Reply> {
    let is_released = Cell::new(false);
    let release = || {
        if !is_released.get() {
            is_released.set(true);
            output::release_parent();
        }
    };
    let reply = run_pass(call, |ctx| ops::dispatch::prepare(ctx, call.item(ctx)?.id, &release));
    release();
    reply
}

pub fn supervise(call: &Call) -> Result<Reply> {
    ops::session::supervise(Path::new(&call.operands[0]))?;
    Ok(Reply::default())
}

pub fn prompt(call: &Call) -> Result<Reply> {
    let Preview { prompt, read_from: folder } =
        ops::start::prompt::preview(&call.open()?, &call.operands[0], &call.operands[1])?;
    output::note(&format!(
        "The repository's own instructions were read from {}.",
        folder.display()
    ));
    Reply::new(json!({"prompt": prompt, "read_from": folder}), prompt.clone())
}

pub fn rescan(call: &Call) -> Result<Reply> {
    operate(call, passes::rescan)
}

pub fn sync_records(call: &Call) -> Result<Reply> {
    output::release_parent();
    run_pass(call, |ctx| ops::records::sync(ctx, &View::of(ctx).this_machine()?))
}

pub fn stand_in(call: &Call) -> Result<Reply> {
    output::release_parent();
    run_pass(call, passes::stand_in)
}
