//! A slow action runs as a `robot-army` of its own, which finishes whatever becomes of the browser or
//! of us.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use anyhow::{Result, bail};
use serde_json::Value;

use crate::audit::Component;
use crate::model::names::Named;
use crate::ops::Ctx;
use crate::sys::{env, process};

/// Starts `robot-army` with these arguments, and gives it `input` on its stdin.
pub fn start(ctx: &Ctx, words: &[&str], input: &str) -> Result<Child> {
    let mut command = Command::new(env::sibling("robot-army")?);
    command
        .args(words)
        .args(["--json", "--yes", "--config"])
        .arg(&ctx.config.file)
        .env(Component::VARIABLE, Component::Web.name());
    let mut child = process::detach(&mut command)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(input.as_bytes())?;
    }
    Ok(child)
}

/// Waits for it, and makes its failure or refusal our own. Gives what it says that it did.
pub fn finish(child: Child) -> Result<Vec<String>> {
    let output = child.wait_with_output()?;
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    if output.status.success() {
        let lists = [&answer["changes"], &answer["warnings"]].into_iter();
        let lines = lists.filter_map(Value::as_array).flatten().filter_map(Value::as_str);
        return Ok(lines.map(String::from).collect());
    }
    let said = answer["error"].as_str().or(answer["errors"][0].as_str());
    let reason = said.map_or(output.status.to_string(), String::from);
    // These are the exit codes of bad usage, a refusal and a failed check.
    if matches!(output.status.code(), Some(2..=4)) {
        refuse!(ChildRefused, "{reason}");
    }
    bail!(reason)
}
