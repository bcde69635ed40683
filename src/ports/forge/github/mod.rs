//! GitHub, and GitHub Enterprise Server.

mod boards;
mod graphql;
mod issues;
mod lists;
mod merge;
mod progress;
mod pulls;
mod status;
mod threads;
pub mod token;

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::api::{Api, Dialect};
use super::connection::Connection;
use super::{Account, Answer, Forge, Merging, ProjectBoards, PullRequest, Query, Repository};
use crate::config::{Config, schema};
use crate::model::follow::{BOT_SUFFIX, PullStatus};
use crate::model::item::Pull;
use crate::model::message::{NewPull, NewReview};
use crate::model::thread::Thread;
use crate::model::time::Time;
use crate::ports::Ports;

const DIALECT: Dialect = Dialect {
    headers: &[("Accept", "application/vnd.github+json"), ("X-GitHub-Api-Version", "2022-11-28")],
    between_writes: Duration::from_secs(1),
    longest_title: 256,
    forget_token: token::forget,
};
/// GitHub gives a query ten seconds.
const MOST_IN_ONE_QUERY: usize = 100;

pub struct Kind;

struct GitHub<'a> {
    api: Api<'a>,
}

/// An account, as either API gives it.
#[derive(Clone, Default, Deserialize)]
struct User {
    login: String,
    #[serde(default, rename = "type", alias = "__typename")]
    kind: String,
}

impl User {
    /// One with no name stands for an account that has been deleted.
    fn of(node: &Value) -> User {
        User::deserialize(node).unwrap_or_default()
    }

    fn is_bot(&self) -> bool {
        self.kind == "Bot" || self.login.ends_with(BOT_SUFFIX)
    }

    /// As REST spells it. GraphQL leaves a bot's suffix out.
    fn name(&self) -> String {
        let suffix = if self.is_bot() { BOT_SUFFIX } else { "" };
        format!("{}{suffix}", self.login.trim_end_matches(BOT_SUFFIX))
    }
}

impl super::Kind for Kind {
    fn title(&self) -> &'static str {
        "GitHub"
    }

    fn connect<'a>(&self, ports: &'a Ports, account: Account<'a>) -> Result<Box<dyn Forge + 'a>> {
        let connection = ports.connections.get_or_open(account.name, || {
            let authorization = format!("Bearer {}", token::find(account, &ports.log)?);
            let client = account.client(&ports.config);
            let separator = if account.name.is_usual() { '-' } else { '.' };
            let budget = |api| {
                let name = format!("{}{separator}{api}", Config::section_of(account.name));
                client.with_budget(ports.config.state.rate_limit(&name))
            };
            Ok(Connection::new(budget("rest"), budget("graphql"), authorization))
        })?;
        let base = api_base(account.settings);
        Ok(Box::new(GitHub { api: Api { account, base, dialect: &DIALECT, connection, ports } }))
    }
}

/// The sites that GitHub runs have a host for the API, and an Enterprise Server has a folder.
fn api_base(settings: &schema::Forge) -> String {
    let host = site_host(settings);
    match &settings.api_base {
        Some(url) => url.0.clone(),
        None if host == "github.com" || host.ends_with(".ghe.com") => format!("https://api.{host}"),
        None => format!("{}/api/v3", *settings.url),
    }
}

fn site_host(settings: &schema::Forge) -> &str {
    settings.url.split('/').nth(2).unwrap_or_default()
}

impl Forge for GitHub<'_> {
    fn account(&self) -> Account<'_> {
        self.api.account
    }

    fn resting_until(&self) -> Result<Option<Time>> {
        self.api.connection.client.resting_until()
    }

    fn queries_resting_until(&self) -> Result<Option<Time>> {
        self.api.connection.query_client.resting_until()
    }

    fn viewer(&self) -> Result<String> {
        self.api.viewer()
    }

    fn repository(&self, repo_key: &str) -> Result<Option<Repository>> {
        self.api.repository(repo_key)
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
        pulls::read(self, repo_key, number)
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
        Some(self)
    }
}
