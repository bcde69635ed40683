//! Issues as offers of work.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{GitHub, Listing, Nodes, User, login, repository};
use crate::audit::Record;
use crate::model::offer::{Offer, Provenance};
use crate::model::text;
use crate::model::time::Time;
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

const READ: &str = "title body url state createdAt author{login} editor{login} lastEditedAt labels(first:100){nodes{name}} \
    timelineItems(last:1,itemTypes:[RENAMED_TITLE_EVENT]){nodes{...on RenamedTitleEvent{actor{login}}}}";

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
    pub fn labelled(&self, repo_key: &str, etag: Option<&str>) -> Result<Option<Listing<Offer>>> {
        let Some(listing) =
            self.list::<Value>(&format!("/repos/{repo_key}/issues?{}", self.question()), etag)?
        else {
            return Ok(None);
        };
        let mut entries = Vec::new();
        for entry in listing.entries.iter().filter(|entry| is_issue(entry)) {
            match Listed::deserialize(entry) {
                Ok(issue) => entries.push(self.listed_offer(issue)),
                Err(error) => self.log.error(
                    Record::new("poll.rejected").target(format!("{repo_key}#{}", entry["number"])),
                    &error.into(),
                )?,
            }
        }
        entries.sort_by_key(|offer: &Offer| {
            (offer.opened_at, offer.reference.len(), offer.reference.clone())
        });
        Ok(Some(Listing { entries, etag: listing.etag }))
    }

    fn listed_offer(&self, issue: Listed) -> Offer {
        let provenance = Provenance {
            open: issue.state == "open",
            author: login(issue.user),
            editors: Vec::new(),
        };
        let offer = Offer {
            reference: issue.number.to_string(),
            title: issue.title,
            body: issue.body.unwrap_or_default(),
            url: Some(issue.html_url),
            opened_at: Some(issue.created_at),
            ..Offer::default()
        };
        self.judged(offer, issue.labels, provenance)
    }

    /// The issue as it is now, or `None` if there is none of that number.
    pub fn issue(&self, repo_key: &str, number: u64) -> Result<Option<Offer>> {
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
        let offer = Offer {
            reference: number.to_string(),
            title: issue.title,
            body: issue.body,
            url: Some(issue.url),
            opened_at: Some(issue.created_at),
            ..Offer::default()
        };
        Ok(Some(self.judged(offer, issue.labels.into_iter().flatten().collect(), provenance)))
    }

    fn judged(&self, offer: Offer, labels: Vec<Label>, provenance: Provenance) -> Offer {
        let labels: Vec<String> = labels.into_iter().map(|label| label.name).collect();
        Offer {
            standing: provenance.standing(&labels, &self.settings.label, &self.settings.author),
            labels,
            ..offer
        }
    }
}
