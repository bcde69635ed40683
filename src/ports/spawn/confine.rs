//! Confines what runs with nobody watching: it has no forge token of ours, it runs in the sandbox
//! where there is one, and nothing that it starts outlives it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::environment::{self, CALL_MARK, Environment};
use super::sandbox::Sandbox;
use super::strict::Tenant;
use super::{Spawner, Workplace};
use crate::config::values::{Action, SandboxLevel};
use crate::model::repo::Repo;
use crate::model::trouble::{Cause, Part, Problem};
use crate::store::sessions::Session;
use crate::sys::{files, random};

impl Spawner<'_> {
    /// Whether gates and headless agents are kept from writing to the user's checkout.
    pub fn is_sandboxed(&self, repo_key: &str) -> bool {
        self.is_strict(repo_key) || self.checkout_sandbox(repo_key).is_some()
    }

    fn checkout_sandbox(&self, repo_key: &str) -> Option<&'static Sandbox> {
        let is_wanted = self.config.of(repo_key).worker.sandbox == SandboxLevel::Checkout;
        is_wanted.then(Sandbox::find).flatten()
    }

    /// Hands `run` a confined command for `program`, to which it adds the arguments.
    pub(super) fn run_confined<T>(
        &self,
        place: Workplace,
        session_id: Option<&str>,
        tenant: Tenant,
        mut environment: Environment,
        program: &Path,
        run: impl FnOnce(Command) -> Result<T>,
    ) -> Result<T> {
        let mark = random::hex()?;
        environment.withhold_forge_tokens(self.config);
        if let Some(session_id) = session_id {
            environment.set(Session::MARK, session_id);
        }
        environment.set(CALL_MARK, &mark);

        let worktree = &place.checkout.path;
        let failure_file = self.config.state.locks().join(format!(".sandbox-{mark}.tmp"));
        let mut command = if self.is_strict(&place.repo.key) {
            let words =
                self.supervised(place, tenant, &mut environment, program, Some(&failure_file))?;
            let mut supervisor = Command::new(&words[0]);
            supervisor.args(&words[1..]);
            supervisor
        } else if let Some(sandbox) = self.checkout_sandbox(&place.repo.key) {
            let mut writable = vec![worktree.clone()];
            writable.extend(self.linked_paths(place.repo));
            sandbox.command(program, &place.repo.path, &writable)?
        } else {
            Command::new(program)
        };
        command.current_dir(worktree);
        environment.apply_to(&mut command);

        let result = run(command);
        environment::end_marked(CALL_MARK, &mark)?;
        if let Some(why) = files::read_text(&failure_file)? {
            files::remove(&failure_file)?;
            return Err(
                Problem::new(Part::Pipeline.of(&place.repo.key), Cause::NoSandbox, why).into()
            );
        }
        // A supervisor that was killed, as at a time limit, has left them there.
        self.ports.git(place.repo).within(worktree).take_from_sandbox()?;
        result
    }

    /// The paths in the clone that `link` steps share with each worktree.
    pub(super) fn linked_paths(&self, repo: &Repo) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for step in self.config.post_create(&repo.key) {
            if let Action::Link(path) = &step.action {
                paths.push(repo.path.join(path));
            }
        }
        paths
    }
}
