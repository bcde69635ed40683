//! bubblewrap, used for one thing: the user's checkout, its hooks and its git config are read-only.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::sys::job::Job;
use crate::sys::{env, files};

pub struct Sandbox {
    /// `None` where bubblewrap is missing, or is not allowed to work.
    bwrap: Option<PathBuf>,
}

impl Sandbox {
    pub fn find() -> Sandbox {
        let works = |bwrap: &PathBuf| {
            let mut probe = Command::new(bwrap);
            probe.args(["--dev-bind", "/", "/", "/bin/sh", "-c", ""]);
            Job::new(probe, Duration::from_secs(10)).tail().is_ok_and(|(end, _)| end.is_success())
        };
        Sandbox { bwrap: env::which("bwrap").filter(works) }
    }

    pub fn is_there(&self) -> bool {
        self.bwrap.is_some()
    }

    /// A command for `program` in `folder`. `writable` stay so even if they are inside the clone.
    pub fn command(
        &self,
        program: &Path,
        folder: &Path,
        clone: &Path,
        writable: &[PathBuf],
    ) -> Result<Command> {
        let mut command = Command::new(self.bwrap.as_deref().unwrap_or(program));
        if self.is_there() {
            let git = clone.join(".git");
            files::make_folder(&git.join("hooks"))?;
            command
                .args(["--dev-bind", "/", "/", "--cap-drop", "CAP_SYS_ADMIN", "--ro-bind"])
                .args([clone, clone]);
            for path in
                [git.as_path(), folder].into_iter().chain(writable.iter().map(PathBuf::as_path))
            {
                command.arg("--bind-try").args([path, path]);
            }
            for path in ["hooks", "config", "HEAD", "index"].map(|name| git.join(name)) {
                command.arg("--ro-bind-try").args([&path, &path]);
            }
            command.arg("--").arg(program);
        }
        command.current_dir(folder);
        Ok(command)
    }
}
