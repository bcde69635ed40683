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
pub mod forge;
pub mod git;
pub mod host;
mod http;
pub mod kitty;
mod notify;
pub mod problem;
mod proxy;
pub mod request_lock;
pub mod spawn;
pub mod speckit;
pub mod systemd;
pub mod tracker;
pub mod trello;

use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value, json};

use self::git::Git;

pub use self::http::Rejection;
use crate::audit::{Log, Record};
use crate::config::{Choices, Config};
use crate::model::level::Level;
use crate::model::prompt::Delivery;
use crate::model::repo::Repo;
use crate::store::Store;
use crate::sys::env;

/// How far an action reaches.
#[derive(Clone, Copy)]
pub enum Reach {
    /// Worktrees and their steps.
    Disk,
    /// Whatever someone else could see: a forge, Trello, notifications, a remote, a base branch.
    Outward,
}

#[derive(Clone)]
pub struct Ports {
    config: Rc<Config>,
    log: Log,
    level: Level,
    /// Where trackers keep their place.
    store: Store,
    connections: forge::Connections,
}

pub fn choices() -> Choices {
    Choices { agents: agent::NAMES.into(), forges: forge::NAMES.into(), hosts: host::NAMES.into() }
}

impl Ports {
    /// At the store's level, and with its log.
    pub fn new(config: Rc<Config>, store: Store) -> Ports {
        // A variable's name need not say that it holds a secret.
        for token in config.forge_token_variables().filter_map(env::var) {
            credential::known(&token, &store.log);
        }
        Ports {
            config,
            log: store.log.clone(),
            level: store.level,
            store,
            connections: forge::Connections::default(),
        }
    }

    /// The same connections, at another level or for another item.
    pub fn with(&self, store: Store) -> Ports {
        Ports { connections: self.connections.clone(), ..Ports::new(self.config.clone(), store) }
    }

    /// Logs an action, and does it if this level reaches that far. Gives `None` if it does not.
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
        self.log.act(record, |detail| {
            if !is_allowed {
                detail["skipped_at"] = json!(self.level);
                return Ok(None);
            }
            Ok(Some(work(detail)?))
        })
    }

    /// How far the agent is told to take its work.
    pub fn delivery(&self, wanted: Delivery) -> Delivery {
        if self.level == Level::Live { wanted } else { Delivery::Local }
    }

    pub fn git(&self, repo: &Repo) -> Git {
        Git::new(repo, &self.config, self.log.clone())
    }
}
