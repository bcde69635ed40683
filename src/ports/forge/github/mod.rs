//! GitHub, and GitHub Enterprise Server. The token goes to the API's own origin and nowhere else.

mod boards;
mod graphql;
mod issues;
mod markers;
mod merge;
mod progress;
mod pulls;
mod rest;
mod status;
mod threads;
pub mod token;

use std::rc::Rc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::connection::Connection;
use super::{Account, Answer, Forge, Merging, ProjectBoards, PullRequest, Query, Repository};
use crate::audit::{Log, Record};
use crate::config::{Config, schema};
use crate::model::follow::{BOT_SUFFIX, PullStatus};
use crate::model::item::Pull;
use crate::model::message::{NewPull, NewReview};
use crate::model::repo::ForgeName;
use crate::model::thread::Thread;
use crate::model::time::Time;
use crate::ports::Ports;
use crate::ports::http::Client;

pub const TITLE: &str = "GitHub";
const LONGEST_TITLE: usize = 256;
/// GitHub gives a query ten seconds.
const MOST_IN_ONE_QUERY: usize = 100;
const MOST_PAGES: usize = 200;

pub struct Kind;

struct GitHub<'a> {
    settings: &'a schema::GitHub,
    connection: Rc<Connection>,
    log: &'a Log,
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
    fn accounts<'a>(&self, config: &'a Config) -> Vec<Account<'a>> {
        config.github.iter().map(account).collect()
    }

    fn connect<'a>(&self, ports: &'a Ports, name: &ForgeName) -> Result<Box<dyn Forge + 'a>> {
        let settings = ports.config.github.as_ref().context("there is no [github] section")?;
        let connection = ports.connections.get_or_open(name, || {
            let token = token::find(settings, &ports.log)?;
            let mut client = Client::new(TITLE, *settings.timeout_seconds);
            client.retries = *settings.max_retries;
            client.rate_limit_file = Some(ports.config.state.rate_limit("github"));
            let budget = |name| client.with_budget(ports.config.state.rate_limit(name));
            let authorization = format!("Bearer {token}");
            Ok(Connection::new(budget("github-rest"), budget("github-graphql"), authorization))
        })?;
        Ok(Box::new(GitHub { settings, connection, log: &ports.log }))
    }
}

fn account(settings: &schema::GitHub) -> Account<'_> {
    let scheme = settings.api_base.split('/').next().unwrap_or_default();
    Account {
        name: ForgeName::usual(),
        title: TITLE,
        site: format!("{scheme}//{}", site_host(settings)),
        author: &settings.author,
        label: &settings.label,
        include_owned: settings.include_owned,
        extra_repos: settings.extra_repos.iter().map(|key| key.as_str()).collect(),
    }
}

/// The host of the site that this API belongs to.
fn site_host(settings: &schema::GitHub) -> &str {
    settings.api_base.split('/').nth(2).unwrap_or_default().trim_start_matches("api.")
}

impl Forge for GitHub<'_> {
    fn account(&self) -> Account<'_> {
        account(self.settings)
    }

    fn resting_until(&self) -> Result<Option<Time>> {
        self.connection.client.resting_until()
    }

    fn queries_resting_until(&self) -> Result<Option<Time>> {
        self.connection.query_client.resting_until()
    }

    fn viewer(&self) -> Result<String> {
        let user = self.get::<User>("/user")?;
        Ok(user.context("GitHub has no /user there; check [github] api_base")?.login)
    }

    fn repository(&self, repo_key: &str) -> Result<Option<Repository>> {
        #[derive(Deserialize)]
        struct Found {
            full_name: String,
            html_url: String,
            default_branch: Option<String>,
        }

        let path = format!("/repos/{repo_key}");
        let request = json!({"method": "GET", "path": path});
        let record = Record::new("github.get_repo").repo(repo_key).with(request);
        let found = match self.get::<Found>(&path) {
            Ok(found) => found,
            Err(error) => {
                self.log.error(record, &error)?;
                return Err(error);
            }
        };
        let status = if found.is_some() { 200 } else { 404 };
        self.log.event(record.with(json!({"status": status, "exists": found.is_some()})))?;
        Ok(found.map(|found| Repository {
            full_name: found.full_name,
            url: found.html_url,
            default_branch: found.default_branch,
        }))
    }

    fn progress(&self, queries: &[Query]) -> Result<Vec<Answer>> {
        progress::ask(self, queries)
    }

    fn open_pull(&self, pull: &NewPull) -> Result<Pull> {
        pulls::open(self, pull)
    }

    fn describe_pull(&self, repo_key: &str, number: u64, body: &str) -> Result<()> {
        pulls::describe(self, repo_key, number, body)
    }

    fn pull_request(&self, repo_key: &str, number: u64) -> Result<Option<PullRequest>> {
        pulls::read(self, repo_key, number)
    }

    fn check_log(&self, repo_key: &str, job: u64) -> Result<Option<String>> {
        self.download(&format!("/repos/{repo_key}/actions/jobs/{job}/logs"))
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
