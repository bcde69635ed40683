//! Requests to the REST API, with redirects and paging. A list is whole, or it is an error.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{GitHub, MOST_PAGES, token};
use crate::audit::Record;
use crate::ports::forge::Listing;
use crate::ports::http::{Call, Client, Reply, is_same_origin};

const MOST_REDIRECTS: usize = 3;
pub(super) const BETWEEN_WRITES: Duration = Duration::from_secs(1);

fn get_call<'a>(url: &'a str, headers: Vec<(&'static str, &'a str)>) -> Call<'a> {
    Call { method: "GET", url, headers, body: String::new(), is_read: true }
}

fn next_page(page: &Reply) -> Option<&str> {
    let link = page.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
    Some(link.split_once('>')?.0)
}

impl GitHub<'_> {
    fn url(&self, path: &str) -> String {
        format!("{}{path}", *self.settings.api_base)
    }

    fn send(&self, call: Call) -> Result<Reply> {
        self.send_by(&self.connection.client, call)
    }

    /// Sends a call with our token, following a renamed repository but never leaving the API's
    /// origin.
    pub(super) fn send_by(&self, client: &Client, call: Call) -> Result<Reply> {
        let mut headers = call.headers.clone();
        headers.extend([
            ("Accept", "application/vnd.github+json"),
            ("Authorization", self.connection.authorization.as_str()),
            ("X-GitHub-Api-Version", "2022-11-28"),
            ("Content-Type", "application/json"),
        ]);
        let mut url = call.url.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            ensure!(
                is_same_origin(&url, &self.settings.api_base),
                "GitHub pointed to another host, where the token does not go"
            );
            let call =
                Call { url: &url, headers: headers.clone(), body: call.body.clone(), ..call };
            let reply = client.send(&call, self.log)?;
            if reply.status == 401 {
                token::forget(self.settings)?;
            }
            match (reply.status, reply.header("location")) {
                (301 | 307 | 308, Some(next)) => url = next.into(),
                (401, _) => {
                    let advice = "renew it, or give it access";
                    return Err(fault!(
                        Failed,
                        TokenRefused,
                        "GitHub does not accept the token; {advice}"
                    ));
                }
                _ => return Ok(reply),
            }
        }
        bail!("GitHub redirected more than {MOST_REDIRECTS} times")
    }

    /// `None` if there is no such thing.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let reply = self.send(get_call(&self.url(path), Vec::new()))?;
        if matches!(reply.status, 404 | 410) {
            return Ok(None);
        }
        let found = reply.checked().and_then(|reply| reply.json());
        Ok(Some(found.with_context(|| format!("GitHub could not give {path}"))?))
    }

    /// The text that the path redirects to, or `None` if it is not to be had.
    pub(super) fn download(&self, path: &str) -> Result<Option<String>> {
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
        let client = Client::new("the host of the logs", *self.settings.timeout_seconds);
        match client.send_once(&get_call(url, Vec::new())) {
            Ok(reply) => Ok(Some(reply)),
            Err(error) => {
                self.connection.has_lost_log_host.set(true);
                self.log.error(Record::new("github.check_log"), &error)?;
                Ok(None)
            }
        }
    }

    /// Every page, or `None` if the first is still what `etag` names.
    pub(super) fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        etag: Option<&str>,
    ) -> Result<Option<Listing<Vec<T>>>> {
        let headers = Vec::from_iter(etag.map(|etag| ("If-None-Match", etag)));
        let mut reply = self.send(get_call(&self.url(path), headers))?;
        if reply.status == 304 {
            return Ok(None);
        }
        let etag = reply.header("etag").map(String::from);
        let failed = || format!("GitHub could not list {}", path.split('?').next().unwrap_or(path));
        let mut entries = Vec::new();
        for _ in 0..MOST_PAGES {
            let page = reply.checked().with_context(failed)?;
            entries.extend(page.json::<Vec<T>>().with_context(failed)?);
            let Some(next) = next_page(&page) else { return Ok(Some(Listing { entries, etag })) };
            reply = self.send(get_call(next, Vec::new()))?;
        }
        bail!("{}: it has more than {MOST_PAGES} pages", failed())
    }

    pub(super) fn list_all<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        Ok(self.list(path, None)?.map(|listing| listing.entries).unwrap_or_default())
    }

    pub(super) fn write(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        self.connection.wait_to_write(BETWEEN_WRITES);
        let url = self.url(path);
        let call =
            Call { method, url: &url, headers: Vec::new(), body: body.to_string(), is_read: false };
        let answer = self.send(call)?.checked().and_then(|reply| reply.json());
        answer.with_context(|| format!("GitHub did not take {method} {path}"))
    }
}
