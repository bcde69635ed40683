//! Everything that changes something. Each verb is one function here, whoever calls it.

pub mod build;
mod cards;
pub mod cleanup;
pub mod control;
pub mod dispatch;
pub mod fleet;
pub mod follow;
pub mod front;
pub mod history;
pub mod notices;
pub mod outbox;
pub mod pass;
pub mod poll;
pub mod reconcile;
pub mod session;
pub mod setup;
mod source;

use std::cell::RefCell;
use std::process::{Command, Stdio};
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::audit::{Component, Log, Record};
use crate::config::Config;
use crate::model::fault::{Fault, Kind};
use crate::model::item::{Item, State};
use crate::model::level::Level;
use crate::model::message::NoticeKind;
use crate::model::names::Named;
use crate::ports::{Ports, systemd};
use crate::store::Store;
use crate::sys::lock::Lock;
use crate::sys::{env, process};
use crate::view::View;

/// What a command has to tell its caller.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub changes: Vec<String>,
    /// Setbacks that will be tried again, and other things worth knowing.
    pub warnings: Vec<String>,
    /// Failures that did not stop the rest of the work.
    pub errors: Vec<String>,
    /// One of them was a precondition, such as a missing token.
    #[serde(skip)]
    pub was_refused: bool,
}

/// All that an operation works with, at one effect level.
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

impl Ctx {
    pub fn open(config: Config, component: Component, level: Option<Level>) -> Result<Ctx> {
        let level = level.unwrap_or(config.daemon.effect_level);
        let config = Rc::new(config);
        let store = Store::open(&config.state, Log::new(config.state.logs(), component), level)?;
        let log = store.log.clone();
        Ok(Ctx {
            ports: Ports::new(config.clone(), log.clone(), level),
            config,
            store,
            log,
            report: Rc::default(),
        })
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
            ports: self.ports.with(store.log.clone(), store.level),
            log: store.log.clone(),
            store,
            ..self.clone()
        }
    }

    pub fn view(&self) -> View<'_> {
        View {
            ports: &self.ports,
            config: &self.config,
            store: &self.store,
            include_simulated: self.store.level.is_simulated(),
        }
    }

    pub fn tell(&self, change: impl AsRef<str>) {
        let mark = if self.log.simulated { " [simulated]" } else { "" };
        self.report.borrow_mut().changes.push(self.log.scrub(change.as_ref()) + mark);
    }

    pub fn warn(&self, warning: impl AsRef<str>) {
        self.report.borrow_mut().warnings.push(self.log.scrub(warning.as_ref()));
    }

    /// Notes a failure and goes on: one bad item never stops a pass, but the pass exits 1.
    pub fn carry_on<T>(&self, record: Record, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|error| {
            self.report.borrow_mut().errors.push(self.log.scrub(&format!("{error:#}")));
            self.report.borrow_mut().was_refused |=
                Fault::of(&error).is_some_and(|fault| fault.kind == Kind::Refused);
            self.log.error(record, &error).map(|()| None)
        })
    }

    /// Does one item's share of a pass.
    fn for_item(
        &self,
        action: &str,
        item: &Item,
        work: impl FnOnce(&Ctx) -> Result<()>,
    ) -> Result<()> {
        let ctx = self.about(item);
        let result = work(&ctx).map_err(|error| error.context(item.to_string()));
        ctx.carry_on(Record::new(action).item(item.id), result).map(drop)
    }

    /// Moves an item, with all that follows from that. `None` if it has left the state it was seen
    /// in.
    fn advance(&self, seen: &Item, to: State, reason: &str) -> Result<Option<Item>> {
        self.store.write(|| {
            let Some(item) = self.store.move_item(seen, to, reason)? else { return Ok(None) };
            if to != State::Dispatching {
                self.about(&item).tell(format!("{item} is {to}: {reason}"));
            }
            if to.is_finished() {
                history::settle_outcome(self, &item)?;
            }
            match (seen.state, to) {
                (_, State::Active) => self.notify_about(&item, NoticeKind::Dispatch, reason)?,
                (State::Active, State::AwaitingReview)
                    if item.follow_up.rounds + item.follow_up.rebases.len() > 0 => {}
                (State::Active, State::AwaitingReview | State::Done) => {
                    self.notify_about(&item, NoticeKind::Completion, reason)?
                }
                (_, State::Failed) => self.notify_about(&item, NoticeKind::Failure, reason)?,
                _ => {}
            }
            Ok(Some(item))
        })
    }

    /// Another of our binaries, at this level and with this config, that outlives us.
    fn sibling(&self, binary: &str, words: &[&str]) -> Result<Command> {
        let mut command = systemd::independent(&env::sibling(binary)?);
        command
            .args(words)
            .args(["--effect-level", self.store.level.name(), "--config"])
            .arg(&self.config.file);
        process::detach(&mut command).stdin(Stdio::null()).stderr(Stdio::null());
        Ok(command)
    }

    /// Whoever prepares an item, or discards its checkout, holds this.
    fn lock_item(&self, item: &Item) -> Result<Lock> {
        match Lock::try_take(&self.config.state.item_lock(item.id))? {
            Some(lock) => Ok(lock),
            None => refuse!(Busy, "another command is working on {item}; try again in a moment"),
        }
    }
}
