//! Runs the `git` program. Our calls never prompt, never run a hook, and never outlast their limit.
//!
//! Every call goes through `Git::attempt`, which refuses to run in a clone whose settings have been
//! tampered with. The other files here each add one group of methods to `Git`.

mod advice;
mod candidate;
mod clone;
mod commits;
mod destroy;
mod diff;
mod exclude;
pub mod filters;
pub mod folders;
mod guard;
mod loose_refs;
mod push;
mod remote;
mod rescue;
pub mod sandbox;
mod squashed;
mod stash;
mod status;
pub mod step_trace;
mod submodules;
pub mod survey;
mod work;
mod worktree;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
pub use candidate::has_candidates;
pub use clone::RemoteUrl;
pub use commits::Author;
pub use destroy::{BaseMove, Destruction, Loss};
pub use push::Moved;
pub use remote::cause_of;
pub use stash::{Stash, StashedFile};

use crate::audit::Log;
use crate::config::Config;
use crate::config::state_dir::StateDir;
use crate::config::values::SandboxLevel;
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::trouble::Part;
use crate::ports::request_lock::RequestLock;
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

/// Settings that every call overrides, whatever the user's config says.
const SETTINGS: [&str; 11] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.logAllRefUpdates=true",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "diff.submodule=short",
    "log.showSignature=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=30",
];

/// Variables that keep git from asking anything, and make it speak the English that we parse.
const ENVIRONMENT: [(&str, &str); 8] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_EDITOR", "true"),
    ("LC_ALL", "C"),
];

const TIMEOUT: Duration = Duration::from_secs(600);

/// A clone, or one of its worktrees.
#[derive(Clone)]
pub struct Git {
    /// Where commands run: the clone itself, or a worktree.
    pub folder: PathBuf,
    clone: PathBuf,
    /// The remote that is fetched from and pushed to. It is the base's, but see `at_push_remote`.
    remote: Option<String>,
    /// The user's own remote, where that is not the base's.
    push_remote: Option<String>,
    /// The file that `exclusively` locks.
    lock: PathBuf,
    /// Held for each request to a remote.
    request_lock: RequestLock,
    repo_key: String,
    /// The file that holds the clone's seal, while it has one.
    seal: PathBuf,
    /// The file that tells of a move of the user's checkout, while one is under way.
    move_note: PathBuf,
    /// Its commands are not stopped if we die.
    outlives_us: bool,
    log: Log,
    /// Set for its commands, besides the usual ones.
    variables: Vec<(&'static str, OsString)>,
    /// Given to git before each of its commands, besides the usual ones.
    options: Vec<String>,
    /// The base branch, if the repository's agents run in the strict sandbox.
    strict_base: Option<String>,
    /// The git folder of a submodule whose own `.git` file is not trusted.
    submodule_folder: Option<PathBuf>,
}

impl Git {
    pub(super) fn new(repo: &Repo, config: &Config, log: Log) -> Git {
        let is_strict = config.of(&repo.key).worker.sandbox == SandboxLevel::Strict;
        Git {
            request_lock: RequestLock::new(config, Part::Remote.of(&repo.key)),
            strict_base: is_strict.then(|| config.base(repo).0.into()),
            ..Git::without_config(repo, &config.state, log)
        }
    }

    /// For a process that must not depend on the config file, and makes no worktree.
    pub(super) fn without_config(repo: &Repo, state: &StateDir, log: Log) -> Git {
        let name = text::digest(repo.path.as_os_str().as_encoded_bytes());
        let clone = repo.path.clone();
        let lock = state.lock(format_args!("clone-{name}"));
        let seal = state.0.join("seals").join(&name);
        let move_note = state.checkout_moves().join(name);
        Git {
            folder: clone.clone(),
            clone,
            remote: repo.remote.clone(),
            push_remote: repo.push_remote.as_ref().map(|remote| remote.name.clone()),
            lock,
            request_lock: RequestLock::without_config(state, Part::Remote.of(&repo.key)),
            repo_key: repo.key.clone(),
            seal,
            move_note,
            outlives_us: false,
            log,
            variables: Vec::new(),
            options: Vec::new(),
            strict_base: None,
            submodule_folder: None,
        }
    }

