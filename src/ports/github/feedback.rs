//! Checks and reviews: what is asked of them in the batched query, and the details behind them.

use anyhow::Result;
use serde_json::{Value, json};

use super::GitHub;
use super::comments::{Posted, marked};
use crate::model::follow::{Check, CheckState, PullStatus, Review};
use crate::ports::http::Call;

pub(super) const CHECKS: &str = "oid statusCheckRollup{state contexts(first:100){totalCount \
                                 nodes{...on CheckRun{name status conclusion databaseId} ...on \
                                 StatusContext{context state description}}}}";

pub(super) fn pull_status_fields() -> String {
    format!(
        "number state mergeable isDraft baseRefName baseRef{{target{{oid ...on \
         Commit{{statusCheckRollup{{state}}}}}}}} headRefOid \
         commits(last:1){{nodes{{commit{{{CHECKS}}}}}}} reviews(last:100){{nodes{{fullDatabaseId \
         state body author{{login __typename}}}}}}"
    )
}

pub(super) fn nodes(connection: &Value) -> impl Iterator<Item = &Value> {
    connection["nodes"].as_array().into_iter().flatten()
}

pub(super) fn word(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn check_state(name: &Value) -> CheckState {
    match name.as_str().unwrap_or_default() {
        "SUCCESS" | "NEUTRAL" | "SKIPPED" => CheckState::Passed,
        "FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE" => CheckState::Failed,
        _ => CheckState::Undecided,
    }
}

pub(super) fn checks_of(commit: &Value) -> Vec<Check> {
    let rollup = &commit["statusCheckRollup"];
    let check = |node: &Value| match node["context"].as_str() {
        Some(name) => Check {
            name: name.into(),
            state: check_state(&node["state"]),
            job: None,
            summary: word(&node["description"]),
        },
        None => Check {
            name: word(&node["name"]),
            state: check_state(&node["conclusion"]),
            job: node["databaseId"].as_u64(),
            summary: String::new(),
        },
    };
    let mut checks: Vec<Check> = nodes(&rollup["contexts"]).map(check).collect();
    // Those that we were not shown count as GitHub sums them up.
    if rollup.is_object() && rollup["contexts"]["totalCount"].as_u64() != Some(checks.len() as u64)
    {
        checks.push(Check {
            name: "other checks".into(),
            state: check_state(&rollup["state"]),
            ..Check::default()
        });
    }
    checks
}

fn review(id: String, author: &Value, state: &Value, body: &Value) -> Review {
    let login = word(&author["login"]);
    let is_bot =
        author["__typename"] == "Bot" || author["type"] == "Bot" || login.ends_with("[bot]");
    let approves = [("APPROVED", true), ("CHANGES_REQUESTED", false)]
        .into_iter()
        .find(|(name, _)| state == name)
        .map(|(_, approves)| approves);
    Review {
        id,
        author: login,
        is_bot,
        approves,
        is_dismissed: state == "DISMISSED",
        body: word(body),
    }
}

/// `None` unless it is open.
pub(super) fn pull_status_of(pull: &Value) -> Option<PullStatus> {
    let head = word(&pull["headRefOid"]);
    let commit = &pull["commits"]["nodes"][0]["commit"];
    Some(PullStatus {
        number: pull["number"].as_u64().filter(|_| pull["state"] == "OPEN")?,
        base: word(&pull["baseRefName"]),
        base_head: word(&pull["baseRef"]["target"]["oid"]),
        base_has_checks: pull["baseRef"]["target"]["statusCheckRollup"].is_object(),
        is_draft: pull["isDraft"] == true,
        is_mergeable: [("MERGEABLE", true), ("CONFLICTING", false)]
            .into_iter()
            .find(|(name, _)| pull["mergeable"] == *name)
            .map(|(_, is)| is),
        checks: if commit["oid"] == head { checks_of(commit) } else { vec![Check::default()] },
        reviews: nodes(&pull["reviews"])
            .map(|node| {
                review(
                    word(&node["fullDatabaseId"]),
                    &node["author"],
                    &node["state"],
                    &node["body"],
                )
            })
            .collect(),
        head,
    })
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

impl GitHub<'_> {
    /// `None` if it has expired, or the check is no Actions job.
    pub fn job_log(&self, repo_key: &str, job: u64) -> Result<Option<String>> {
        let mut reply = self
            .read(&self.url(&format!("/repos/{repo_key}/actions/jobs/{job}/logs")), Vec::new())?;
        if let Some(url) = reply.header("location").map(String::from) {
            // The link is on another host, which must not get the token.
            reply = self.connection.client.send(
                &Call {
                    method: "GET",
                    url: &url,
                    headers: Vec::new(),
                    body: String::new(),
                    is_read: true,
                },
                self.log,
            )?;
        }
        Ok((reply.status == 200).then(|| String::from_utf8_lossy(&reply.body).into()))
    }

    /// A review's line comments, each with its author.
    pub fn line_comments(
        &self,
        repo_key: &str,
        pull: u64,
        review: &str,
    ) -> Result<Vec<(String, String)>> {
        let comments: Vec<Value> = self.list_all(&format!(
            "/repos/{repo_key}/pulls/{pull}/reviews/{review}/comments?per_page=100"
        ))?;
        let place = |comment: &Value| {
            ["line", "original_line"]
                .iter()
                .find_map(|name| comment[name].as_u64())
                .map_or(String::new(), |line| format!(":{line}"))
        };
        Ok(comments
            .iter()
            .map(|comment| {
                (
                    word(&comment["user"]["login"]),
                    format!(
                        "{}{}: {}",
                        word(&comment["path"]),
                        place(comment),
                        word(&comment["body"])
                    ),
                )
            })
            .collect())
    }

    /// Squashes it, if its head is still that commit. Says whether GitHub did merge it.
    pub fn squash(&self, repo_key: &str, pull: u64, head: &str) -> Result<bool> {
        Ok(self.write(
            "PUT",
            &format!("/repos/{repo_key}/pulls/{pull}/merge"),
            json!({"merge_method": "squash", "sha": head}),
        )?["merged"]
            == true)
    }

    pub fn pull_request(&self, repo_key: &str, number: u64) -> Result<Option<PullRequest>> {
        let path = format!("/repos/{repo_key}/pulls/{number}");
        let Some(pull) = self.get::<Value>(&path)? else { return Ok(None) };
        let reviews: Vec<Value> = self.list_all(&format!("{path}/reviews?per_page=100"))?;
        Ok(Some(PullRequest {
            title: word(&pull["title"]),
            body: word(&pull["body"]),
            url: word(&pull["html_url"]),
            author: word(&pull["user"]["login"]),
            head: word(&pull["head"]["sha"]),
            base: word(&pull["base"]["ref"]),
            is_open: pull["state"] == "open",
            reviews: reviews
                .iter()
                .map(|entry| {
                    review(entry["id"].to_string(), &entry["user"], &entry["state"], &entry["body"])
                })
                .collect(),
        }))
    }

    /// Posts a review of one commit, unless an earlier try did.
    pub fn post_review(
        &self,
        repo_key: &str,
        pull: u64,
        commit: &str,
        event: &str,
        body: &str,
        marker: &str,
    ) -> Result<()> {
        let path = format!("/repos/{repo_key}/pulls/{pull}/reviews");
        if !self
            .list_all::<Posted>(&format!("{path}?per_page=100"))?
            .iter()
            .any(|posted| posted.carries(marker))
        {
            self.write(
                "POST",
                &path,
                json!({"commit_id": commit, "event": event, "body": marked(body, marker)}),
            )?;
        }
        Ok(())
    }
}
