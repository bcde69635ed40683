//! The operator's verbs.

pub mod again;
pub mod steer;
pub mod stop;
pub mod talk;
