//! Forges: the sites that hold a repository's issues, pull requests, checks and reviews.
//!
//! Callers ask in the words of the traits here, and never learn which kind answered. A read gives
//! the whole answer or an error, never a part. A write can be tried again without being done twice.

mod api;
mod calls;
mod connection;
mod markers;
mod tasks;
mod types;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub(super) use self::connection::Connections;
pub use self::types::*;
use super::Ports;
use crate::audit::Record;
use crate::config::Config;
use crate::model::follow::PullStatus;
use crate::model::item::Pull;
use crate::model::message::{NewPull, NewReview};
use crate::model::notes::ProbeDigests;
use crate::model::repo::ForgeName;
use crate::model::task::Task;
use crate::model::thread::Thread;
use crate::model::time::Time;
use crate::sys::env;

macro_rules! forges {
    ($($module:ident),+) => {
        $(mod $module;)+
        pub const NAMES: &[&str] = &[$(stringify!($module)),+];
        const KINDS: &[&dyn Kind] = &[$(&$module::Kind),+];
    };
}

forges!(gitea, github);

/// A kind of forge, of which the config may name some.
trait Kind {
    /// What messages call it.
    fn title(&self) -> &'static str;

    /// This finds the token, so it fails if there is none.
    fn connect<'a>(&self, ports: &'a Ports, account: Account<'a>) -> Result<Box<dyn Forge + 'a>>;
}

pub trait Forge: Issues {
    fn account(&self) -> Account<'_>;

    /// Until when it has asked us to list no issues, if it has.
    fn resting_until(&self) -> Result<Option<Time>>;

    /// The same for `progress` and for boards, which may have a budget of their own.
    fn queries_resting_until(&self) -> Result<Option<Time>>;

    /// The login that the token belongs to.
    fn viewer(&self) -> Result<String>;

    /// `None` if the token sees no such repository.
    fn repository(&self, repo_key: &str) -> Result<Option<Repository>>;

    /// An answer for each query, in order, in as few requests as it can.
    fn progress(&self, queries: &[Query]) -> Result<Vec<Answer>>;

    /// The branch's pull request, which is opened unless it has one.
    fn open_pull(&self, pull: &NewPull) -> Result<Pull>;

    /// Replaces its body.
    fn describe_pull(&self, repo_key: &str, number: u64, body: &str) -> Result<()>;

    fn pull_request(&self, repo_key: &str, number: u64) -> Result<Option<PullRequest>>;

    /// `None` if it has expired, its host cannot be reached, or the forge keeps none.
    fn check_log(&self, repo_key: &str, job: u64) -> Result<Option<String>>;

    /// The newest comments and reviews of an issue or a pull request: a hundred of each, at least.
    fn thread(&self, repo_key: &str, number: u64) -> Result<Thread>;

    /// Posts it, unless a review that carries `marker` is there already.
    fn post_review(&self, review: &NewReview, marker: &str) -> Result<()>;

    /// Merges it in the way that its repository allows, if its head has not moved. A refusal is an
    /// error in the forge's words.
    fn merge(&self, repo_key: &str, pull: &PullStatus) -> Result<Merging>;

    /// `None` if this kind of forge has none.
    fn project_boards(&self) -> Option<&dyn ProjectBoards>;
}

/// A forge's side of the issue tracker. A forge that has no ETags makes its own, or gives none and is
/// read whole.
pub trait Issues {
    /// What is asked of every list of issues. An ETag is good for this question alone.
    fn question(&self) -> String;

    /// One look across every repository that the token can see. `None` if it is what `etag` names.
    fn probe(&self, etag: Option<&str>) -> Result<Option<Listing<ProbeDigests>>>;

    /// A repository's open labelled issues, oldest first. `None` if they are what `etag` names.
    fn labelled(&self, repo_key: &str, etag: Option<&str>) -> Result<Option<Listing<Vec<Task>>>>;

    /// The issue as it is now, judged by who has edited it too. `None` if there is no such issue.
    fn issue(&self, repo_key: &str, number: u64) -> Result<Option<Task>>;

    /// When each of these issues last got the label, where the forge still knows.
    fn labelled_at(&self, repo_key: &str, numbers: &[u64]) -> Result<Vec<Option<Time>>>;

    /// Our own issue, open or closed, that carries this marker.
    fn marked_issue(&self, repo_key: &str, marker: &str) -> Result<Option<IssueLink>>;

    /// It gets no label, so that a person still approves it.
    fn file_issue(
        &self,
        repo_key: &str,
        title: &str,
        body: &str,
        marker: &str,
    ) -> Result<IssueLink>;

    /// The URL of the issue's comment that carries this marker.
    fn marked_comment(&self, repo_key: &str, number: u64, marker: &str) -> Result<Option<String>>;

    /// Gives the comment's URL.
    fn comment(&self, repo_key: &str, number: u64, body: &str, marker: &str) -> Result<String>;

