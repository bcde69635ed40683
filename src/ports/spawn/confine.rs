//! Confines what runs with nobody watching: it has no GitHub token of ours, it runs in the sandbox
//! where there is one, and nothing that it starts outlives it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::environment::{self, CALL_MARK, Environment};
use super::sandbox::Sandbox;
use super::{Spawner, Workplace};
use crate::config::values::Action;
use crate::model::repo::Repo;
use crate::store::sessions::Session;
use crate::sys::random;

impl Spawner<'_> {
    /// Whether gates and headless agents are kept from writing to the user's checkout.
    pub fn is_sandboxed(&self) -> bool {
        Sandbox::find().is_some()
    }

    /// Hands `run` a confined command for `program`, to which it adds the arguments.
    pub(super) fn run_confined<T>(
        &self,
        place: Workplace,
        session_id: Option<&str>,
        mut environment: Environment,
        program: &Path,
        run: impl FnOnce(Command) -> Result<T>,
    ) -> Result<T> {
        let mark = random::hex()?;
        environment.withhold_github(self.config);
        if let Some(session_id) = session_id {
            environment.set(Session::MARK, session_id);
        }
        environment.set(CALL_MARK, &mark);

        let worktree = &place.checkout.path;
        let mut command = match Sandbox::find() {
            Some(sandbox) => {
                let mut writable = vec![worktree.clone()];
                writable.extend(self.linked_paths(place.repo));
                sandbox.command(program, &place.repo.path, &writable)?
            }
            None => Command::new(program),
        };
        command.current_dir(worktree);
        environment.apply_to(&mut command);

        let result = run(command);
        environment::end_marked(CALL_MARK, &mark)?;
        result
    }

    /// The paths in the clone that `link` steps share with each worktree.
    fn linked_paths(&self, repo: &Repo) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for step in self.config.post_create(&repo.key) {
            if let Action::Link(path) = &step.action {
                paths.push(repo.path.join(path));
            }
        }
        paths
    }
}
