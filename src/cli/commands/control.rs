//! Steering.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::verb::JSON;
use crate::ops::control::talk;

pub fn attach(call: &Call) -> Result<Reply> {
    let words = call.open().and_then(|ctx| talk::attach_command(&ctx, &call.item(&ctx)?))?;
    if call.has(JSON) {
        return Reply::new(json!({"command": words}), String::new());
    }
    // Our server is never the user's own, so attaching from inside theirs is safe.
    Err(Command::new(&words[0]).args(&words[1..]).env_remove("TMUX").exec())
        .with_context(|| format!("cannot start {}", words[0]))
}
