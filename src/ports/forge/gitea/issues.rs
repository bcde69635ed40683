//! Issues as tasks, and what we write on them.
//!
//! A label that the server does not know filters nothing, so each issue's own labels are checked.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::wire::{Event, Issue, RepoName, State};
use super::{Gitea, changes};
use crate::model::notes::ProbeDigests;
use crate::model::repo::owner_and_name;
use crate::model::task::{Dependency, DependencyState, Eligibility, Provenance, Task};
use crate::model::time::Time;
use crate::ports::Rejection;
use crate::ports::forge::api::{issue_path, repo_path, text_of};
use crate::ports::forge::markers::url_of_marked;
use crate::ports::forge::{IssueLink, Issues, Listing};
use crate::ports::http::form;

/// The status with which closing an issue is refused while another blocks it.
const STILL_BLOCKED: u16 = 412;

const BLOCKED_UNSEEN: &str = "an issue that the token cannot see blocks it; give the token access, \
                              or remove that dependency";

/// One in a repository that is closed to the token is listed with blanks.
#[derive(Deserialize)]
#[serde(untagged)]
enum Blocker {
    Seen { number: NonZeroU64, state: State, repository: RepoName },
    Hidden(IgnoredAny),
}

impl Issues for Gitea<'_> {
    fn question(&self) -> String {
        format!("{}&{}", self.api.url(&self.search_path()), self.label_filter())
    }

    fn probe(&self, etag: Option<&str>) -> Result<Option<Listing<ProbeDigests>>> {
        let Some(listing) = self.list_labelled(&self.search_path(), etag)? else { return Ok(None) };
        let mut by_repo: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for issue in listing.entries {
            let key = self.api.account.name.key(&text_of(&issue["repository"]["full_name"]));
            by_repo.entry(key.to_lowercase()).or_default().push(issue);
        }
        let digests = by_repo.into_iter().map(|(key, issues)| (key, changes::digest_of(&issues)));
        Ok(Some(Listing { entries: ProbeDigests(digests.collect()), etag: listing.etag }))
    }

    fn labelled(&self, repo_key: &str, etag: Option<&str>) -> Result<Option<Listing<Vec<Task>>>> {
        let path = format!("{}/issues?type=issues", repo_path(repo_key));
        let Some(listing) = self.list_labelled(&path, etag)? else { return Ok(None) };
        let tasks = self.api.tasks_in(repo_key, &listing.entries, |issue: Issue, _| {
            self.note_body(repo_key, &issue)?;
            self.task_of(repo_key, &issue, Vec::new())
        })?;
        Ok(Some(Listing { entries: tasks, etag: listing.etag }))
    }

    fn issue(&self, repo_key: &str, number: u64) -> Result<Option<Task>> {
        let Some(issue) = self.issue_or_pull(repo_key, number)? else {
            ensure!(
                self.has_repository(repo_key)?,
                "{} shows this token no {repo_key}; run `robot-army doctor`",
                self.api.title()
            );
            return Ok(None);
        };
        if issue.is_pull() {
            return Ok(None);
        }
        let events = self.timeline(repo_key, number)?;
        let mut task = self.task_of(repo_key, &issue, super::editors::of_title(&events))?;
        if matches!(task.eligibility, Eligibility::Eligible | Eligibility::Unlabelled)
            && let Some(doubt) = self.doubt_about_body(repo_key, &issue, &events)?
        {
            task.eligibility = Eligibility::Tainted(doubt);
        }
        Ok(Some(task))
    }

    fn labelled_at(&self, repo_key: &str, numbers: &[u64]) -> Result<Vec<Option<Time>>> {
        let label = &self.api.account.settings.label;
        let mut times = Vec::new();
        for &number in numbers {
            let events = self.timeline(repo_key, number)?;
            times.push(events.iter().rfind(|it| it.adds_label(label)).map(|it| it.created_at));
        }
        Ok(times)
    }

    fn marked_issue(&self, repo_key: &str, marker: &str) -> Result<Option<IssueLink>> {
        // Only our own issues count, so a stranger cannot claim a card by copying its marker.
        let viewer = self.api.viewer()?;
        let query = form(&[("type", "issues"), ("state", "all"), ("created_by", &viewer)]);
        let issues = self.list(&format!("{}/issues?{query}", repo_path(repo_key)))?;
        self.api.marked_among(issues, marker)
    }

    fn file_issue(
        &self,
        repo_key: &str,
        title: &str,
        body: &str,
        marker: &str,
    ) -> Result<IssueLink> {
        self.api.file_issue(repo_key, title, body, marker)
    }

    fn marked_comment(&self, repo_key: &str, number: u64, marker: &str) -> Result<Option<String>> {
        let comments = self.list_unpaged(&format!("{}/comments", issue_path(repo_key, number)))?;
        Ok(url_of_marked(comments, marker))
    }

    fn comment(&self, repo_key: &str, number: u64, body: &str, marker: &str) -> Result<String> {
        self.api.comment(repo_key, number, body, marker)
    }

    fn close_issue(&self, repo_key: &str, number: u64) -> Result<()> {
        let path = issue_path(repo_key, number);
        let Err(mut error) = self.api.write("PATCH", &path, json!({"state": "closed"})) else {
            return Ok(());
        };
        // Trying again would hold up every later message to this forge.
        if let Some(rejection) = error.downcast_mut::<Rejection>()
            && rejection.status == STILL_BLOCKED
        {
            rejection.is_final = true;
            return Err(error)
                .context(format!("{repo_key}#{number} stays open; close it yourself"));
        }
        Err(error)
    }
}

