//! Several machines, each with its own `state.db`, that agree through git remotes alone.

pub mod claims;
pub mod records;
