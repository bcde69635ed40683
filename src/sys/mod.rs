//! Typed wrappers over Linux: the only place with `unsafe`.

pub mod env;
pub mod files;
pub mod job;
pub mod lock;
pub mod process;
pub mod random;
pub mod signals;
pub mod sockets;
pub mod terminal;
pub mod wait;
