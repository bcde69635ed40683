//! Everything that changes something. Each verb is one function here, whoever calls it.
//!
//! The modules below stand in three groups, from the top down. A module imports only from lower
//! groups, and a shared step only from the steps that are listed after it. `tests/suite/layers.rs`
//! reads this list, and holds the code to it.

// The driver, which runs passes.
pub mod drive;

// Passes and verbs. None imports another.
pub mod build;
pub mod cleanup;
pub mod control;
pub mod dispatch;
pub mod follow;
pub mod poll;
pub mod reconcile;
pub mod records;
pub mod session;
pub mod setup;

// Shared steps. The blank lines keep rustfmt from sorting them.
pub mod converse;

pub mod start;

pub mod reply;

mod reopen;

mod land;

mod judge;

mod gate;

pub mod merge_queue;

mod agents;

pub mod workspace;

mod claims;

pub mod sessions;

pub mod intake;

pub mod queue;

mod integrity;

mod outbox;

pub mod trouble;

pub mod signals;

pub mod runs;

mod lifecycle;

mod context;

pub use self::context::{Confirm, Ctx, Question, Report};
