//! Git, as a program. Our calls never prompt, never run a hook, and never outlast their limit.

mod clone;
mod guard;
pub mod integrate;
mod remote;
mod rescue;
pub mod survey;
mod work;
mod worktree;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
pub use clone::RemoteUrl;

use crate::audit::Log;
use crate::config::state_dir::StateDir;
use crate::model::repo::Repo;
use crate::model::text;
use crate::sys::job::{End, Job, Output};
use crate::sys::lock::Lock;

/// Variables that would point git at some other repository.
pub const LOCATING_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

const SETTINGS: [&str; 10] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.logAllRefUpdates=true",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "log.showSignature=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=30",
];

const TIMEOUT: Duration = Duration::from_secs(600);

/// Who makes the commits that hold no one's work of their own.
const IDENTITY: [&str; 4] = ["-c", "user.name=robot-army", "-c", "user.email=robot-army@localhost"];

/// A clone, or one of its worktrees.
#[derive(Clone)]
pub struct Git {
    pub folder: PathBuf,
    clone: PathBuf,
    remote: Option<String>,
    lock: PathBuf,
    seal: PathBuf,
    /// Its commands are not stopped if we die.
    outlives_us: bool,
    log: Log,
    /// Replaces the worktree's index.
    index: Option<PathBuf>,
}

impl Git {
    pub(super) fn new(repo: &Repo, state: &StateDir, log: Log) -> Git {
        let name = text::digest(repo.path.as_os_str().as_encoded_bytes());
        let clone = repo.path.clone();
        let lock = state.lock(format_args!("clone-{name}"));
        let seal = state.0.join("seals").join(name);
        Git {
            folder: clone.clone(),
            clone,
            remote: repo.remote.clone(),
            lock,
            seal,
            outlives_us: false,
            log,
            index: None,
        }
    }

    pub fn within(&self, folder: &Path) -> Git {
        Git { folder: folder.into(), ..self.clone() }
    }

    /// Git cannot add or list worktrees, or move one ref, from two processes at once.
    fn exclusively(&self) -> Result<Lock> {
        Ok(Lock::take(&self.lock)?)
    }

    fn command<S: AsRef<OsStr>>(&self, arguments: &[S]) -> Command {
        let mut command = Command::new("git");
        command
            .arg("-C")
            .arg(&self.folder)
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments);
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", ""),
            ("SSH_ASKPASS_REQUIRE", "never"),
            ("GCM_INTERACTIVE", "never"),
        ]);
        command.envs([
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("GIT_EDITOR", "true"),
            ("LC_ALL", "C"),
        ]);
        // A folder that has lost its .git must not be taken for part of a repository above it.
        command.envs(self.folder.parent().map(|parent| ("GIT_CEILING_DIRECTORIES", parent)));
        command.envs(self.index.as_ref().map(|index| ("GIT_INDEX_FILE", index)));
        command
    }

    fn attempt<S: AsRef<OsStr>>(&self, arguments: &[S], input: &[u8]) -> Result<Output> {
        if arguments.first().is_none_or(|verb| verb.as_ref() != "config") {
            self.refuse_if_tampered()?;
        }
        Ok(Job {
            input,
            outlives_us: self.outlives_us,
            ..Job::new(self.command(arguments), TIMEOUT)
        }
        .output()?)
    }

    fn checked<S: AsRef<OsStr>>(&self, arguments: &[S], output: Output) -> Result<Output> {
        let words = arguments.iter().filter_map(|word| word.as_ref().to_str());
        let verb = words
            .clone()
            .find(|word| !word.starts_with('-') && !word.contains('='))
            .unwrap_or_default();
        Ok(output.checked(&format!("git {verb} in {}", self.folder.display()))?)
    }

    fn feed<S: AsRef<OsStr>>(&self, arguments: &[S], input: &[u8]) -> Result<Output> {
        self.checked(arguments, self.attempt(arguments, input)?)
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.feed(arguments, b"")?.text())
    }

    /// For commands that exit 1 to say no.
    fn ask(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(arguments, b"")?;
        (output.end != End::Exited(1))
            .then(|| Ok(self.checked(arguments, output)?.text()))
            .transpose()
    }

    /// For commands that end each entry with a NUL.
    fn entries(&self, arguments: &[&str]) -> Result<Vec<Vec<u8>>> {
        let output = self.feed(arguments, b"")?.stdout;
        Ok(output
            .split(|&byte| byte == 0)
            .filter(|entry| !entry.is_empty())
            .map(Vec::from)
            .collect())
    }

    pub fn commit_of(&self, name: &str) -> Result<Option<String>> {
        self.ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.commit_of(&format!("refs/heads/{branch}"))
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.ask(&["merge-base", "--is-ancestor", older, newer])?.is_some())
    }

    /// Each ref that one of the patterns matches, with its object.
    pub fn refs(&self, patterns: &[&str]) -> Result<Vec<(String, String)>> {
        let listed =
            self.run(&[&["for-each-ref", "--format=%(refname) %(objectname)"], patterns].concat())?;
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, id)| (name.into(), id.into()))
            .collect())
    }

    /// How many commits `revisions`, as `rev-list` reads them, select.
    pub fn count(&self, revisions: &[&str]) -> Result<usize> {
        Ok(self.run(&[&["rev-list", "--count"], revisions, &["--"]].concat())?.parse()?)
    }
}
