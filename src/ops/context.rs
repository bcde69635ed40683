//! What every operation works with, and how it tells its caller what happened.

use std::cell::RefCell;
use std::io::{self, Read};
use std::process::{Child, Stdio};
use std::rc::Rc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::audit::{Component, Log, Record};
use crate::config::Config;
use crate::model::fault::{Fault, Kind};
use crate::model::item::Item;
use crate::model::level::Level;
use crate::model::names::Named;
use crate::ports::{Ports, systemd};
use crate::store::{Store, unless_unreadable};
use crate::sys::lock::Lock;
use crate::sys::{env, process};

/// Marks a pass that `robot-army run` started. It may outlive that run, and must not hide its
/// death.
pub(super) const UNDER_RUN: &str = "RA_UNDER_RUN";

/// What a command has to tell its caller.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub changes: Vec<String>,
    /// Things that will be tried again, and others worth knowing.
    pub warnings: Vec<String>,
    /// Failures that did not stop the rest of the work.
    pub errors: Vec<String>,
    /// One of them was a precondition, such as a missing token.
    #[serde(skip)]
    pub was_refused: bool,
}

/// All that an operation works with, at one effect level. Its clones share one report.
#[derive(Clone)]
pub struct Ctx {
    pub config: Rc<Config>,
    pub store: Store,
    pub log: Log,
    pub ports: Ports,
    pub report: Rc<RefCell<Report>>,
}

/// Puts a question to the user, and gives an error unless the answer is yes.
pub type Confirm<'a> = &'a dyn Fn(&Question) -> Result<()>;

pub struct Question {
    pub text: String,
    /// What must be typed in place of yes, where a slip would be costly.
    pub must_type: Option<String>,
}

impl Question {
    pub fn yes_or_no(text: String) -> Question {
        Question { text, must_type: None }
    }
}

impl Ctx {
    /// At the config's effect level, unless another is given.
    pub fn open(config: Config, component: Component, level: Option<Level>) -> Result<Ctx> {
        let level = level.unwrap_or(config.daemon.effect_level);
        let config = Rc::new(config);
        let store = Store::open(&config.state, Log::new(config.state.logs(), component), level)?;
        let ports = Ports::new(config.clone(), store.clone());
        Ok(Ctx { config, log: store.log.clone(), store, ports, report: Rc::default() })
    }

    pub fn at(&self, level: Level) -> Ctx {
        self.through(self.store.at(level))
    }

    /// At the item's own level, with every record tied to it.
    pub fn about(&self, item: &Item) -> Ctx {
        let mut store = self.store.at(item.level);
        store.log.item = Some(item.id);
        self.through(store)
    }

    fn through(&self, store: Store) -> Ctx {
        Ctx {
            config: self.config.clone(),
            ports: self.ports.with(store.clone()),
            log: store.log.clone(),
            store,
            report: self.report.clone(),
        }
    }

    /// Whether `run` or a timer started this process, rather than a person.
    pub fn is_scheduled(&self) -> bool {
        env::var(UNDER_RUN).is_some() || systemd::is_in_a_unit()
    }

    pub fn tell(&self, change: impl AsRef<str>) {
        let mark = if self.log.simulated { " [simulated]" } else { "" };
        self.report.borrow_mut().changes.push(self.log.scrub(change.as_ref()) + mark);
    }

    pub fn warn(&self, warning: impl AsRef<str>) {
        self.report.borrow_mut().warnings.push(self.log.scrub(warning.as_ref()));
    }

    /// Notes a failure that does not stop the rest. The command then exits 1, or 3 for a refusal.
    pub fn note_failure(&self, record: Record, error: &anyhow::Error) -> Result<()> {
        let mut report = self.report.borrow_mut();
        report.errors.push(self.log.scrub(&format!("{error:#}")));
        if Fault::of(error).is_some_and(|fault| fault.kind == Kind::Refused) {
            report.was_refused = true;
        }
        self.log.error(record, error)
    }

    /// The result's value, or `None` once its failure has been noted: one bad item never stops a
    /// pass. A row that cannot be read is an anomaly already, and is no failure of the pass.
    pub fn carry_on<T>(&self, record: Record, result: Result<T>) -> Result<Option<T>> {
        match unless_unreadable(result) {
            Ok(value) => Ok(value),
            Err(error) => {
                self.note_failure(record, &error)?;
                Ok(None)
            }
        }
    }

    /// Does one item's share of a pass. A failure is logged as `action`, and the pass goes on.
    pub(super) fn for_item(
        &self,
        action: &str,
        item: &Item,
        work: impl FnOnce(&Ctx) -> Result<()>,
    ) -> Result<()> {
        let ctx = self.about(item);
        let result = work(&ctx).map_err(|error| error.context(item.to_string()));
        ctx.carry_on(Record::new(action).item(item.id), result)?;
        Ok(())
    }

    /// Does a small change as one transaction, between its intent and its outcome in the log.
    pub(super) fn write_logged(
        &self,
        record: Record,
        work: impl FnOnce(&mut Value) -> Result<()>,
    ) -> Result<()> {
        let record = record.with(json!({"by": self.log.component}));
        self.log.act(record, |detail| self.store.write(|| work(detail)))
    }

    /// Starts another of our binaries, at this level and with this config, to outlive us. Returns
    /// once it has printed one byte to say that it runs, or has died: until then it would end with
    /// our unit.
    pub(super) fn start_sibling(&self, binary: &str, words: &[&str]) -> Result<Child> {
        let mut command = systemd::independent(&env::sibling(binary)?);
        command.args(words).args(["--effect-level", self.store.level.name()]);
        command.arg("--config").arg(&self.config.file);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = process::detach(&mut command)
            .spawn()
            .with_context(|| format!("cannot start {binary}"))?;
        if let Some(stdout) = &mut child.stdout {
            io::copy(&mut stdout.take(1), &mut io::sink())?;
        }
        Ok(child)
    }

    /// Whoever prepares an item, or discards its checkout, holds this.
    pub(super) fn lock_item(&self, item: &Item) -> Result<Lock> {
        match Lock::try_take(&self.config.state.item_lock(item.id))? {
            Some(lock) => Ok(lock),
            None => refuse!(Busy, "another command is working on {item}; try again in a moment"),
        }
    }
}