    fn close_issue(&self, repo_key: &str, number: u64) -> Result<()>;
}

/// Boards that put a repository's issues in order. We only ever read them. Where the token may not,
/// the error is a `Denied`.
pub trait ProjectBoards {
    /// The numbers of the open boards that are linked to the repository.
    fn linked_to(&self, repo_key: &str) -> Result<Vec<u64>>;

    /// `None` if the token sees no such board.
    fn board(&self, owner: &str, number: u64) -> Result<Option<ProjectBoard>>;
}

/// A record of an action on a forge, such as `github.merge`.
pub fn record(forge: &ForgeName, action: &str) -> Record {
    Record::new(format!("{forge}.{action}"))
}

/// The ref from which git can fetch a pull request's head. Every kind of forge has it there.
pub fn pull_ref(number: u64) -> String {
    format!("refs/pull/{number}/head")
}

/// The user's login on the usual forge, if that forge's own tool knows it.
pub fn usual_login() -> Result<Option<String>> {
    github::token::login_known_to_gh()
}

/// Where a token that another tool gave us is kept for a while. No confined program may look there.
pub fn borrowed_tokens_folder() -> Option<PathBuf> {
    env::var("XDG_RUNTIME_DIR").map(|folder| Path::new(&folder).join("robot-army-tokens"))
}

/// Every forge that the config names.
pub fn accounts(config: &Config) -> Vec<Account<'_>> {
    config.forges.keys().filter_map(|name| account(config, name)).collect()
}

fn account<'a>(config: &'a Config, name: &ForgeName) -> Option<Account<'a>> {
    let (name, settings) = config.forges.get_key_value(name)?;
    let (_, &kind) = NAMES.iter().zip(KINDS).find(|(kind, _)| **kind == settings.kind)?;
    Some(Account { name, settings, kind })
}

/// `None` for a local repository, and for one whose forge has left the config.
pub fn account_of<'a>(config: &'a Config, repo_key: &str) -> Option<Account<'a>> {
    account(config, &ForgeName::of(repo_key)?)
}

/// What messages call it.
pub fn title(config: &Config, forge: &ForgeName) -> String {
    match account(config, forge) {
        Some(account) => account.title(),
        None if forge.is_usual() => github::Kind.title().into(),
        None => format!("the forge {forge}"),
    }
}

/// For someone who left out a forge's name, or mistyped it.
fn hint_at_named_forges(config: &Config) -> String {
    let named = config.forges.keys().filter(|name| !name.is_usual());
    named.map(|name| format!("; a repository on {name} is written {name}:owner/name")).collect()
}

impl Ports {
    pub fn forge(&self, name: &ForgeName) -> Result<Box<dyn Forge + '_>> {
        let Some(account) = account(&self.config, name) else {
            refuse!(
                SourceUnreachable,
                "{} has no [{}] section; add one that names your login as author, or give the \
                 path of a clone{}",
                self.config.file.display(),
                Config::section_of(name),
                hint_at_named_forges(&self.config)
            );
        };
        account.kind.connect(self, account)
    }

    pub fn forge_of(&self, repo_key: &str) -> Result<Box<dyn Forge + '_>> {
        self.forge(&name_of(repo_key)?)
    }

    /// An answer for each query, in order. It fails if any of their forges does.
    pub fn progress(&self, queries: &[Query]) -> Result<Vec<Answer>> {
        ask_each(queries, |name, share| Ok(Some(self.forge(name)?.progress(share)?)))
    }
}

/// The repository's forge, or a refusal if it is a local one.
pub fn name_of(repo_key: &str) -> Result<ForgeName> {
    match ForgeName::of(repo_key) {
        Some(name) => Ok(name),
        None => refuse!(NoForge, "{repo_key} is on no forge, so it has no pull requests"),
    }
}

/// Has `ask` put each forge's share of the queries to it, and gives the answers in order. Where `ask`
/// gives none, they are `Unasked`. A local repository is `Unseen`.
pub fn ask_each(
    queries: &[Query],
    ask: impl Fn(&ForgeName, &[Query]) -> Result<Option<Vec<Answer>>>,
) -> Result<Vec<Answer>> {
    let forge_of = |query: &Query| ForgeName::of(query.repo_key);
    let names: BTreeSet<ForgeName> = queries.iter().filter_map(forge_of).collect();
    let mut answers: Vec<Answer> = queries.iter().map(|_| Answer::Unseen).collect();
    for name in names {
        let is_its = |place: &usize| forge_of(&queries[*place]).as_ref() == Some(&name);
        let places: Vec<usize> = (0..queries.len()).filter(is_its).collect();
        let share: Vec<Query> = places.iter().map(|&place| queries[place]).collect();
        let mut given = ask(&name, &share)?.unwrap_or_default().into_iter();
        for place in places {
            answers[place] = given.next().unwrap_or(Answer::Unasked);
        }
    }
    Ok(answers)
}
