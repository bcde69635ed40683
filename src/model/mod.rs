//! Plain types and pure rules. Nothing here reads a file, starts a process or opens a socket.

#[macro_use]
pub mod names;
#[macro_use]
pub mod fault;
#[macro_use]
pub mod source;

pub mod backlog;
pub mod backoff;
pub mod build;
pub mod card;
pub mod dependencies;
pub mod diff;
pub mod fleet;
pub mod follow;
pub mod health;
pub mod hold;
pub mod hosts;
pub mod id;
pub mod item;
pub mod level;
pub mod merge_queue;
pub mod message;
pub mod metrics;
pub mod naming;
pub mod notes;
pub mod port_block;
pub mod prompt;
pub mod proposal;
pub mod quality;
pub mod question;
pub mod quote;
pub mod race;
pub mod repo;
pub mod scope;
pub mod score;
pub mod screen;
pub mod scrollback;
pub mod secrets;
pub mod session;
pub mod signal;
pub mod speckit;
pub mod stash;
pub mod stored;
pub mod task;
pub mod text;
pub mod thread;
pub mod time;
pub mod trouble;
