//! Reads from a clone's remote, and compares the clone's commits with what is held elsewhere.
//!
//! A remote that could not be asked gives an error, and never the answer "no".

use anyhow::Result;

use super::Git;
use crate::audit::Record;
use crate::model::trouble::{Cause, Part, Problem};
use crate::sys::files;
use crate::sys::job::Output;

/// How git and ssh say that the remote was reached, and turned us away.
const REFUSALS: [&str; 8] = [
    "Authentication failed",
    "could not read Username",
    "could not read Password",
    "Permission denied",
    "Host key verification failed",
    "Repository not found",
    "returned error: 401",
    "returned error: 403",
];

/// Why a remote could not be used, from what git said.
pub fn cause_of(failure: &str) -> Cause {
    let is_refusal = REFUSALS.iter().any(|words| failure.contains(words));
    if is_refusal { Cause::Forbidden } else { Cause::Unreachable }
}

impl Git {
    /// Brings `upstream(branch)` up to date, saying nothing in the log. Says whether the remote has
    /// the branch; an error means that it could not be asked.
    pub fn fetch_quietly(&self, branch: &str) -> Result<bool> {
        self.fetch_refspec(&format!("+refs/heads/{branch}:{}", self.upstream(branch)))
    }

    /// As `fetch_quietly`, with a record in the log.
    pub fn fetch(&self, branch: &str) -> Result<bool> {
        let Some(remote) = &self.remote else { return Ok(true) };
        let record = Record::new("git.fetch").target(format!("{remote}/{branch}"));
        self.log.act(record, |_| self.fetch_quietly(branch))
    }

    /// Fetches the commits of one ref of the remote, and moves no ref here. Says whether the remote
    /// has that ref.
    pub fn fetch_objects(&self, name: &str) -> Result<bool> {
        self.fetch_refspec(&format!("+{name}:"))
    }

    /// Says whether the remote has the ref. A clone without a remote lacks nothing.
    fn fetch_refspec(&self, refspec: &str) -> Result<bool> {
        let Some(remote) = &self.remote else { return Ok(true) };
        let _alone = self.exclusively()?;
        let arguments = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--refmap=",
            "--",
            remote,
            refspec,
        ];
        let output = self.request(&arguments)?;
        if output.stderr.contains("couldn't find remote ref") {
            return Ok(false);
        }
        self.checked(&arguments, output).map_err(|error| self.remote_problem(&error))?;
        Ok(true)
    }

    /// Runs a command that talks to a remote. The error is a `Problem` if that has fallen silent.
    pub(super) fn request(&self, arguments: &[&str]) -> Result<Output> {
        let _alone = self.request_lock.take()?;
        self.attempt(arguments, b"")
    }

    fn remote_problem(&self, error: &anyhow::Error) -> Problem {
        let message = format!("{error:#}");
        Problem::new(Part::Remote.of(&self.repo_key), cause_of(&message), message)
    }

    /// The refs that the remote holds at this moment under `prefix`, each with its object.
    pub fn remote_refs(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let Some(remote) = &self.remote else { return Ok(Vec::new()) };
        let arguments = ["ls-remote", "--", remote, &format!("{prefix}*")];
        let listed = self.checked(&arguments, self.request(&arguments)?)?.text();
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .map(|(id, name)| (name.into(), id.into()))
            .collect())
    }

    /// Makes this folder a repository whose remote is `url`. Gives the branch that its readers see.
    pub fn mirror_of(&self, url: &str) -> Result<String> {
        files::make_folder(&self.folder)?;
        self.run(&["init", "--quiet", "--template=", "--shared=0600"])?;
        self.run(&["config", "remote.origin.url", url])?;
        let listed = self.run(&["ls-remote", "--symref", "--", url, "HEAD"])?;
        let head = listed.strip_prefix("ref: refs/heads/").and_then(|rest| rest.split('\t').next());
        Ok(head.unwrap_or("main").into())
    }

    /// The commit that `upstream(branch)` holds now.
    pub fn base_commit(&self, branch: &str) -> Result<String> {
        self.commit_of(&self.upstream(branch))?.ok_or_else(|| self.no_base(branch))
    }

    /// The error for a base branch that does not exist.
    pub fn no_base(&self, branch: &str) -> anyhow::Error {
        let (place, renaming) = match &self.remote {
            Some(remote) => (
                format!("the remote {remote}"),
                format!(
                    "run `git fetch {remote} && git remote set-head {remote} --auto` in the clone"
                ),
            ),
            None => (self.folder.display().to_string(), "check it out by its new name".into()),
        };
        let message = format!(
            "{place} has no branch {branch}; if it was renamed, {renaming}, and onboard it again"
        );
        Problem::new(Part::Remote.of(&self.repo_key), Cause::BaseMissing, message).into()
    }

    /// Whether the commits that `base` lacks are there as equal patches, or squashed.
    pub fn is_copied_to(&self, tip: &str, base: &str) -> Result<bool> {
        let lacking = self.count(&["--cherry-pick", "--right-only", &format!("{base}...{tip}")])?;
        Ok(lacking == 0 || self.is_squashed_onto(tip, base)?)
    }

    /// How many commits of `tip` none of `elsewhere` holds. Those that the clone lacks prove
    /// nothing.
    pub fn count_only_here(&self, tip: &str, elsewhere: &[String]) -> Result<usize> {
        let revisions: String = elsewhere.iter().map(|commit| format!("^{commit}\n")).collect();
        let arguments = ["rev-list", "--count", tip, "--ignore-missing", "--stdin"];
        let output = self.feed(&arguments, revisions.as_bytes())?;
        Ok(output.text().parse()?)
    }
}
