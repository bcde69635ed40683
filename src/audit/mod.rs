//! The audit log: one JSON record a line, in a file for each UTC day, never rewritten.
//!
//! Every record passes through `Log::write`, and so through redaction. Writers take the file's
//! lock, so records never interleave and their times never go backwards unless the clock does.

pub mod filter;
pub mod reader;
mod record;

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt as _;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use fs2::FileExt;
use record::RecordKind;
pub use record::{Outcome, Record};
use serde_json::{Value, json};

use crate::model::fault::{Fault, Kind};
use crate::model::id::ItemId;
use crate::model::secrets::Secrets;
use crate::model::time::Time;
use crate::sys::{files, random};

names! { Component { Daemon = "daemon", Cli = "cli", Web = "web" } }

impl Component {
    /// Tells a child on whose behalf it acts.
    pub const VARIABLE: &str = "RA_COMPONENT";
}

/// A handle for writing to the log. Its clones share the secrets that any of them learns.
#[derive(Clone)]
pub struct Log {
    folder: PathBuf,
    pub component: Component,
    pub simulated: bool,
    /// The item that every record written through this handle belongs to.
    pub item: Option<ItemId>,
    pub secrets: Rc<RefCell<Secrets>>,
}

impl Log {
    pub fn new(folder: PathBuf, component: Component) -> Log {
        Log {
            folder,
            component,
            simulated: false,
            item: None,
            secrets: Rc::new(Secrets::from_environment().into()),
        }
    }

    /// The text without secrets, for anything else that is kept or shown.
    pub fn scrub(&self, text: &str) -> String {
        self.secrets.borrow().scrub(text)
    }

    /// Logs something that has happened.
    pub fn event(&self, record: Record) -> Result<()> {
        self.write(&record, RecordKind::Event, Outcome::Ok, None)
    }

    /// Logs something that has failed.
    pub fn error(&self, record: Record, error: &anyhow::Error) -> Result<()> {
        self.write(&record.with(describe(error)), RecordKind::Event, Outcome::Error, None)
    }

    /// An event, or an error if that is how it went.
    pub fn result<T>(&self, record: Record, result: &Result<T>) -> Result<()> {
        match result {
            Ok(_) => self.event(record),
            Err(error) => self.error(record, error),
        }
    }

    /// Logs the intent, does the work, and logs its outcome with whatever it adds to the detail.
    pub fn act<T>(&self, record: Record, work: impl FnOnce(&mut Value) -> Result<T>) -> Result<T> {
        let id = random::hex()?;
        self.write(&record, RecordKind::Intent, Outcome::Pending, Some(&id))?;
        let mut detail = json!({});
        let result = work(&mut detail);
        let mut record = record.with(detail);
        let mut outcome = Outcome::Ok;
        if let Err(error) = &result {
            let is_refusal = Fault::of(error).is_some_and(|fault| fault.kind == Kind::Refused);
            if !(is_refusal && record.refusal_is_an_answer) {
                outcome = Outcome::Error;
            }
            record = record.with(describe(error));
        }
        self.write(&record, RecordKind::Outcome, outcome, Some(&id))?;
        result
    }

    fn write(
        &self,
        record: &Record,
        kind: RecordKind,
        outcome: Outcome,
        action_id: Option<&str>,
    ) -> Result<()> {
        let path = self.folder.join(format!("audit-{}.jsonl", Time::now().utc_day()));
        let append = || {
            let mut file = files::open_appending(&path)?;
            file.lock_exclusive()?;
            // A writer that was killed may have left a line without its end.
            let repair = if ends_mid_line(&file)? { "\n" } else { "" };
            // The line takes its time here, under the lock.
            let line = record.line(kind, outcome, action_id, self);
            file.write_all(format!("{repair}{line}\n").as_bytes())?;
            FileExt::unlock(&file)
        };
        append().with_context(|| {
            format!(
                "cannot write the log in {}; check that folder and its disk",
                self.folder.display()
            )
        })
    }
}

fn ends_mid_line(file: &File) -> io::Result<bool> {
    let Some(offset) = file.metadata()?.len().checked_sub(1) else { return Ok(false) };
    let mut last = [0];
    file.read_exact_at(&mut last, offset)?;
    Ok(last != *b"\n")
}

/// The fields that an error adds to a record's detail.
fn describe(error: &anyhow::Error) -> Value {
    match Fault::of(error) {
        Some(Fault { kind, cause, message }) => {
            let abandoned = matches!(kind, Kind::Interrupted | Kind::Unanswered);
            json!({
                "refused": true,
                "abandoned": abandoned,
                "cause": cause,
                "refused_by": cause,
                "reason": message,
            })
        }
        None => json!({"error": format!("{error:#}")}),
    }
}
