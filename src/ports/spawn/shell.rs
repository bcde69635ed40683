//! Runs the user's own command lines from the config: `post_create` steps and gates.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::environment::{self, Environment, STEP_MARK};
use super::{Finished, Spawner, Workplace};
use crate::ports::git::step_trace::{self, Step};
use crate::sys::job::{self, Job};

impl Spawner<'_> {
    /// A step is not confined, since it runs before any agent has touched the worktree.
    pub fn run_step(&self, place: Workplace, line: &str, timeout: Duration) -> Result<Finished> {
        let worktree = &place.checkout.path;
        let mut environment = Environment::for_workplace(self.config, place);
        environment.set(STEP_MARK, worktree);
        let step = Step { line: line.into(), are_agents_confined: self.is_sandboxed() };
        self.ports.git(place.repo).trace_step(&step, |trace| {
            environment.set(step_trace::VARIABLE, trace);
            let mut shell = job::shell(line, worktree);
            environment.apply_to(&mut shell);
            let (end, output) = Job::new(shell, timeout).tail()?;
            Ok(Finished { end, output })
        })
    }

    /// Ends whatever the steps of a killed preparation left running in this worktree.
    pub fn end_stray_steps(&self, worktree: &Path) -> Result<()> {
        environment::end_marked(STEP_MARK, worktree.display())
    }

    /// A gate runs code that an agent wrote, so it is confined as the agent is. With a
    /// `session_id`, stopping that session also stops the gate.
    pub fn run_gate(
        &self,
        place: Workplace,
        session_id: Option<&str>,
        gate: &str,
    ) -> Result<Finished> {
        let timeout = *self.config.of(&place.repo.key).build.gate_timeout_seconds;
        let environment = Environment::for_workplace(self.config, place);
        self.run_confined(place, session_id, environment, Path::new("/bin/sh"), |mut shell| {
            shell.args(["-c", "--", gate]);
            let (end, output) = Job::new(shell, timeout).tail()?;
            Ok(Finished { end, output })
        })
    }
}
