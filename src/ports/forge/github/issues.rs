//! Issues as tasks, and what we write on them.
//!
//! A list does not say who edited an issue, so only `issue`, which is read before every start, can
//! find one that a stranger has changed.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::graphql::{nodes, repository};
use super::{GitHub, MOST_IN_ONE_QUERY, User};
use crate::model::notes::ProbeDigests;
use crate::model::repo::ForgeName;
use crate::model::task::{Dependency, DependencyState, Provenance, Task};
use crate::model::text;
use crate::model::time::Time;
use crate::ports::forge::api::{issue_path, repo_path, text_of};
use crate::ports::forge::markers::{Posted, url_of_marked};
use crate::ports::forge::{Forge, IssueLink, Issues, Listing};
use crate::ports::http::form;

/// A GraphQL connection, whose nodes may be null.
#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<Option<T>>,
}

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

const READ: &str = "title body url state createdAt author{login __typename} \
                    editor{login __typename} lastEditedAt labels(first:100){nodes{name}} \
                    timelineItems(last:1,itemTypes:[RENAMED_TITLE_EVENT]){nodes{...on \
                    RenamedTitleEvent{actor{login __typename}}}}";

const LABELLINGS: &str = "timelineItems(last:50,itemTypes:[LABELED_EVENT]){nodes{...on \
                          LabeledEvent{createdAt label{name}}}}";

/// The fields of a listed issue in which any change that matters shows.
const PROBED: [&str; 5] = ["number", "updated_at", "title", "body", "issue_dependencies_summary"];

/// GitHub lists pull requests among the issues.
fn is_issue(entry: &Value) -> bool {
    entry["pull_request"].is_null()
}

/// `None` for a deleted account.
fn login(user: Option<User>) -> Option<String> {
    user.map(|user| user.name())
}

fn dependency_on(forge: &ForgeName, blocker: Listed) -> Dependency {
    // Its URL ends with OWNER/NAME/issues/NUMBER.
    let mut key: Vec<&str> = blocker.html_url.rsplit('/').skip(2).take(2).collect();
    key.reverse();
    let state = if blocker.state == "open" { DependencyState::Open } else { DependencyState::Met };
    Dependency {
        repo_key: forge.key(&key.join("/")),
        reference: blocker.number.to_string(),
        state,
        linked: true,
    }
}

