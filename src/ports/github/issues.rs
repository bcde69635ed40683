//! Issues as offers of work.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::comments::{Posted, marked};
use super::{GitHub, Listing, Nodes, User, login, repository};
use crate::audit::Record;
use crate::model::task::{Dependency, DependencyState, Provenance, Task};
use crate::model::time::Time;
use crate::model::{backlog, dependencies, text};
use crate::ports::http::form;

#[derive(Deserialize)]
struct Label {
    name: String,
}

/// An issue as REST lists it.
#[derive(Deserialize)]
struct Listed {
    number: u64,
    title: String,
    body: Option<String>,
    user: Option<User>,
    labels: Vec<Label>,
    state: String,
    html_url: String,
    created_at: Time,
}

/// An issue as GraphQL gives it, which alone says who edited it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Read {
    title: String,
    body: String,
    url: String,
    state: String,
    created_at: Time,
    author: Option<User>,
    editor: Option<User>,
    last_edited_at: Option<String>,
    labels: Option<Nodes<Label>>,
    timeline_items: Nodes<Rename>,
}

#[derive(Deserialize)]
struct Rename {
    actor: Option<User>,
}

pub(super) const LONGEST_TITLE: usize = 256;

const READ: &str = "title body url state createdAt author{login} editor{login} lastEditedAt \
                    labels(first:100){nodes{name}} \
                    timelineItems(last:1,itemTypes:[RENAMED_TITLE_EVENT]){nodes{...on \
                    RenamedTitleEvent{actor{login}}}}";

/// Each repository that has labelled issues, in lower case, with a digest of them.
pub type Probe = BTreeMap<String, String>;

fn is_issue(entry: &Value) -> bool {
    entry["pull_request"].is_null()
}

