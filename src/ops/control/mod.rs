//! The operator's verbs.

pub mod talk;
