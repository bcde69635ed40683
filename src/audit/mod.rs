//! The audit log: one JSON record a line, in a file for each UTC day, never rewritten.
//!
//! Every record passes through `Log::write`, and so through redaction. Writers take the file's
//! lock, so records never interleave and their times never go backwards unless the clock does.

pub mod filter;
pub mod reader;
mod record;

use std::cell::RefCell;
use std::io::Write;
use std::os::unix::fs::FileExt as _;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use fs2::FileExt;
pub use record::Record;
use serde_json::{Value, json};

use crate::model::fault::{Fault, Kind};
use crate::model::item::ItemId;
use crate::model::secrets::Secrets;
use crate::model::time::Time;
use crate::sys::{files, random};

names! { Component { Daemon = "daemon", Cli = "cli", Web = "web" } }

impl Component {
    /// Tells a child on whose behalf it acts.
    pub const VARIABLE: &str = "RA_COMPONENT";
}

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

    pub fn event(&self, record: Record) -> Result<()> {
        self.write(&record, "event", "ok", None)
    }

    pub fn error(&self, record: Record, error: &anyhow::Error) -> Result<()> {
        self.write(&record.with(describe(error)), "event", "error", None)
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
        self.write(&record, "intent", "pending", Some(&id))?;
        let mut detail = json!({});
        let result = work(&mut detail);
        let record = record.with(detail);
        match &result {
            Ok(_) => self.write(&record, "outcome", "ok", Some(&id))?,
            Err(error) => {
                let was_answered = record.refusal_is_an_answer
                    && Fault::of(error).is_some_and(|f| f.kind == Kind::Refused);
                self.write(
                    &record.with(describe(error)),
                    "outcome",
                    if was_answered { "ok" } else { "error" },
                    Some(&id),
                )?;
            }
        }
        result
    }

    fn write(
        &self,
        record: &Record,
        kind: &str,
        outcome: &str,
        action_id: Option<&str>,
    ) -> Result<()> {
        let path = self.folder.join(format!("audit-{}.jsonl", Time::now().utc_day()));
        let append = || {
            let mut file = files::open_appending(&path)?;
            file.lock_exclusive()?;
            // A writer that was killed may have left a line without its end.
            let mut last = *b"\n";
            if let Some(offset) = file.metadata()?.len().checked_sub(1) {
                file.read_exact_at(&mut last, offset)?;
            }
            let head = json!({"ts": Time::now(), "component": self.component, "kind": kind});
            let line = record.line(head, outcome, action_id, self);
            file.write_all(
                format!("{}{line}\n", if last == *b"\n" { "" } else { "\n" }).as_bytes(),
            )?;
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
