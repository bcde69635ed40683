//! How much of the world a command may touch.

names! {
    /// Everything below `Live` is a rehearsal, with rows and names of its own.
    Level { Live = "live", NoRemote = "no-remote", Local = "local", Plan = "plan" }
}

impl Level {
    pub fn is_simulated(self) -> bool {
        self != Level::Live
    }

    pub fn makes_worktrees(self) -> bool {
        self != Level::Plan
    }
}
