//! What is asked of a forge and what it answers, in words that fit every kind.

use super::Kind;
use crate::config::schema;
use crate::model::follow::{Check, PullStatus, Review};
use crate::model::item::Pull;
use crate::model::repo::{self, ForgeName};

/// What the config says of one forge. It needs no token and no request.
#[derive(Clone, Copy)]
pub struct Account<'a> {
    pub name: &'a ForgeName,
    pub settings: &'a schema::Forge,
    pub(super) kind: &'static dyn Kind,
}

impl Account<'_> {
    /// What messages call it.
    pub fn title(&self) -> String {
        let kind = self.kind.title();
        if self.name.is_usual() { kind.into() } else { format!("{kind} ({})", self.name) }
    }

    pub fn is_author(&self, login: &str) -> bool {
        self.settings.author.eq_ignore_ascii_case(login)
    }

    /// Whether `extra_repos` has it.
    pub fn lists(&self, repo_key: &str) -> bool {
        let full_name = repo::full_name(repo_key);
        self.settings.extra_repos.iter().any(|listed| listed.eq_ignore_ascii_case(full_name))
    }
}

pub struct Repository {
    /// Its key, as the forge spells it now.
    pub key: String,
    pub url: String,
    pub default_branch: Option<String>,
    /// The forge says that nothing has been pushed to it.
    pub is_empty: bool,
}

/// A whole list, and the ETag of its first page.
pub struct Listing<T> {
    pub entries: T,
    pub etag: Option<String>,
}

pub struct IssueLink {
    pub number: u32,
    pub url: String,
}

/// What is asked about one repository.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub repo_key: &'a str,
    /// Whether this issue is closed.
    pub issue: Option<u64>,
    /// The pull requests of this branch, and those that close `issue`.
    pub branch: Option<&'a str>,
    /// Another branch whose pull requests may be the same work's.
    pub other_branch: Option<&'a str>,
    /// Who owns the fork that holds `branch`, if the repository itself does not.
    pub fork_owner: Option<&'a str>,
    /// The checks and the reviews of this pull request.
    pub open_pull: Option<u64>,
    /// The checks of this branch's head.
    pub base: Option<&'a str>,
    pub all_open_pulls: bool,
    /// Whether anything has been written on these issues or pull requests.
    pub threads: [Option<u64>; 2],
}

impl<'a> Query<'a> {
    /// One that asks nothing yet.
    pub fn about(repo_key: &'a str) -> Query<'a> {
        Query {
            repo_key,
            issue: None,
            branch: None,
            other_branch: None,
            fork_owner: None,
            open_pull: None,
            base: None,
            all_open_pulls: false,
            threads: [None; 2],
        }
    }
}

/// The answer to a `Query`. One repository may be closed to the token while the others answer.
pub enum Answer {
    Found(Box<Progress>),
    /// The token sees no such repository.
    Unseen,
    Denied(Denied),
    /// Its forge is in trouble, so nothing is known.
    Unasked,
}

impl Answer {
    pub fn found(self) -> Option<Progress> {
        match self {
            Answer::Found(progress) => Some(*progress),
            Answer::Unseen | Answer::Denied(_) | Answer::Unasked => None,
        }
    }
}

pub struct Progress {
    /// `None` if the repository has no such issue.
    pub is_closed: Option<bool>,
    pub pulls: Vec<Pull>,
    /// Those of `pulls` that come from our remote but not from `branch`, each with its own branch.
    pub from_other_branches: Vec<(u64, String)>,
    /// `None` unless `open_pull` is still open.
    pub pull_status: Option<PullStatus>,
    pub base: Option<CheckedCommit>,
    /// Those that are ready for review.
    pub open_pulls: Vec<OpenPull>,
    /// It changes whenever something is written on one of `threads`.
    pub activity: String,
}

/// What came of asking for a merge.
pub enum Merging {
    Merged,
    /// It is in the merge queue, which merges it or takes it out again.
    Queued,
}

pub struct CheckedCommit {
    pub commit: String,
    pub checks: Vec<Check>,
}

pub struct OpenPull {
    pub number: u64,
    pub head: String,
    pub author: String,
}

/// Somebody's pull request, as it is given to a reviewer.
pub struct PullRequest {
    pub title: String,
    pub body: String,
    pub url: String,
    pub author: String,
    pub head: String,
    pub base: String,
    pub is_open: bool,
    pub reviews: Vec<Review>,
}

#[derive(Clone, Default)]
pub struct ProjectBoard {
    pub columns: Vec<String>,
    /// In the board's order.
    pub issues: Vec<BoardIssue>,
    /// How many requests it took to read.
    pub pages: u32,
}

#[derive(Clone)]
pub struct BoardIssue {
    pub url: String,
    pub column: Option<String>,
}

/// The token may not ask this at all, in the forge's words.
#[derive(Clone, Debug)]
pub struct Denied(pub String);

impl std::fmt::Display for Denied {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Denied {}
