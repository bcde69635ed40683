//! The verbs' handlers: each reads its call, asks `ops` or `view`, and words the answer.

pub mod build;
pub mod control;
pub mod disk;
pub mod log;
pub mod passes;
pub mod report;
pub mod setup;
pub mod status;
pub mod waiting;
pub mod watch;
pub mod web;
