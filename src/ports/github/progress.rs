//! What has become of many issues and branches, in one batched query.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{GitHub, Nodes, repository};
use crate::model::item::{Pull, PullState};

/// GitHub gives a query ten seconds.
const MOST_IN_ONE_QUERY: usize = 100;

const PULL: &str =
    "nodes{number state url headRefName headRefOid isCrossRepository repository{nameWithOwner}}";

pub struct Subject<'a> {
    pub repo_key: &'a str,
    pub issue: Option<u64>,
    pub branch: Option<&'a str>,
}

pub struct Progress {
    /// `None` if the repository has no such issue.
    pub is_closed: Option<bool>,
    pub pulls: Vec<Pull>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    issue: Option<Issue>,
    pull_requests: Option<Nodes<PullNode>>,
}

#[derive(Deserialize)]
struct Issue {
    closed: bool,
    closers: Option<Nodes<PullNode>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullNode {
    number: u64,
    state: String,
    url: String,
    head_ref_name: String,
    head_ref_oid: String,
    is_cross_repository: bool,
    repository: serde_json::Value,
}

impl Subject<'_> {
    fn fields(&self) -> String {
        let issue = self.issue.map(|number| match self.branch {
    Some(_) => format!("issue(number:{number}){{closed closers:closedByPullRequestsReferences(first:10,includeClosedPrs:true){{{PULL}}}}}"),
    // A dependency may be a pull request.
    None => format!("issue:issueOrPullRequest(number:{number}){{...on Issue{{closed}} ...on PullRequest{{closed}}}}"),
});
        let pulls = self
            .branch
            .map(|branch| format!("pullRequests(headRefName:{},last:10){{{PULL}}}", json!(branch)));
        format!("id {} {}", issue.unwrap_or_default(), pulls.unwrap_or_default())
    }

    fn progress(&self, answer: Answer) -> Progress {
        let is_closed = answer.issue.as_ref().map(|issue| issue.closed);
        // A stranger's fork can have a branch of the same name.
        let from_branch = answer
            .pull_requests
            .into_iter()
            .flatten()
            .filter(|pull| !pull.is_cross_repository)
            .map(|pull| (pull, true));
        let is_here = |pull: &PullNode| {
            pull.repository["nameWithOwner"]
                .as_str()
                .is_some_and(|key| key.eq_ignore_ascii_case(self.repo_key))
        };
        let closers = answer
            .issue
            .and_then(|issue| issue.closers)
            .into_iter()
            .flatten()
            .filter(is_here)
            .map(|pull| (pull, false));
        let mut pulls: Vec<Pull> = from_branch
            .chain(closers)
            .map(|(pull, from_branch)| self.pull(pull, from_branch))
            .collect();
        pulls.sort_by_key(|pull| pull.number);
        pulls.dedup_by_key(|pull| pull.number);
        Progress { is_closed, pulls }
    }

    fn pull(&self, node: PullNode, from_branch: bool) -> Pull {
        let state = match node.state.as_str() {
            "OPEN" => PullState::Open,
            "MERGED" => PullState::Merged,
            _ => PullState::Closed,
        };
        let ours = from_branch && Some(node.head_ref_name.as_str()) == self.branch;
        Pull { number: node.number, state, url: node.url, head: node.head_ref_oid, ours }
    }
}

impl GitHub<'_> {
    /// An answer for each subject, in order: `None` where the token sees no such repository.
    pub fn progress(&self, subjects: &[Subject]) -> Result<Vec<Option<Progress>>> {
        let mut all = Vec::new();
        for batch in subjects.chunks(MOST_IN_ONE_QUERY) {
            let parts: String = batch
                .iter()
                .enumerate()
                .map(|(n, subject)| {
                    repository(&format!("s{n}"), subject.repo_key, &subject.fields())
                })
                .collect();
            let mut answers: HashMap<String, Option<Answer>> =
                self.query("pull_requests", &format!("query{{{parts}}}"), json!({}))?;
            all.extend(
                batch
                    .iter()
                    .enumerate()
                    .map(|(n, subject)| Some(subject.progress(answers.remove(&format!("s{n}"))??))),
            );
        }
        Ok(all)
    }
}
