//! Showing a long text through the user's pager.

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::sys::env;

/// `pager` is a command line for the shell.
pub fn show(pager: &str, text: &str) -> Result<()> {
    // As git has it: pass colours on, and leave at once if the text fits the screen.
    let less = env::var("LESS").unwrap_or("FRX".into());
    let mut command = Command::new("sh");
    command.args(["-c", pager]).env("LESS", less).stdin(Stdio::piped());
    let mut child = command.spawn().context("cannot start the pager")?;
    let written = child.stdin.take().map_or(Ok(()), |mut input| input.write_all(text.as_bytes()));
    let status = child.wait()?;
    ensure!(
        !matches!(status.code(), Some(126 | 127)),
        "the pager `{pager}` cannot be started; install it, or set PAGER=cat"
    );
    match written {
        // The reader has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to the pager"),
    }
}
