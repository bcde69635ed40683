//! One module for each outside thing. The effect level is obeyed here, and nowhere above.

/// Declares a port's kinds, one module each, and finds them by name.
macro_rules! kinds {
    ($port:ident: $($module:ident::$kind:ident),+ $(,)?) => {
        $(mod $module;)+

        pub const NAMES: &[&str] = &[$(stringify!($module)),+];

        pub fn named(name: &str) -> anyhow::Result<&'static dyn $port> {
            match name {
                $(stringify!($module) => Ok(&$module::$kind),)+
                _ => anyhow::bail!("\"{name}\" is not one of {}", NAMES.join(", ")),
            }
        }
    };
}

pub mod agent;
pub mod credential;
pub mod git;
pub mod github;
pub mod host;
mod http;
pub mod kitty;
mod notify;
pub mod spawn;
pub mod speckit;
pub mod systemd;
pub mod trello;

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value, json};

use self::git::Git;
use self::github::GitHub;
pub use self::http::Rejection;
use crate::audit::{Log, Record};
use crate::config::{Choices, Config};
use crate::model::level::Level;
use crate::model::prompt::Delivery;
use crate::model::repo::Repo;

/// How far an action reaches.
#[derive(Clone, Copy)]
pub enum Reach {
    /// Worktrees and their steps.
    Disk,
    /// Whatever someone else could see: GitHub, Trello, notifications, a remote, a base branch.
    Outward,
}

#[derive(Clone)]
pub struct Ports {
    config: Rc<Config>,
    log: Log,
    level: Level,
    github: Rc<OnceCell<github::Connection>>,
}

pub fn choices() -> Choices {
    Choices { agents: agent::NAMES.into(), hosts: host::NAMES.into() }
}

impl Ports {
    pub fn new(config: Rc<Config>, log: Log, level: Level) -> Ports {
        Ports { config, log, level, github: Rc::default() }
    }

    /// The same connections, at another level or for another item.
    pub fn with(&self, log: Log, level: Level) -> Ports {
        Ports { log, level, ..self.clone() }
    }

    /// Logs an action, and does it if this level reaches that far.
    pub fn effect<T>(
        &self,
        reach: Reach,
        record: Record,
        work: impl FnOnce(&mut Value) -> Result<T>,
    ) -> Result<Option<T>> {
        let is_allowed = match reach {
            Reach::Disk => self.level.makes_worktrees(),
            Reach::Outward => self.level == Level::Live,
        };
        self.log.act(record, |detail| match is_allowed {
            true => work(detail).map(Some),
            false => {
                detail["skipped_at"] = json!(self.level);
                Ok(None)
            }
        })
    }

    /// How far the agent is told to take its work.
    pub fn delivery(&self, wanted: Delivery) -> Delivery {
        if self.level == Level::Live { wanted } else { Delivery::Local }
    }

    pub fn git(&self, repo: &Repo) -> Git {
        Git::new(repo, &self.config.state, self.log.clone())
    }

    pub fn github(&self) -> Result<GitHub<'_>> {
        let Some(settings) = &self.config.github else {
            refuse!(
                SourceUnreachable,
                "{} has no [github] section; add one that names your login as author, or give the \
                 path of a clone",
                self.config.file.display()
            );
        };
        let connection = match self.github.get() {
            Some(connection) => connection,
            None => {
                let connection = github::Connection::open(settings, &self.config.state, &self.log)?;
                self.github.get_or_init(|| connection)
            }
        };
        Ok(GitHub { settings, connection, log: &self.log })
    }
}