impl Issues for GitHub<'_> {
    fn question(&self) -> String {
        form(&[
            ("labels", &self.api.account.settings.label),
            ("state", "open"),
            ("sort", "updated"),
            ("direction", "desc"),
            ("per_page", "100"),
        ])
    }

    fn probe(&self, etag: Option<&str>) -> Result<Option<Listing<ProbeDigests>>> {
        let path = format!("/issues?filter=all&{}", self.question());
        let Some(listing) = self.list::<Value>(&path, etag)? else { return Ok(None) };
        let mut digests = ProbeDigests::default();
        for issue in listing.entries.iter().filter(|entry| is_issue(entry)) {
            let full_name = text_of(&issue["repository"]["full_name"]);
            let key = self.api.account.name.key(&full_name).to_lowercase();
            let digest = digests.0.entry(key).or_default();
            let fields = PROBED.map(|field| &issue[field]);
            *digest = text::digest(json!([digest, fields]).to_string());
        }
        Ok(Some(Listing { entries: digests, etag: listing.etag }))
    }

    fn labelled(&self, repo_key: &str, etag: Option<&str>) -> Result<Option<Listing<Vec<Task>>>> {
        let path = format!("{}/issues?{}", repo_path(repo_key), self.question());
        let Some(listing) = self.list::<Value>(&path, etag)? else { return Ok(None) };
        let entries = listing.entries.iter().filter(|entry| is_issue(entry));
        let tasks = self
            .api
            .tasks_in(repo_key, entries, |issue, entry| self.listed_task(repo_key, issue, entry))?;
        Ok(Some(Listing { entries: tasks, etag: listing.etag }))
    }

    fn issue(&self, repo_key: &str, number: u64) -> Result<Option<Task>> {
        let part = repository("repository", repo_key, &format!("issue(number:{number}){{{READ}}}"));
        let mut data = self.query("issue", &format!("query{{{part}}}"), json!({}))?;
        ensure!(
            data["repository"].is_object(),
            "GitHub shows this token no {repo_key}; run `robot-army doctor`"
        );
        let Some(issue) = Option::<Read>::deserialize(data["repository"]["issue"].take())? else {
            return Ok(None);
        };
        let mut editors = Vec::new();
        if issue.last_edited_at.is_some() {
            editors.push(login(issue.editor));
        }
        for rename in issue.timeline_items.nodes.into_iter().flatten() {
            editors.push(login(rename.actor));
        }
        let provenance =
            Provenance { open: issue.state == "OPEN", author: login(issue.author), editors };
        let labels = issue.labels.map(|labels| labels.nodes).unwrap_or_default();
        let task = Task {
            reference: number.to_string(),
            title: issue.title,
            body: issue.body,
            labels: labels.into_iter().flatten().map(|label| label.name).collect(),
            url: Some(issue.url),
            opened_at: Some(issue.created_at),
            ..Task::default()
        };
        Ok(Some(self.api.judged(repo_key, task, provenance)))
    }

    fn labelled_at(&self, repo_key: &str, numbers: &[u64]) -> Result<Vec<Option<Time>>> {
        let label = self.api.account.settings.label.to_lowercase();
        let is_ours = |event: &&Value| text_of(&event["label"]["name"]).to_lowercase() == label;
        let field = |number| format!("i{number}:issue(number:{number}){{{LABELLINGS}}}");
        let mut times = Vec::new();
        for batch in numbers.chunks(MOST_IN_ONE_QUERY) {
            let fields: String = batch.iter().map(field).collect();
            let part = repository("repository", repo_key, &fields);
            let data = self.query("labels", &format!("query{{{part}}}"), json!({}))?;
            for number in batch {
                let events = nodes(&data["repository"][format!("i{number}")]["timelineItems"]);
                let last = events.filter(is_ours).last();
                times.push(last.and_then(|event| Time::parse(event["createdAt"].as_str()?)));
            }
        }
        Ok(times)
    }

    fn marked_issue(&self, repo_key: &str, marker: &str) -> Result<Option<IssueLink>> {
        // Only our own issues count, so a stranger cannot claim a card by copying its marker.
        let query = form(&[("state", "all"), ("creator", &self.viewer()?), ("per_page", "100")]);
        let issues: Vec<Posted> =
            self.list_all(&format!("{}/issues?{query}", repo_path(repo_key)))?;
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
        let path = format!("{}/comments?per_page=100", issue_path(repo_key, number));
        Ok(url_of_marked(self.list_all(&path)?, marker))
    }

    fn comment(&self, repo_key: &str, number: u64, body: &str, marker: &str) -> Result<String> {
        self.api.comment(repo_key, number, body, marker)
    }

    fn close_issue(&self, repo_key: &str, number: u64) -> Result<()> {
        let path = issue_path(repo_key, number);
        self.api.write("PATCH", &path, json!({"state": "closed", "state_reason": "completed"}))?;
        Ok(())
    }
}

impl GitHub<'_> {
    /// `entry` is the issue as it was listed.
    fn listed_task(&self, repo_key: &str, issue: Listed, entry: &Value) -> Result<Task> {
        let provenance = Provenance {
            open: issue.state == "open",
            author: login(issue.user),
            editors: Vec::new(),
        };
        let task = Task {
            reference: issue.number.to_string(),
            title: issue.title,
            body: issue.body.unwrap_or_default(),
            labels: issue.labels.into_iter().map(|label| label.name).collect(),
            url: Some(issue.html_url),
            opened_at: Some(issue.created_at),
            knows_links: true,
            ..Task::default()
        };
        let mut task = self.api.judged(repo_key, task, provenance);
        let open_blockers = entry["issue_dependencies_summary"]["blocked_by"].as_u64();
        if open_blockers.is_some_and(|count| count > 0) {
            let path = issue_path(repo_key, issue.number) + "/dependencies/blocked_by?per_page=100";
            for blocker in self.list_all(&path)? {
                task.dependencies.push(dependency_on(self.api.account.name, blocker));
            }
        }
        Ok(task)
    }
}