impl GitHub<'_> {
    /// What is asked of every list of issues. An ETag is good for this question alone.
    pub fn question(&self) -> String {
        form(&[
            ("labels", &self.settings.label),
            ("state", "open"),
            ("sort", "updated"),
            ("direction", "desc"),
            ("per_page", "100"),
        ])
    }

    /// One look across every repository that the token can see.
    pub fn probe(&self, etag: Option<&str>) -> Result<Option<(Probe, Option<String>)>> {
        let Some(listing) =
            self.list::<Value>(&format!("/issues?filter=all&{}", self.question()), etag)?
        else {
            return Ok(None);
        };
        let mut probe = Probe::new();
        for issue in listing.entries.iter().filter(|entry| is_issue(entry)) {
            let digest = probe
                .entry(issue["repository"]["full_name"].as_str().unwrap_or_default().to_lowercase())
                .or_default();
            let telling = ["number", "updated_at", "title", "body", "issue_dependencies_summary"]
                .map(|field| &issue[field]);
            *digest = text::digest(json!([digest, telling]).to_string());
        }
        Ok(Some((probe, listing.etag)))
    }

    /// A repository's open labelled issues, or `None` if they are what `etag` names.
    pub fn labelled(&self, repo_key: &str, etag: Option<&str>) -> Result<Option<Listing<Task>>> {
        let Some(listing) =
            self.list::<Value>(&format!("/repos/{repo_key}/issues?{}", self.question()), etag)?
        else {
            return Ok(None);
        };
        let mut entries = Vec::new();
        for entry in listing.entries.iter().filter(|entry| is_issue(entry)) {
            match Listed::deserialize(entry) {
                Ok(issue) => {
                    let is_linked = entry["issue_dependencies_summary"]["blocked_by"]
                        .as_u64()
                        .is_some_and(|open| open > 0);
                    let links =
                        if is_linked { self.blockers(repo_key, issue.number)? } else { Vec::new() };
                    let mut task = self.listed_task(repo_key, issue);
                    task.dependencies.extend(links);
                    entries.push(Task { knows_links: true, ..task });
                }
                Err(error) => self.log.error(
                    Record::new("poll.rejected").target(format!("{repo_key}#{}", entry["number"])),
                    &error.into(),
                )?,
            }
        }
        entries.sort_by_key(|task: &Task| {
            (task.opened_at, task.reference.len(), task.reference.clone())
        });
        Ok(Some(Listing { entries, etag: listing.etag }))
    }

    fn blockers(&self, repo_key: &str, number: u64) -> Result<Vec<Dependency>> {
        let blocker = |issue: Listed| {
            let key = issue.html_url.rsplit('/').skip(2).take(2).collect::<Vec<_>>();
            let state =
                if issue.state == "open" { DependencyState::Open } else { DependencyState::Met };
            Dependency {
                repo_key: key.into_iter().rev().collect::<Vec<_>>().join("/"),
                reference: issue.number.to_string(),
                state,
                linked: true,
            }
        };
        Ok(self
            .list_all(&format!(
                "/repos/{repo_key}/issues/{number}/dependencies/blocked_by?per_page=100"
            ))?
            .into_iter()
            .map(blocker)
            .collect())
    }

    /// The number and URL of the issue, open or closed, that carries this marker.
    pub fn marked_issue(&self, repo_key: &str, marker: &str) -> Result<Option<(u32, String)>> {
        // Only our own issues count, so a stranger cannot claim a card by copying its marker.
        let query = form(&[("state", "all"), ("creator", &self.viewer()?), ("per_page", "100")]);
        let issues: Vec<Posted> = self.list_all(&format!("/repos/{repo_key}/issues?{query}"))?;
        Ok(issues
            .into_iter()
            .rfind(|issue| issue.carries(marker))
            .map(|issue| (issue.number, issue.html_url)))
    }

    /// It gets no label, so that a person still approves it.
    pub fn file_issue(
        &self,
        repo_key: &str,
        title: &str,
        body: &str,
        marker: &str,
    ) -> Result<(u32, String)> {
        let issue =
            json!({"title": text::head(title, LONGEST_TITLE), "body": marked(body, marker)});
        let filed: Posted = serde_json::from_value(self.write(
            "POST",
            &format!("/repos/{repo_key}/issues"),
            issue,
        )?)?;
        Ok((filed.number, filed.html_url))
    }

    fn listed_task(&self, repo_key: &str, issue: Listed) -> Task {
        let provenance = Provenance {
            open: issue.state == "open",
            author: login(issue.user),
            editors: Vec::new(),
        };
        let task = Task {
            reference: issue.number.to_string(),
            title: issue.title,
            body: issue.body.unwrap_or_default(),
            url: Some(issue.html_url),
            opened_at: Some(issue.created_at),
            ..Task::default()
        };
        self.judged(repo_key, task, issue.labels, provenance)
    }

    /// The issue as it is now, or `None` if there is none of that number.
    pub fn issue(&self, repo_key: &str, number: u64) -> Result<Option<Task>> {
        let query = format!(
            "query{{{}}}",
            repository("repository", repo_key, &format!("issue(number:{number}){{{READ}}}"))
        );
        let mut data: Value = self.query("issue", &query, json!({}))?;
        anyhow::ensure!(
            data["repository"].is_object(),
            "GitHub shows this token no {repo_key}; run `robot-army doctor`"
        );
        let Some(issue) = Option::<Read>::deserialize(data["repository"]["issue"].take())? else {
            return Ok(None);
        };
        let editor = issue.last_edited_at.map(|_| login(issue.editor));
        let editors = editor
            .into_iter()
            .chain(issue.timeline_items.into_iter().map(|rename| login(rename.actor)))
            .collect();
        let provenance =
            Provenance { open: issue.state == "OPEN", author: login(issue.author), editors };
        let task = Task {
            reference: number.to_string(),
            title: issue.title,
            body: issue.body,
            url: Some(issue.url),
            opened_at: Some(issue.created_at),
            ..Task::default()
        };
        Ok(Some(self.judged(
            repo_key,
            task,
            issue.labels.into_iter().flatten().collect(),
            provenance,
        )))
    }

    fn judged(
        &self,
        repo_key: &str,
        task: Task,
        labels: Vec<Label>,
        provenance: Provenance,
    ) -> Task {
        let labels: Vec<String> = labels.into_iter().map(|label| label.name).collect();
        Task {
            eligibility: provenance.eligibility(
                &labels,
                &self.settings.label,
                &self.settings.author,
            ),
            labels,
            dependencies: dependencies::named_in(&task.body, repo_key),
            tags: backlog::tags_in(&task.body),
            ..task
        }
    }
}
