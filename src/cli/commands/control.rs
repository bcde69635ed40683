//! Steering.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::verb::{JSON, Opt, flag};
use crate::model::item::Item;
use crate::model::repo;
use crate::ops::Ctx;
use crate::ops::control::{again, steer, stop, talk};
use crate::ops::dispatch::start::Start;

pub fn attach(call: &Call) -> Result<Reply> {
    let words = call.open().and_then(|ctx| talk::attach_command(&ctx, &call.item(&ctx)?))?;
    if call.has(JSON) {
        return Reply::new(json!({"command": words}), String::new());
    }
    // Our server is never the user's own, so attaching from inside theirs is safe.
    Err(Command::new(&words[0]).args(&words[1..]).env_remove("TMUX").exec())
        .with_context(|| format!("cannot start {}", words[0]))
}

pub const FORCE: Opt = flag("force", "Start it whatever the caps, the pause and the holds say");
pub const TAKE_OVER: Opt = flag("force", "Take it from the machine that has claimed it");
pub const OVER_SESSION: Opt = flag("force", "End its session first if that is live");

/// Does something to the item that the call names.
pub fn on_item(call: &Call, act: impl FnOnce(&Ctx, &Item) -> Result<()>) -> Result<Reply> {
    on_all(call, |ctx| act(ctx, &call.item(ctx)?))
}

pub fn on_all(call: &Call, act: impl FnOnce(&Ctx) -> Result<()>) -> Result<Reply> {
    let ctx = call.open()?;
    act(&ctx)?;
    Reply::of(&ctx)
}

pub fn pause(call: &Call) -> Result<Reply> {
    on_all(call, |ctx| steer::pause(ctx, "the operator asked for it"))
}

pub fn unpause(call: &Call) -> Result<Reply> {
    on_all(call, steer::unpause)
}

fn set_hold(call: &Call, held: bool) -> Result<Reply> {
    match &call.operands[0] {
        key if repo::is_key(key) && !key.contains('#') => {
            on_all(call, |ctx| steer::hold_repo(ctx, key, held))
        }
        _ => on_item(call, |ctx, item| steer::hold_item(ctx, item, held)),
    }
}

pub fn hold(call: &Call) -> Result<Reply> {
    set_hold(call, true)
}

pub fn unhold(call: &Call) -> Result<Reply> {
    set_hold(call, false)
}

pub fn keep(call: &Call) -> Result<Reply> {
    on_item(call, steer::keep)
}

pub fn unkeep(call: &Call) -> Result<Reply> {
    on_item(call, steer::unkeep)
}

pub fn cancel(call: &Call) -> Result<Reply> {
    on_item(call, |ctx, item| stop::cancel(ctx, item, &|question| call.confirm(question)))
}

pub fn abandon(call: &Call) -> Result<Reply> {
    on_item(call, steer::abandon)
}

pub fn resume(call: &Call) -> Result<Reply> {
    on_item(call, |ctx, item| {
        again::start_again(ctx, item, Start::Resume { force: call.has(FORCE) })
    })
}

pub fn restart(call: &Call) -> Result<Reply> {
    on_item(call, |ctx, item| {
        again::start_again(ctx, item, Start::Restart { force: call.has(FORCE) })
    })
}

pub fn retry(call: &Call) -> Result<Reply> {
    on_item(call, |ctx, item| again::retry(ctx, item, call.has(TAKE_OVER)))
}

pub fn reset(call: &Call) -> Result<Reply> {
    on_item(call, |ctx, item| {
        again::reset(ctx, item, call.has(OVER_SESSION), &|question| call.confirm(question))
    })
}

pub fn say(call: &Call) -> Result<Reply> {
    let message = match call.operands[1..].join(" ") {
        dash if dash == "-" => {
            std::io::read_to_string(std::io::stdin()).context("cannot read the message")?
        }
        message => message,
    };
    on_item(call, |ctx, item| talk::say(ctx, item, &message))
}
