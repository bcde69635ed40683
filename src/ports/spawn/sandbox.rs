//! bubblewrap. The user's checkout, its hooks and its git config are read-only, and the tokens that
//! we have borrowed are hidden.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;

use crate::ports::forge;
use crate::ports::git::folders;
use crate::sys::job::Job;
use crate::sys::{env, files};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// The parts of the clone's git folder that a commit in a linked worktree never writes.
const READ_ONLY_IN_GIT: [&str; 5] = ["hooks", "config", "config.worktree", "HEAD", "index"];

pub struct Sandbox {
    bwrap: PathBuf,
}

impl Sandbox {
    /// `None` where bubblewrap is missing, or is not allowed to work. A process tries it once.
    pub fn find() -> Option<&'static Sandbox> {
        static FOUND: OnceLock<Option<Sandbox>> = OnceLock::new();
        FOUND.get_or_init(Sandbox::probe).as_ref()
    }

    fn probe() -> Option<Sandbox> {
        let bwrap = env::which("bwrap")?;
        let mut probe = Command::new(&bwrap);
        probe.args(["--dev-bind", "/", "/", "/bin/sh", "-c", ""]);
        let (end, _) = Job::new(probe, PROBE_TIMEOUT).tail().ok()?;
        end.is_success().then_some(Sandbox { bwrap })
    }

    /// A command for `program`. The `writable` paths stay so even if they are inside the clone.
    pub fn command(&self, program: &Path, clone: &Path, writable: &[PathBuf]) -> Result<Command> {
        let git = folders::git_folder_of(clone)?;
        // A missing folder cannot be made read-only, and the program could then create it.
        files::make_folder(&git.join("hooks"))?;

        // Each mount covers those before it.
        let mut command = Command::new(&self.bwrap);
        command.args(["--dev-bind", "/", "/", "--cap-drop", "CAP_SYS_ADMIN"]);
        command.arg("--ro-bind").args([clone, clone]);
        command.arg("--bind-try").args([&git, &git]);
        for path in writable {
            command.arg("--bind-try").args([path, path]);
        }
        for name in READ_ONLY_IN_GIT {
            let path = git.join(name);
            command.arg("--ro-bind-try").args([&path, &path]);
        }
        if let Some(tokens) = forge::borrowed_tokens_folder()
            && files::make_own_folder(&tokens).is_ok()
        {
            command.arg("--tmpfs").arg(tokens);
        }
        command.arg("--").arg(program);
        Ok(command)
    }
}
