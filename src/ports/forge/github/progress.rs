//! What has become of many issues, branches and pull requests, in one batched query.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::GitHub;
use super::graphql::{nodes, repository, text_of};
use super::status::{CHECKS, checks_of, pull_status_fields, pull_status_of};
use crate::model::item::{Pull, PullState};
use crate::ports::forge::{CheckedCommit, OpenPull, Progress, Query};

/// GitHub gives a query ten seconds.
const MOST_IN_ONE_QUERY: usize = 100;
const PULL: &str = "nodes{number state url headRefName headRefOid isCrossRepository \
                    headRepositoryOwner{login} repository{nameWithOwner}}";
const ALL_OPEN_PULLS: &str =
    "all:pullRequests(states:[OPEN],last:100){nodes{number headRefOid isDraft author{login}}}";

pub(super) fn ask(github: &GitHub, queries: &[Query]) -> Result<Vec<Option<Progress>>> {
    let mut all = Vec::new();
    for batch in queries.chunks(MOST_IN_ONE_QUERY) {
        let mut parts = String::new();
        for (place, query) in batch.iter().enumerate() {
            parts += &repository(&format!("s{place}"), query.repo_key, &fields(query));
        }
        let answers = github.query("pull_requests", &format!("query{{{parts}}}"), json!({}))?;
        ensure!(answers.is_object(), "GitHub's answer about pull requests held no data");
        for (place, query) in batch.iter().enumerate() {
            let answer = &answers[format!("s{place}")];
            all.push(answer.is_object().then(|| progress_of(query, answer)));
        }
    }
    Ok(all)
}

fn fields(query: &Query) -> String {
    let mut fields = vec!["id".to_owned()];
    match (query.issue, query.branch) {
        (Some(number), Some(_)) => fields.push(format!(
            "issue(number:{number}){{closed \
             closers:closedByPullRequestsReferences(first:10,includeClosedPrs:true){{{PULL}}}}}"
        )),
        // A dependency may be a pull request.
        (Some(number), None) => fields.push(format!(
            "issue:issueOrPullRequest(number:{number}){{...on Issue{{closed}} ...on \
             PullRequest{{closed}}}}"
        )),
        (None, _) => {}
    }
    if let Some(branch) = query.branch {
        fields.push(format!("pullRequests(headRefName:{},last:10){{{PULL}}}", json!(branch)));
    }
    if let Some(number) = query.open_pull {
        fields.push(format!("open:pullRequest(number:{number}){{{}}}", pull_status_fields()));
    }
    if let Some(base) = query.base {
        let name = json!(format!("refs/heads/{base}"));
        fields.push(format!("ref(qualifiedName:{name}){{target{{...on Commit{{{CHECKS}}}}}}}"));
    }
    if query.all_open_pulls {
        fields.push(ALL_OPEN_PULLS.into());
    }
    fields.join(" ")
}

fn progress_of(query: &Query, answer: &Value) -> Progress {
    let head = &answer["ref"]["target"];
    let checked = |commit: &str| CheckedCommit { commit: commit.into(), checks: checks_of(head) };
    let ready = nodes(&answer["all"]).filter(|pull| pull["isDraft"] == false);
    Progress {
        is_closed: answer["issue"]["closed"].as_bool(),
        pulls: pulls_of(query, answer),
        pull_status: pull_status_of(&answer["open"]),
        base: head["oid"].as_str().map(checked),
        open_pulls: ready.filter_map(open_pull_of).collect(),
    }
}

/// The branch's own, and those of this repository that close the issue.
fn pulls_of(query: &Query, answer: &Value) -> Vec<Pull> {
    let mut pulls = Vec::new();
    for node in nodes(&answer["pullRequests"]) {
        // A stranger's fork can have a branch of the same name.
        let is_from_our_remote = match query.fork_owner {
            Some(owner) => {
                text_of(&node["headRepositoryOwner"]["login"]).eq_ignore_ascii_case(owner)
            }
            None => node["isCrossRepository"] == false,
        };
        if is_from_our_remote {
            let ours = node["headRefName"].as_str() == query.branch;
            pulls.extend(pull_of(node).map(|pull| Pull { ours, ..pull }));
        }
    }
    for node in nodes(&answer["issue"]["closers"]) {
        if text_of(&node["repository"]["nameWithOwner"]).eq_ignore_ascii_case(query.repo_key) {
            pulls.extend(pull_of(node));
        }
    }
    // The sort is stable, so one that is in both lists stays the branch's own.
    pulls.sort_by_key(|pull| pull.number);
    pulls.dedup_by_key(|pull| pull.number);
    pulls
}

fn pull_of(node: &Value) -> Option<Pull> {
    let state = match node["state"].as_str()? {
        "OPEN" => PullState::Open,
        "MERGED" => PullState::Merged,
        _ => PullState::Closed,
    };
    Some(Pull {
        number: node["number"].as_u64()?,
        state,
        url: text_of(&node["url"]),
        head: text_of(&node["headRefOid"]),
        ours: false,
    })
}

fn open_pull_of(node: &Value) -> Option<OpenPull> {
    Some(OpenPull {
        number: node["number"].as_u64()?,
        head: text_of(&node["headRefOid"]),
        author: text_of(&node["author"]["login"]),
    })
}
