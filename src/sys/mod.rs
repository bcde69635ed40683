//! Typed wrappers over Linux: files, locks, processes, signals and terminals.
//!
//! This is the only place with `unsafe`, and it imports nothing from the rest of the crate.

pub mod channel;
pub mod copy;
pub mod env;
pub mod files;
pub mod foreground;
pub mod interrupt;
pub mod job;
pub mod lock;
pub mod process;
pub mod random;
pub mod signals;
pub mod sockets;
pub mod terminal;
pub mod tunnel;
pub mod untrusted;
pub mod wait;
pub mod workers;
