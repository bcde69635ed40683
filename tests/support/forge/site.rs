//! What a person does on a forge's site and sees there, in words that fit any forge.

use std::path::Path;

use super::super::http::Server;
use super::super::{commit, git};

/// Someone else who may write to the user's repositories.
pub const COLLEAGUE: &str = "colleague";
/// Someone who may only read them.
pub const STRANGER: &str = "stranger";
/// The jobs of the one workflow.
pub const JOBS: [&str; 2] = ["spelling", "unit"];

/// The user's account.
pub trait Site {
    /// As the config spells it.
    fn kind(&self) -> &'static str;
    /// Where the toolkit's requests arrive.
    fn server(&self) -> &Server;
    fn user(&self) -> &str;
    fn token(&self) -> &str;
    /// None where git is not asked to log in.
    fn git_password(&self) -> Option<&str>;
    /// A repository of the user's, with one commit on `main`.
    fn create(&self, name: &str) -> Box<dyn Repository>;
}

/// Where no person is named, the owner acts. Issues and pull requests share their numbers.
pub trait Repository {
    /// An address for git that needs no login, and does not pass through [`Site::server`].
    fn remote(&self) -> String;

    fn open_issue(&self, author: &str, title: &str, body: &str) -> u64;
    /// A label exists from when it is first used.
    fn label(&self, number: u64, name: &str);
    fn unlabel(&self, number: u64);
    fn retitle(&self, number: u64, editor: &str, title: &str);
    fn rewrite(&self, number: u64, editor: &str, body: &str);
    fn block(&self, number: u64, blocker: u64);
    fn close(&self, number: u64);
    fn is_closed(&self, number: u64) -> bool;
    fn comment(&self, number: u64, author: &str, body: &str);
    /// Changes the newest comment.
    fn edit_comment(&self, number: u64, editor: &str, body: &str);
    fn comments(&self, number: u64) -> Vec<String>;

    /// Protects `main`: a pull request needs one approval.
    fn require_approval(&self);
    /// From a branch of this repository, into `main`.
    fn open_pull(&self, author: &str, branch: &str, body: &str) -> u64;
    /// Waits until the forge has worked out that it has no conflict.
    fn await_mergeable(&self, number: u64);
    /// Squashes it, and deletes its branch.
    fn merge(&self, number: u64);
    /// Open or not, oldest first.
    fn pulls(&self) -> Vec<Pull>;
    /// `lines` has remarks on the first lines of files, as `(path, text)`.
    fn review(&self, number: u64, by: &str, verdict: Verdict, says: &str, lines: &[(&str, &str)]);
    /// A check says how a commit fares, in a few words.
    fn report(&self, commit: &str, check: &str, outcome: Outcome, words: &str);
    /// From now on, each pull request asks for the [`JOBS`].
    fn add_workflow(&self);
    /// Runs the jobs that wait on a commit. `run` gives the outcome and the log of each.
    fn run_workflow(&self, commit: &str, run: &dyn Fn(&str) -> (Outcome, String));

    /// Commits to a branch that exists. Returns the commit.
    fn push(&self, branch: &str, files: &[(&str, &str)]) -> String {
        let scratch = tempfile::tempdir().unwrap();
        git(scratch.path(), &["clone", "--template=", "--branch", branch, &self.remote(), "."]);
        let commit = commit(scratch.path(), files);
        git(scratch.path(), &["push", "origin", branch]);
        commit
    }

    /// What a git command says in a fresh copy of the repository.
    fn inspect(&self, args: &[&str]) -> String {
        let scratch = tempfile::tempdir().unwrap();
        git(scratch.path(), &["clone", "--template=", "--bare", &self.remote(), "."]);
        git(scratch.path(), args)
    }

    /// The names of the refs that match a glob.
    fn refs(&self, pattern: &str) -> Vec<String> {
        let listed = git(Path::new("/"), &["ls-remote", &self.remote(), pattern]);
        listed.lines().map(|line| line.split_once('\t').unwrap().1.into()).collect()
    }
}

#[derive(Debug)]
pub struct Pull {
    pub number: u64,
    pub branch: String,
    pub head: String,
    pub body: String,
    pub is_merged: bool,
}

#[derive(Clone, Copy)]
pub enum Verdict {
    Approve,
    Comment,
    RequestChanges,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Running,
    Passed,
    Failed,
}
