//! Gitea, and Forgejo, which descends from it.
//!
//! It has no batched queries, no ETags and no boards in its API, and does not say who edited a
//! body. `changes` stands in for ETags, and `editors` says what is trusted instead.

mod changes;
mod checks;
mod editors;
mod issues;
mod lists;
mod merge;
mod progress;
mod pulls;
mod status;
mod threads;
mod wire;

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::api::{Api, Dialect};
use super::connection::Connection;
use super::{Account, Answer, Forge, Merging, ProjectBoards, PullRequest, Query, Repository};
use crate::model::follow::PullStatus;
use crate::model::item::Pull;
use crate::model::message::{NewPull, NewReview};
use crate::model::thread::Thread;
use crate::model::time::Time;
use crate::ports::Ports;

const DIALECT: Dialect = Dialect {
    headers: &[("Accept", "application/json")],
    between_writes: Duration::ZERO,
    longest_title: 255,
    // No copy of the token is kept.
    forget_token: |_| Ok(()),
};

/// Gitea takes a first push in from a queue. Until then the repository is empty, has no pull
/// requests to list, and may name a default branch that was never pushed.
const FIRST_PUSH_WAIT: Duration = Duration::from_secs(10);
const ASK_AGAIN: Duration = Duration::from_millis(500);

pub struct Kind;

struct Gitea<'a> {
    api: Api<'a>,
}

impl super::Kind for Kind {
    fn title(&self) -> &'static str {
        "Gitea"
    }

    fn connect<'a>(&self, ports: &'a Ports, account: Account<'a>) -> Result<Box<dyn Forge + 'a>> {
        let connection = ports.connections.get_or_open(account.name, || {
            let authorization = format!("token {}", account.token(&ports.log)?);
            let client = account.client(&ports.config);
            Ok(Connection::new(client.clone(), client, authorization))
        })?;
        let base = match &account.settings.api_base {
            Some(url) => url.0.clone(),
            None => format!("{}/api/v1", *account.settings.url),
        };
        Ok(Box::new(Gitea { api: Api { account, base, dialect: &DIALECT, connection, ports } }))
    }
}

impl Forge for Gitea<'_> {
    fn account(&self) -> Account<'_> {
        self.api.account
    }

    fn resting_until(&self) -> Result<Option<Time>> {
        self.api.connection.client.resting_until()
    }

    fn queries_resting_until(&self) -> Result<Option<Time>> {
        self.resting_until()
    }

    fn viewer(&self) -> Result<String> {
        self.api.viewer()
    }

    fn repository(&self, repo_key: &str) -> Result<Option<Repository>> {
        let deadline = Instant::now() + FIRST_PUSH_WAIT;
        loop {
            match self.api.repository(repo_key)? {
                Some(found) if found.is_empty && Instant::now() < deadline => sleep(ASK_AGAIN),
                found => return Ok(found),
            }
        }
    }

    fn progress(&self, queries: &[Query]) -> Result<Vec<Answer>> {
        progress::ask(self, queries)
    }

    fn open_pull(&self, pull: &NewPull) -> Result<Pull> {
        pulls::open(self, pull)
    }

    fn describe_pull(&self, repo_key: &str, number: u64, body: &str) -> Result<()> {
        self.api.describe_pull(repo_key, number, body)
    }

    fn pull_request(&self, repo_key: &str, number: u64) -> Result<Option<PullRequest>> {
        self.api.pull_request(repo_key, number, || {
            Ok(self.reviews(repo_key, number)?.iter().map(wire::Review::as_verdict).collect())
        })
    }

    fn check_log(&self, repo_key: &str, job: u64) -> Result<Option<String>> {
        self.api.check_log(repo_key, job)
    }

    fn thread(&self, repo_key: &str, number: u64) -> Result<Thread> {
        threads::read(self, repo_key, number)
    }

    fn post_review(&self, review: &NewReview, marker: &str) -> Result<()> {
        pulls::post_review(self, review, marker)
    }

    fn merge(&self, repo_key: &str, pull: &PullStatus) -> Result<Merging> {
        merge::ask_for(self, repo_key, pull)
    }

    fn project_boards(&self) -> Option<&dyn ProjectBoards> {
        None
    }
}
