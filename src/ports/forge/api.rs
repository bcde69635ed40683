//! Requests to a forge's REST API. The token goes to the API's own origin and nowhere else.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Account;
use super::connection::Connection;
use crate::audit::{Log, Record};
use crate::config::Config;
use crate::model::repo;
use crate::ports::http::{Call, Client, Reply, is_same_origin};
use crate::ports::{Ports, credential};

const MOST_REDIRECTS: usize = 3;
pub const MOST_PAGES: usize = 200;

/// How one kind of forge wants to be spoken to.
pub struct Dialect {
    pub headers: &'static [(&'static str, &'static str)],
    pub between_writes: Duration,
    /// In characters.
    pub longest_title: usize,
    /// What to do when the token has been refused.
    pub forget_token: fn(Account) -> Result<()>,
}

pub struct Api<'a> {
    pub account: Account<'a>,
    /// The URL that paths are added to.
    pub base: String,
    pub dialect: &'static Dialect,
    pub connection: Rc<Connection>,
    pub ports: &'a Ports,
}

/// The path of a repository in the API.
pub fn repo_path(repo_key: &str) -> String {
    format!("/repos/{}", repo::full_name(repo_key))
}

pub fn issue_path(repo_key: &str, number: u64) -> String {
    format!("{}/issues/{number}", repo_path(repo_key))
}

pub fn pull_path(repo_key: &str, number: u64) -> String {
    format!("{}/pulls/{number}", repo_path(repo_key))
}

/// A string's text, or none if it is null.
pub fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn get_call<'a>(url: &'a str, headers: Vec<(&'static str, &'a str)>) -> Call<'a> {
    Call { method: "GET", url, headers, body: String::new(), is_read: true }
}

impl Account<'_> {
    /// The token in its file or its variable, if either has one.
    pub(super) fn own_token(&self, log: &Log) -> Result<Option<String>> {
        let variable = self.settings.token_variable();
        credential::from_either(&self.settings.token_file, variable, log)
    }

    pub(super) fn token(&self, log: &Log) -> Result<String> {
        let Some(token) = self.own_token(log)? else {
            refuse!(
                SourceUnreachable,
                "there is no token for {}: set ${}, or [{}] token_file",
                self.title(),
                self.settings.token_variable(),
                Config::section_of(self.name)
            );
        };
        Ok(token)
    }

    /// A client with its settings, and with a rate limit that no other service shares.
    pub(super) fn client(&self, config: &Config) -> Client {
        let mut client = Client::new(&self.title(), *self.settings.timeout_seconds);
        client.log_name = self.name.to_string();
        client.retries = *self.settings.max_retries;
        client.rate_limit_file = Some(config.state.rate_limit(&Config::section_of(self.name)));
        client
    }
}

impl Api<'_> {
    pub fn title(&self) -> String {
        self.account.title()
    }

    pub fn log(&self) -> &Log {
        &self.ports.log
    }

    pub fn record(&self, action: &str) -> Record {
        super::record(self.account.name, action)
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    pub fn send(&self, call: Call) -> Result<Reply> {
        self.send_by(&self.connection.client, call)
    }

    /// Sends a call with our token, following a renamed repository but never leaving the API's
    /// origin.
    pub fn send_by(&self, client: &Client, call: Call) -> Result<Reply> {
        let title = self.title();
        let mut headers = call.headers.clone();
        headers.extend(self.dialect.headers);
        headers.push(("Authorization", self.connection.authorization.as_str()));
        headers.push(("Content-Type", "application/json"));
        let mut url = call.url.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            ensure!(
                is_same_origin(&url, &self.base),
                "{title} pointed to another host, where the token does not go"
            );
            let call =
                Call { url: &url, headers: headers.clone(), body: call.body.clone(), ..call };
            let reply = client.send(&call, self.log())?;
            match (reply.status, reply.header("location")) {
                (301 | 307 | 308, Some(next)) => url = self.absolute(next),
                (401, _) => {
                    (self.dialect.forget_token)(self.account)?;
                    return Err(fault!(
                        Failed,
                        TokenRefused,
                        "{title} does not accept the token; renew it, or give it access"
                    ));
                }
                _ => return Ok(reply),
            }
        }
        bail!("{title} redirected more than {MOST_REDIRECTS} times")
    }

    /// A redirect may give only a path.
    fn absolute(&self, location: &str) -> String {
        if !location.starts_with('/') {
            return location.into();
        }
        let origin: Vec<&str> = self.base.split('/').take(3).collect();
        format!("{}{location}", origin.join("/"))
    }

    /// `None` if there is no such thing.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let reply = self.send(get_call(&self.url(path), Vec::new()))?;
        if matches!(reply.status, 404 | 410) {
            return Ok(None);
        }
        let found = reply.checked().and_then(|reply| reply.json());
        Ok(Some(found.with_context(|| format!("{} could not give {path}", self.title()))?))
    }

    pub fn could_not_list(&self, path: &str) -> String {
        format!("{} could not list {}", self.title(), path.split('?').next().unwrap_or(path))
    }

    /// The text at the path or where that redirects to, or `None` if it is not to be had.
    pub fn download(&self, path: &str) -> Result<Option<String>> {
        let reply = self.send(get_call(&self.url(path), Vec::new()))?;
        let reply = match reply.header("location") {
            Some(url) => self.fetch_elsewhere(url)?,
            None => Some(reply),
        };
        let found = reply.filter(|reply| reply.status == 200);
        Ok(found.map(|reply| String::from_utf8_lossy(&reply.body).into()))
    }

    /// Another host gets no token, and its limits are not the API's. It may be blocked where the API
    /// is not, and that gives `None`.
    fn fetch_elsewhere(&self, url: &str) -> Result<Option<Reply>> {
        if self.connection.has_lost_log_host.get() {
            return Ok(None);
        }
        let client = Client::new("the host of the logs", *self.account.settings.timeout_seconds);
        match client.send_once(&get_call(url, Vec::new())) {
            Ok(reply) => Ok(Some(reply)),
            Err(error) => {
                self.connection.has_lost_log_host.set(true);
                self.log().error(self.record("check_log"), &error)?;
                Ok(None)
            }
        }
    }

    /// Gives the forge's answer.
    pub fn write(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        let reply = self.write_unread(method, path, body)?;
        reply.json().with_context(|| self.did_not_take(method, path))
    }

    /// For a write whose answer may be empty.
    pub fn write_unread(&self, method: &str, path: &str, body: Value) -> Result<Reply> {
        self.connection.wait_to_write(self.dialect.between_writes);
        let url = self.url(path);
        let call =
            Call { method, url: &url, headers: Vec::new(), body: body.to_string(), is_read: false };
        self.send(call)?.checked().with_context(|| self.did_not_take(method, path))
    }

    fn did_not_take(&self, method: &str, path: &str) -> String {
        format!("{} did not take {method} {path}", self.title())
    }
}
