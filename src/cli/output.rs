//! Prints results to stdout, and all else to stderr, so that a script can read stdout as it is.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use crate::model::secrets::Secrets;
use crate::model::text;
use crate::ops::Ctx;

/// A verb's answer, in both of its forms.
#[derive(Default)]
pub struct Reply {
    /// What `--json` prints.
    pub document: Option<Value>,
    pub text: String,
    /// The exit code.
    pub code: u8,
}

impl Reply {
    pub fn new(document: impl Serialize, text: String) -> Result<Reply> {
        Ok(Reply { document: Some(serde_json::to_value(document)?), text, code: 0 })
    }

    /// What an operation has reported. Its warnings and errors are printed at once.
    pub fn of(ctx: &Ctx) -> Result<Reply> {
        let report = ctx.report.take();
        for line in report.warnings.iter().chain(&report.errors) {
            note(&format!("robot-army: {line}"));
        }
        let text = report.changes.iter().map(|line| text::clean(line) + "\n").collect();
        let failure = if report.was_refused { super::REFUSED } else { super::FAILED };
        Ok(Reply {
            code: if report.errors.is_empty() { 0 } else { failure },
            ..Reply::new(report, text)?
        })
    }

    /// The same reply, with the exit code of a failed check if `has_failed`.
    pub fn failing_check(self, has_failed: bool) -> Reply {
        Reply { code: if has_failed { super::CHECK_FAILED } else { self.code }, ..self }
    }

    pub fn print(&self, as_json: bool) -> Result<()> {
        let text = match &self.document {
            Some(document) if as_json => &format!("{document}\n"),
            None if as_json => "",
            _ => &self.text,
        };
        let write = || {
            Stdout.write_all(text.as_bytes())?;
            Stdout.flush()
        };
        write().context("cannot write the result")
    }
}

/// Our stdout. A reader that has left wants no more, so that ends us quietly, with success.
pub struct Stdout;

fn unless_closed<T>(result: io::Result<T>) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        other => other,
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(io::stdout().flush())
    }
}

/// Prints the byte for which the pass that started us waits.
pub fn release_parent() {
    // The pass may have gone, and that must not stop the work.
    let _ = io::stdout().write_all(b"\n");
}

/// Prints a line to stderr.
pub fn note(line: &str) {
    // When stderr itself fails there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "{}", text::clean(line));
}

/// Prints an error, and gives what it printed.
pub fn complain(error: &anyhow::Error) -> String {
    let message = Secrets::from_environment().scrub(&format!("{error:#}"));
    note(&format!("robot-army: {message}"));
    message
}
