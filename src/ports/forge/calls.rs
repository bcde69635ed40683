//! The requests that are the same on every kind of forge whose API follows GitHub's.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Api, issue_path, pull_path, repo_path, text_of};
use super::markers::{Posted, marked};
use super::{IssueLink, PullRequest, Repository};
use crate::config::Config;
use crate::model::follow::Review;
use crate::model::item::{Pull, PullState};
use crate::model::message::NewPull;
use crate::model::text;

const LONGEST_BODY: usize = 60_000;

impl Api<'_> {
    pub fn viewer(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct User {
            login: String,
        }

        let user = self.get::<User>("/user")?.with_context(|| {
            let key = if self.account.settings.api_base.is_some() { "api_base" } else { "url" };
            let section = Config::section_of(self.account.name);
            format!("{} has no /user there; check [{section}] {key}", self.title())
        })?;
        Ok(user.login)
    }

    pub fn repository(&self, repo_key: &str) -> Result<Option<Repository>> {
        #[derive(Deserialize)]
        struct Found {
            full_name: String,
            html_url: String,
            default_branch: Option<String>,
            #[serde(default)]
            empty: bool,
        }

        let path = repo_path(repo_key);
        let request = json!({"method": "GET", "path": path});
        let record = self.record("get_repo").repo(repo_key).with(request);
        let found = match self.get::<Found>(&path) {
            Ok(found) => found,
            Err(error) => {
                self.log().error(record, &error)?;
                return Err(error);
            }
        };
        let status = if found.is_some() { 200 } else { 404 };
        self.log().event(record.with(json!({"status": status, "exists": found.is_some()})))?;
        Ok(found.map(|found| Repository {
            key: self.account.name.key(&found.full_name),
            url: found.html_url,
            default_branch: found.default_branch,
            is_empty: found.empty,
        }))
    }

    pub fn file_issue(
        &self,
        repo_key: &str,
        title: &str,
        body: &str,
        marker: &str,
    ) -> Result<IssueLink> {
        let title = text::head(title, self.dialect.longest_title);
        let fields = json!({"title": title, "body": marked(body, marker)});
        let filed = self.write("POST", &format!("{}/issues", repo_path(repo_key)), fields)?;
        self.link_to(serde_json::from_value(filed)?)
    }

    /// The last of these issues that carries the marker.
    pub fn marked_among(&self, issues: Vec<Posted>, marker: &str) -> Result<Option<IssueLink>> {
        let marked = issues.into_iter().rfind(|issue| issue.carries(marker));
        marked.map(|issue| self.link_to(issue)).transpose()
    }

    fn link_to(&self, issue: Posted) -> Result<IssueLink> {
        let number =
            issue.number.with_context(|| format!("{} gave an issue no number", self.title()))?;
        Ok(IssueLink { number, url: issue.html_url })
    }

    pub fn comment(&self, repo_key: &str, number: u64, body: &str, marker: &str) -> Result<String> {
        let path = format!("{}/comments", issue_path(repo_key, number));
        let posted = self.write("POST", &path, json!({"body": marked(body, marker)}))?;
        Ok(serde_json::from_value::<Posted>(posted)?.html_url)
    }

    /// Opens it without looking for one that is open already.
    pub fn create_pull(&self, new: &NewPull) -> Result<Pull> {
        let head = match &new.fork_owner {
            Some(owner) => format!("{owner}:{}", new.branch),
            None => new.branch.clone(),
        };
        let fields = json!({
            "head": head,
            "base": new.base,
            "title": text::head(&new.title, self.dialect.longest_title),
            "body": text::head(&new.body, LONGEST_BODY),
        });
        let pull = self.write("POST", &format!("{}/pulls", repo_path(&new.repo_key)), fields)?;
        self.pull_in(new, &pull)
    }

    /// The pull request that the forge describes in `answer`.
    pub fn pull_in(&self, new: &NewPull, answer: &Value) -> Result<Pull> {
        let number = answer["number"]
            .as_u64()
            .with_context(|| format!("{} gave a pull request no number", self.title()))?;
        Ok(opened(new, number, text_of(&answer["html_url"])))
    }

    pub fn describe_pull(&self, repo_key: &str, number: u64, body: &str) -> Result<()> {
        let path = pull_path(repo_key, number);
        self.write("PATCH", &path, json!({"body": body}))?;
        Ok(())
    }

    /// `reviews` is asked only if there is such a pull request.
    pub fn pull_request(
        &self,
        repo_key: &str,
        number: u64,
        reviews: impl FnOnce() -> Result<Vec<Review>>,
    ) -> Result<Option<PullRequest>> {
        let path = pull_path(repo_key, number);
        let Some(pull) = self.get::<Value>(&path)? else { return Ok(None) };
        Ok(Some(PullRequest {
            title: text_of(&pull["title"]),
            body: text_of(&pull["body"]),
            url: text_of(&pull["html_url"]),
            author: text_of(&pull["user"]["login"]),
            head: text_of(&pull["head"]["sha"]),
            base: text_of(&pull["base"]["ref"]),
            is_open: pull["state"] == "open",
            reviews: reviews()?,
        }))
    }

    pub fn check_log(&self, repo_key: &str, job: u64) -> Result<Option<String>> {
        self.download(&format!("{}/actions/jobs/{job}/logs", repo_path(repo_key)))
    }
}

/// The pull request that this try, or an earlier one, has opened.
pub fn opened(new: &NewPull, number: u64, url: String) -> Pull {
    Pull { number, url, state: PullState::Open, head: new.head.clone(), ours: true }
}
