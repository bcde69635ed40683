//! Runs the user's own commands: the steps and gates of the config, and what `exec` is given.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::environment::{self, GATE_MARK, STEP_MARK};
use super::strict::Tenant;
use super::{Finished, Spawner, Workplace};
use crate::ports::git::sandbox::SandboxDir;
use crate::ports::git::step_trace::{self, Step};
use crate::sys::interrupt;
use crate::sys::job::{self, Job};
use crate::sys::process::Process;
use crate::sys::signals::Signals;

impl Spawner<'_> {
    /// It is the user's own, and is confined only where it would run on a confined agent's work.
    pub fn run_post_create(
        &self,
        place: Workplace,
        line: &str,
        timeout: Duration,
    ) -> Result<Finished> {
        let worktree = &place.checkout.path;
        if self.is_strict(&place.repo.key) && SandboxDir::of(worktree)?.exists() {
            return interrupt::deferred("post_create step", |signals| {
                self.run_confined_line(place, None, line, timeout, Some(signals))
            })?;
        }
        let mut environment = self.environment_at(place)?;
        environment.set(STEP_MARK, worktree);
        let step =
            Step { line: line.into(), are_agents_confined: self.is_sandboxed(&place.repo.key) };
        interrupt::deferred("post_create step", |signals| {
            let finished = self.ports.git(place.repo).trace_step(&step, |trace| {
                environment.set(step_trace::VARIABLE, trace);
                let mut shell = job::shell(line, worktree);
                environment.apply_to(&mut shell);
                run_to_end(shell, timeout, Some(signals))
            });
            if signals.pending().is_some() {
                self.end_stray_steps(worktree)?;
            }
            finished
        })?
    }

    /// Whether a `post_create` step of this worktree started the process.
    pub fn is_from_a_step(&self, process: Process, worktree: &Path) -> bool {
        process.carries(&format!("{STEP_MARK}={}", worktree.display()))
    }

    /// Ends whatever `post_create` steps have left running in this worktree.
    pub fn end_stray_steps(&self, worktree: &Path) -> Result<()> {
        environment::end_marked(STEP_MARK, worktree.display())
    }

    /// Ends the gate or `pre_remove` step that a killed command has left running in this worktree.
    pub fn end_stray_gates(&self, worktree: &Path) -> Result<()> {
        environment::end_marked(GATE_MARK, worktree.display())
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
        if session_id.is_some() {
            return self.run_confined_line(place, session_id, gate, timeout, None);
        }
        interrupt::deferred("gate", |signals| {
            self.run_confined_line(place, None, gate, timeout, Some(signals))
        })?
    }

    /// It too may run code that an agent wrote.
    pub fn run_pre_remove(
        &self,
        place: Workplace,
        line: &str,
        timeout: Duration,
    ) -> Result<Finished> {
        interrupt::deferred("pre_remove step", |signals| {
            self.run_confined_line(place, None, line, timeout, Some(signals))
        })?
    }

    /// The user has typed it and is watching, so it is not confined.
    pub fn users_command(
        &self,
        place: Workplace,
        program: &OsStr,
        arguments: &[OsString],
    ) -> Result<Command> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&place.checkout.path);
        self.environment_at(place)?.apply_to(&mut command);
        Ok(command)
    }

    fn run_confined_line(
        &self,
        place: Workplace,
        session_id: Option<&str>,
        line: &str,
        timeout: Duration,
        stopped_by: Option<&Signals>,
    ) -> Result<Finished> {
        let mut environment = self.environment_at(place)?;
        environment.set(GATE_MARK, &place.checkout.path);
        self.run_confined(
            place,
            session_id,
            Tenant::Command,
            environment,
            Path::new("/bin/sh"),
            |mut shell| {
                shell.args(["-c", "--", line]);
                run_to_end(shell, timeout, stopped_by)
            },
        )
    }
}

fn run_to_end(shell: Command, timeout: Duration, stopped_by: Option<&Signals>) -> Result<Finished> {
    let (end, output) = Job { stopped_by, ..Job::new(shell, timeout) }.tail()?;
    Ok(Finished { end, output })
}
