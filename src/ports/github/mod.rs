//! GitHub: requests, paging and GraphQL. What is asked is in the modules below.

pub mod boards;
mod comments;
pub mod feedback;
pub mod issues;
pub mod progress;
mod pulls;
pub mod repos;

use std::cell::Cell;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::credential;
use super::http::{Call, Client, Reply, is_same_origin};
use crate::audit::{Log, Record};
use crate::config::schema;
use crate::config::state_dir::StateDir;
use crate::model::repo;
use crate::model::time::Time;
use crate::sys::env;
use crate::sys::job::Job;

const MOST_PAGES: usize = 200;
const MOST_REDIRECTS: usize = 3;
const BETWEEN_WRITES: Duration = Duration::from_secs(1);

pub struct Connection {
    client: Client,
    authorization: String,
    last_write: Cell<Option<Instant>>,
}

pub struct GitHub<'a> {
    pub settings: &'a schema::GitHub,
    pub(super) connection: &'a Connection,
    pub(super) log: &'a Log,
}

/// A GraphQL reply that carried errors.
#[derive(Debug)]
pub struct Incomplete {
    /// The token may not ask this at all.
    pub is_denied: bool,
    pub message: String,
}

impl std::fmt::Display for Incomplete {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Incomplete {}

/// A whole list, and the ETag of its first page.
pub struct Listing<T> {
    pub entries: Vec<T>,
    pub etag: Option<String>,
}

#[derive(Clone, Deserialize)]
struct User {
    login: String,
}

fn login(user: Option<User>) -> Option<String> {
    user.map(|user| user.login)
}

/// A GraphQL connection, whose nodes may be null.
#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<Option<T>>,
}

impl<T> IntoIterator for Nodes<T> {
    type Item = T;
    type IntoIter = std::iter::Flatten<std::vec::IntoIter<Option<T>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.nodes.into_iter().flatten()
    }
}

/// The host of the site that this API belongs to.
pub fn site_host(settings: &schema::GitHub) -> &str {
    settings.api_base.split('/').nth(2).unwrap_or_default().trim_start_matches("api.")
}

/// That site's scheme and host.
pub fn site(settings: &schema::GitHub) -> String {
    format!("{}//{}", settings.api_base.split('/').next().unwrap_or_default(), site_host(settings))
}

/// What `gh` prints for these arguments, if it is installed and logged in.
pub fn ask_gh(arguments: &[&str]) -> Result<Option<String>> {
    let Some(gh) = env::which("gh") else { return Ok(None) };
    let mut command = Command::new(gh);
    command.args(arguments);
    let output = Job::new(command, Duration::from_secs(10)).output()?;
    Ok(Some(output.text()).filter(|text| output.end.is_success() && !text.is_empty()))
}

impl Connection {
    pub(super) fn open(
        settings: &schema::GitHub,
        state: &StateDir,
        log: &Log,
    ) -> Result<Connection> {
        let token = match credential::from_either(&settings.token_file, &settings.token_env, log)? {
            Some(token) => token,
            None => match ask_gh(&["auth", "token", "--hostname", site_host(settings)])? {
                Some(token) => credential::known(&token, log),
                None => refuse!(
                    SourceUnreachable,
                    "there is no GitHub token: set ${}, or [github] token_file, or run `gh auth \
                     login`",
                    *settings.token_env
                ),
            },
        };
        let mut client = Client::new("GitHub", *settings.timeout_seconds);
        (client.retries, client.rate_limit_file) =
            (*settings.max_retries, Some(state.rate_limit("github")));
        Ok(Connection {
            client,
            authorization: format!("Bearer {token}"),
            last_write: Cell::default(),
        })
    }
}