impl Gitea<'_> {
    pub(super) fn issue_or_pull(&self, repo_key: &str, number: u64) -> Result<Option<Issue>> {
        self.api.get(&issue_path(repo_key, number))
    }

    pub(super) fn has_repository(&self, repo_key: &str) -> Result<bool> {
        Ok(self.api.get::<RepoName>(&repo_path(repo_key))?.is_some())
    }

    /// Oldest first.
    pub(super) fn timeline(&self, repo_key: &str, number: u64) -> Result<Vec<Event>> {
        self.list_unpaged(&format!("{}/timeline", issue_path(repo_key, number)))
    }

    /// The search covers every public repository of the server, unless it names an owner. It can
    /// name only one.
    fn search_path(&self) -> String {
        let settings = self.api.account.settings;
        let listed = settings.extra_repos.iter().map(|name| owner_and_name(name).0);
        let own = settings.include_owned.then_some(settings.author.as_str());
        let mut owners: BTreeSet<String> = listed.chain(own).map(str::to_lowercase).collect();
        let query = match owners.pop_first() {
            Some(only) if owners.is_empty() => form(&[("type", "issues"), ("owner", &only)]),
            _ => form(&[("type", "issues")]),
        };
        format!("/repos/issues/search?{query}")
    }

    fn label_filter(&self) -> String {
        form(&[("state", "open"), ("labels", &self.api.account.settings.label)])
    }

    /// The open labelled issues at `path`. `None` if nothing there has changed since `etag`.
    fn list_labelled(&self, path: &str, etag: Option<&str>) -> Result<Option<Listing<Vec<Value>>>> {
        let tag = self.tag_of(path, etag)?;
        if etag == Some(&tag) {
            return Ok(None);
        }
        let wanted = self.api.account.settings.label.to_lowercase();
        let is_wanted = |label: &Value| text_of(&label["name"]).to_lowercase() == wanted;
        let mut entries: Vec<Value> = self.list(&format!("{path}&{}", self.label_filter()))?;
        entries.retain(|issue| {
            issue["labels"].as_array().is_some_and(|all| all.iter().any(is_wanted))
        });
        Ok(Some(Listing { entries, etag: Some(tag) }))
    }

    fn task_of(&self, repo_key: &str, issue: &Issue, editors: Vec<Option<String>>) -> Result<Task> {
        let provenance =
            Provenance { open: issue.state == State::Open, author: issue.by.login(), editors };
        let task = Task {
            reference: issue.number.to_string(),
            title: issue.title.clone(),
            body: issue.body.clone(),
            labels: issue.labels.iter().map(|label| label.name.clone()).collect(),
            url: Some(issue.html_url.clone()),
            opened_at: Some(issue.created_at),
            ..Task::default()
        };
        let mut task = self.api.judged(repo_key, task, provenance);
        // Each issue's links cost a request, which is spent only on one that could start.
        if task.eligibility == Eligibility::Eligible {
            self.add_links(repo_key, issue.number, &mut task)?;
        }
        Ok(task)
    }

    fn add_links(&self, repo_key: &str, number: u64, task: &mut Task) -> Result<()> {
        let path = format!("{}/dependencies", issue_path(repo_key, number));
        let blockers: Vec<Blocker> = match self.list(&path) {
            // The repository has dependencies turned off.
            Err(error) if Rejection::status_of(&error) == Some(404) => Vec::new(),
            listed => listed?,
        };
        for blocker in blockers {
            let Blocker::Seen { number, state, repository } = blocker else {
                task.eligibility = Eligibility::Ineligible(BLOCKED_UNSEEN.into());
                continue;
            };
            task.dependencies.push(Dependency {
                repo_key: self.api.account.name.key(&repository.full_name),
                reference: number.to_string(),
                state: match state {
                    State::Open => DependencyState::Open,
                    State::Closed => DependencyState::Met,
                },
                linked: true,
            });
        }
        task.knows_links = true;
        Ok(())
    }
}
