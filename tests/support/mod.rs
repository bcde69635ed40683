//! A sealed machine to run the real binaries on, and fakes of all that lies beyond it.
//!
//! Git, SQLite, tmux and Gitea are real. The other network services and the agents are fakes.
#![allow(dead_code, unused_imports, reason = "each program that includes this uses a part of it")]

pub mod agent;
mod assertions;
pub mod browser;
pub mod cli;
mod clock;
pub mod files;
pub mod forge;
pub mod gitea;
pub mod github;
pub mod http;
pub mod inbox;
pub mod item;
pub mod machine;
pub mod ntfy;
pub mod process;
pub mod project;
mod systemd;
pub mod terminal;
pub mod trello;
pub mod wait;
pub mod web;

pub use agent::{Cue, Launch};
pub use assertions::*;
pub use files::{assert_not_stored, commit, git, read, write};
pub use github::{GitHub, Issue};
pub use http::Fault;
pub use inbox::Inbox;
pub use item::Item;
pub use machine::Machine;
pub use nix::sys::signal::Signal;
pub use process::Process;
pub use project::{Project, todo};
pub use serde_json::{Value, json};
pub use wait::{eventually, wait_for};
