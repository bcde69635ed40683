//! Bringing the rows into line with what has really happened on this machine. None of these steps
//! asks an outside service, and one that finds nothing new writes nothing. `drive::passes` lists
//! them in order, with the shared steps that the pass also takes.

pub mod blocked;
pub mod landed;
pub mod speckit;
pub mod stashes;
pub mod waiting;
pub mod worktrees;
