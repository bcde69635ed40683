//! Bringing the rows into line with what has really happened on this machine. Only `troubles`
//! asks an outside service, and a step that finds nothing new writes nothing. `drive::passes` lists
//! them in order, with the shared steps that the pass also takes.

pub mod blocked;
pub mod detached;
pub mod landed;
pub mod speckit;
pub mod stashes;
pub mod troubles;
pub mod waiting;
pub mod worktrees;
