//! Starts other people's programs: agents, gates and steps. No other module does, so what
//! they inherit and what they may touch is decided here alone.
//!
//! | program           | forges' tokens               | sandbox | started by               |
//! |-------------------|------------------------------|---------|--------------------------|
//! | post_create step  | kept                         | no      | `run_post_create`        |
//! | pre_remove step   | withheld                     | yes     | `run_pre_remove`         |
//! | gate              | withheld                     | yes     | `run_gate`               |
//! | headless agent    | withheld                     | yes     | `call_agent`             |
//! | interactive agent | as the effect level allows   | no      | `interactive_launch`     |
//! | command of `exec` | kept                         | no      | `users_command`          |
//! | our own pipeline  | as the effect level allows   | no      | `pipeline_launch`        |
//!
//! That is under `sandbox = "checkout"`. Under `strict`, interactive agents are confined too and have
//! no token, and so is a post_create step in a worktree that holds an agent's work.

mod agents;
mod confine;
mod environment;
mod launch;
mod port_blocks;
mod sandbox;
mod shell;
pub mod strict;

pub use self::agents::Opening;
pub use self::launch::{INBOX_SIGNAL, Launch};
use super::Ports;
pub use super::agent::headless::Output;
use crate::config::Config;
use crate::model::id::ItemId;
use crate::model::item::Checkout;
use crate::model::repo::Repo;
use crate::sys::job::End;

/// The worktree in which a program runs, and the work that it runs for.
#[derive(Clone, Copy)]
pub struct Workplace<'a> {
    pub repo: &'a Repo,
    /// `None` for a review that is of no one item.
    pub item_id: Option<ItemId>,
    pub reference: &'a str,
    pub checkout: &'a Checkout,
}

/// A step or a gate that has run.
pub struct Finished {
    pub end: End,
    /// The end of all that it printed, with any secrets still in it.
    pub output: String,
}

#[derive(Clone, Copy)]
pub struct Spawner<'a> {
    ports: &'a Ports,
    config: &'a Config,
}

impl Ports {
    pub fn spawner(&self) -> Spawner<'_> {
        Spawner { ports: self, config: &self.config }
    }
}