    /// The same clone, with commands run in another folder.
    pub fn within(&self, folder: &Path) -> Git {
        let mut git = Git { folder: folder.into(), ..self.clone() };
        if git.submodule_folder.take().is_some() {
            git.variables.retain(|(name, _)| !LOCATING_VARIABLES.contains(name));
        }
        git
    }

    /// The same clone, dealing with the remote that holds items' branches and claims.
    pub fn at_push_remote(&self) -> Git {
        Git { remote: self.push_remote.clone().or(self.remote.clone()), ..self.clone() }
    }

    fn with_variable(&self, name: &'static str, value: impl Into<OsString>) -> Git {
        let mut git = self.clone();
        git.variables.push((name, value.into()));
        git
    }

    /// Git cannot add or list worktrees, or move one ref, from two processes at once. A fetch holds
    /// this too, so nobody waits for it once the remote has fallen silent.
    fn exclusively(&self) -> Result<Lock> {
        self.request_lock.wait_for(&self.lock)
    }

    fn command<S: AsRef<OsStr>>(&self, arguments: &[S]) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.folder);
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command.args(&self.options).args(arguments);
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        command.envs(ENVIRONMENT);
        // A folder that has lost its .git must not be taken for part of a repository above it.
        if let Some(parent) = self.folder.parent() {
            command.env("GIT_CEILING_DIRECTORIES", parent);
        }
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Runs git, and gives its output whether or not it succeeded.
    fn attempt<S: AsRef<OsStr>>(&self, arguments: &[S], input: &[u8]) -> Result<Output> {
        // `git config` runs no other program, and the check itself needs it.
        let is_config = arguments.first().is_some_and(|verb| verb.as_ref() == "config");
        if !is_config {
            self.refuse_if_tampered()?;
        }
        let guarded = self.guarded()?;
        let mut job = Job::new(guarded.as_ref().unwrap_or(self).command(arguments), TIMEOUT);
        job.input = input;
        job.outlives_us = self.outlives_us;
        Ok(job.output()?)
    }

    /// Turns a failure into an error that names git's verb and the folder, and says how to mend it.
    fn checked<S: AsRef<OsStr>>(&self, arguments: &[S], mut output: Output) -> Result<Output> {
        if !output.end.is_success()
            && let Some(advice) = advice::on(&output.stderr)
        {
            output.stderr = format!("{}\n{advice}", output.stderr.trim_end());
        }
        let verb = arguments
            .iter()
            .filter_map(|word| word.as_ref().to_str())
            .find(|word| !word.starts_with('-') && !word.contains('='))
            .unwrap_or_default();
        Ok(output.checked(&format!("git {verb} in {}", self.folder.display()))?)
    }

    /// Runs a command that must succeed, with `input` on its stdin.
    fn feed<S: AsRef<OsStr>>(&self, arguments: &[S], input: &[u8]) -> Result<Output> {
        self.checked(arguments, self.attempt(arguments, input)?)
    }

    /// Runs a command that must succeed, and gives what it printed.
    fn run(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.feed(arguments, b"")?.text())
    }

    /// Runs a command that exits 1 to say no, which gives `None`.
    fn ask(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(arguments, b"")?;
        if output.end == End::Exited(1) {
            return Ok(None);
        }
        Ok(Some(self.checked(arguments, output)?.text()))
    }

    /// Runs a command that ends each entry with a NUL, and gives the entries.
    fn entries(&self, arguments: &[&str]) -> Result<Vec<Vec<u8>>> {
        let output = self.feed(arguments, b"")?.stdout;
        Ok(output
            .split(|&byte| byte == 0)
            .filter(|entry| !entry.is_empty())
            .map(Vec::from)
            .collect())
    }

    /// The commit that a revision names, or `None` if the clone has no such commit.
    pub fn commit_of(&self, name: &str) -> Result<Option<String>> {
        if let Some(commit) = self.loose_ref(name)? {
            return Ok(Some(commit));
        }
        let revision = format!("{name}^{{commit}}");
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &revision])
    }

    /// The commit of a local branch, or `None` if there is no such branch.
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
