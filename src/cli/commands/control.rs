//! The verbs that steer an item or the queue. Whether one is allowed is for `ops` to say.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use super::{mode_asked_for, on_each, on_each_item, on_item, operate, words_from};
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::verb::{JSON, Opt, flag, option};
use crate::model::repo;
use crate::ops::control::talk::Answer;
use crate::ops::control::{again, resume_all, steer, stop, talk};
use crate::ops::start::Wishes;
use crate::ops::trouble;

pub const FORCE: Opt = flag("force", "Start it whatever the caps, the pause and the holds say");
pub const ALL: Opt = flag("all", "Every item that a reboot or a kill interrupted");
pub const TAKE_OVER: Opt = flag("force", "Take it from the machine that has claimed it");
pub const OVER_SESSION: Opt = flag("force", "End its session first if that is live");
pub const REQUEST: Opt = option("request", "R", "Only if the request still has this id");

/// Becomes the program that joins the item's terminal, so it returns only if that cannot start.
pub fn attach(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let item = match call.operand(0) {
        Some(_) => call.item(&ctx)?,
        None => call.view(&ctx).likeliest_to_attach()?,
    };
    let words = talk::attach_command(&ctx, &item)?;
    // `exec` runs no destructors, so the database is closed first.
    drop(ctx);
    if call.has(JSON) {
        return Reply::new(json!({"command": words}), String::new());
    }
    let program = &words[0];
    // Our server is never the user's own, so attaching from inside theirs is safe.
    let error = Command::new(program).args(&words[1..]).env_remove("TMUX").exec();
    Err(error).with_context(|| format!("cannot start {program}"))
}

pub fn pause(call: &Call) -> Result<Reply> {
    operate(call, |ctx| trouble::pause::pause(ctx, "the operator asked for it"))
}

pub fn unpause(call: &Call) -> Result<Reply> {
    operate(call, trouble::pause::unpause)
}

fn set_hold(call: &Call, held: bool) -> Result<Reply> {
    on_each(call, |ctx, target| {
        let names_repo = repo::is_key(target) && !target.contains('#');
        if names_repo {
            steer::hold_repo(ctx, target, held)
        } else {
            steer::hold_item(ctx, &call.view(ctx).find(target)?, held)
        }
    })
}

pub fn hold(call: &Call) -> Result<Reply> {
    set_hold(call, true)
}

pub fn unhold(call: &Call) -> Result<Reply> {
    set_hold(call, false)
}

pub fn keep(call: &Call) -> Result<Reply> {
    on_each_item(call, steer::keep)
}

pub fn unkeep(call: &Call) -> Result<Reply> {
    on_each_item(call, steer::unkeep)
}

pub fn cancel(call: &Call) -> Result<Reply> {
    on_each_item(call, |ctx, item| stop::cancel(ctx, item, &|question| call.confirm(question)))
}

pub fn abandon(call: &Call) -> Result<Reply> {
    on_each_item(call, stop::abandon)
}

pub fn resume(call: &Call) -> Result<Reply> {
    let force = call.has(FORCE);
    let words = words_from(call.operands.get(1..).unwrap_or_default())?;
    let message = Some(words.as_str()).filter(|words| !words.trim().is_empty());
    let wishes = Wishes { message, mode: mode_asked_for(call)? };
    match (call.operand(0), call.has(ALL)) {
        (Some(_), false) => on_item(call, |ctx, item| again::resume(ctx, item, wishes, force)),
        (None, true) if wishes.mode.is_some() => {
            Err(misuse!("--all keeps each item's mode; name the item whose mode is to change"))
        }
        (None, true) => operate(call, |ctx| resume_all::resume_all(ctx, force)),
        _ => Err(misuse!("resume needs either ID or --all; see `robot-army resume --help`")),
    }
}

pub fn restart(call: &Call) -> Result<Reply> {
    on_item(call, |ctx, item| again::restart(ctx, item, call.has(FORCE)))
}

pub fn retry(call: &Call) -> Result<Reply> {
    on_each_item(call, |ctx, item| again::retry(ctx, item, call.has(TAKE_OVER)))
}

pub fn reset(call: &Call) -> Result<Reply> {
    on_each_item(call, |ctx, item| {
        again::reset(ctx, item, call.has(OVER_SESSION), &|question| call.confirm(question))
    })
}

pub fn say(call: &Call) -> Result<Reply> {
    let message = words_from(&call.operands[1..])?;
    on_item(call, |ctx, item| talk::say(ctx, item, &message, call.has(FORCE)))
}

pub fn approve(call: &Call) -> Result<Reply> {
    on_item(call, |ctx, item| talk::answer(ctx, item, Answer::Approve, call.value(REQUEST)))
}

pub fn deny(call: &Call) -> Result<Reply> {
    let answer = Answer::Deny { words: &words_from(&call.operands[1..])? };
    on_item(call, |ctx, item| talk::answer(ctx, item, answer, call.value(REQUEST)))
}