impl GitHub<'_> {
    pub fn resting_until(&self) -> Result<Option<Time>> {
        self.connection.client.resting_until()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", *self.settings.api_base)
    }

    /// Sends a call with our token, following a renamed repository but never leaving the API's
    /// origin.
    fn send(&self, mut call: Call) -> Result<Reply> {
        let mut url = call.url.to_owned();
        if !call.headers.iter().any(|(name, _)| *name == "Accept") {
            call.headers.push(("Accept", "application/vnd.github+json"));
        }
        for _ in 0..=MOST_REDIRECTS {
            ensure!(
                is_same_origin(&url, &self.settings.api_base),
                "GitHub pointed to another host, where the token does not go"
            );
            let own = [
                ("Authorization", self.connection.authorization.as_str()),
                ("X-GitHub-Api-Version", "2022-11-28"),
                ("Content-Type", "application/json"),
            ];
            let headers = [&call.headers[..], &own].concat();
            let reply = self
                .connection
                .client
                .send(&Call { url: &url, headers, body: call.body.clone(), ..call }, self.log)?;
            match reply.header("location") {
                Some(next) if matches!(reply.status, 301 | 307 | 308) => url = next.into(),
                _ if reply.status == 401 => {
                    bail!("GitHub does not accept the token; renew it, or give it access")
                }
                _ => return Ok(reply),
            }
        }
        bail!("GitHub redirected more than {MOST_REDIRECTS} times")
    }

    fn read(&self, url: &str, headers: Vec<(&'static str, &str)>) -> Result<Reply> {
        self.send(Call { method: "GET", url, headers, body: String::new(), is_read: true })
    }

    /// `None` if there is no such thing.
    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let reply = self.read(&self.url(path), Vec::new())?;
        let found = (!matches!(reply.status, 404 | 410)).then(|| reply.checked()?.json());
        found.transpose().with_context(|| format!("GitHub could not give {path}"))
    }

    /// Every page, or `None` if the first is still what `etag` names. A part is never returned.
    fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        etag: Option<&str>,
    ) -> Result<Option<Listing<T>>> {
        let mut reply = self.read(
            &self.url(path),
            etag.map(|etag| ("If-None-Match", etag)).into_iter().collect(),
        )?;
        if reply.status == 304 {
            return Ok(None);
        }
        let mut listing =
            Listing { entries: Vec::new(), etag: reply.header("etag").map(String::from) };
        let failed = || format!("GitHub could not list {}", path.split('?').next().unwrap_or(path));
        for _ in 0..MOST_PAGES {
            let page = reply.checked().with_context(failed)?;
            listing.entries.extend(page.json::<Vec<T>>().with_context(failed)?);
            let next = page.header("link").and_then(|links| {
                links.split('<').find(|link| link.contains("rel=\"next\""))?.split_once('>')
            });
            let Some((next, _)) = next else { return Ok(Some(listing)) };
            reply = self.read(next, Vec::new())?;
        }
        bail!("{}: it has more than {MOST_PAGES} pages", failed())
    }

    fn list_all<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        Ok(self.list(path, None)?.map(|listing| listing.entries).unwrap_or_default())
    }

    fn write(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        if let Some(last) = self.connection.last_write.get() {
            std::thread::sleep(BETWEEN_WRITES.saturating_sub(last.elapsed()));
        }
        self.connection.last_write.set(Some(Instant::now()));
        let reply = self.send(Call {
            method,
            url: &self.url(path),
            headers: Vec::new(),
            body: body.to_string(),
            is_read: false,
        })?;
        reply
            .checked()
            .and_then(|reply| reply.json())
            .with_context(|| format!("GitHub did not take {method} {path}"))
    }

    /// A query's data. What does not exist is null; any other error fails the whole read, under
    /// `topic`.
    fn query<T: DeserializeOwned>(&self, topic: &str, query: &str, variables: Value) -> Result<T> {
        let url = format!("{}/graphql", self.settings.api_base.trim_end_matches("/v3"));
        let body = json!({"query": query, "variables": variables}).to_string();
        let failed = || format!("GitHub could not answer about {}", topic.replace('_', " "));
        let reply = self
            .send(Call { method: "POST", url: &url, headers: Vec::new(), body, is_read: true })?
            .checked()
            .with_context(failed)?;
        let mut document = Value::Object(reply.json().with_context(failed)?);
        excuse_unreadable_checks(&mut document);
        let depth = |error: &Value| error["path"].as_array().map_or(0, Vec::len);
        let errors: Vec<&Value> = document["errors"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|error| error["type"] != "NOT_FOUND" || depth(error) > 3)
            .collect();
        if errors
            .iter()
            .any(|error| error["type"] == "RATE_LIMITED" || error["type"] == "RATE_LIMIT")
        {
            return Err(self.connection.client.rest(&reply, self.log)?);
        }
        if let Some(first) = errors.first() {
            let is_denied = first["type"] == "INSUFFICIENT_SCOPES"
                || (first["type"] == "FORBIDDEN" && depth(first) <= 2);
            let message = first["message"].as_str().unwrap_or("it sent an error").into();
            let error = anyhow::Error::new(Incomplete { is_denied, message }).context(failed());
            self.log.error(
                Record::new(format!("github.{topic}.partial"))
                    .with(json!({"type": first["type"], "count": errors.len()})),
                &error,
            )?;
            return Err(error);
        }
        serde_json::from_value(document["data"].take()).with_context(failed)
    }
}

/// A fine-grained token may not read checks. They then count as undecided, and the rest of the
/// answer stands.
fn excuse_unreadable_checks(document: &mut Value) {
    let Value::Array(mut errors) = document["errors"].take() else { return };
    errors.retain(|error| {
        let path: Vec<String> = error["path"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|step| step.to_string().replace('"', ""))
            .collect();
        let end = path
            .iter()
            .position(|step| step == "statusCheckRollup")
            .filter(|_| error["type"] == "FORBIDDEN");
        let rollup =
            end.and_then(|end| document.pointer_mut(&format!("/data/{}", path[..=end].join("/"))));
        rollup.map(|rollup| *rollup = json!({"state": "UNREADABLE"})).is_none()
    });
    document["errors"] = errors.into();
}

/// A repository's part of a query, under an alias.
fn repository(alias: &str, key: &str, fields: &str) -> String {
    let (owner, name) = repo::owner_and_name(key);
    format!("{alias}:repository(owner:{},name:{}){{{fields}}}", json!(owner), json!(name))
}
