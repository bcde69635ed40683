//! What has become of many issues, branches and pull requests, in one batched query.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::graphql::{Batch, nodes, repository};
use super::status::{checks_fields, checks_of, pull_status_fields, pull_status_of};
use super::{GitHub, MOST_IN_ONE_QUERY, User, threads};
use crate::model::item::{Pull, PullState};
use crate::model::{repo, text};
use crate::ports::forge::api::text_of;
use crate::ports::forge::{Answer, CheckedCommit, OpenPull, Progress, Query};

const PULL: &str = "number state url headRefName headRefOid isCrossRepository \
                    headRepositoryOwner{login} repository{nameWithOwner}";
const ALL_OPEN_PULLS: &str = "all:pullRequests(states:[OPEN],last:100){nodes{number headRefOid \
                              isDraft author{login __typename}}}";
/// The aliases of `Query::threads`.
const THREADS: [&str; 2] = ["thread0", "thread1"];

pub(super) fn ask(github: &GitHub, queries: &[Query]) -> Result<Vec<Answer>> {
    let mut all = Vec::new();
    for batch in queries.chunks(MOST_IN_ONE_QUERY) {
        let mut parts = String::new();
        for (place, query) in batch.iter().enumerate() {
            parts += &repository(&format!("s{place}"), query.repo_key, &fields(query));
        }
        let Batch { data, mut denials } =
            github.query_batch("pull_requests", &format!("query{{{parts}}}"))?;
        ensure!(data.is_object(), "GitHub's answer about pull requests held no data");
        for (place, query) in batch.iter().enumerate() {
            let alias = format!("s{place}");
            all.push(match (denials.remove(&alias), &data[&alias]) {
                (Some(denial), _) => Answer::Denied(denial),
                (None, Value::Null) => Answer::Unseen,
                (None, answer) => Answer::Found(Box::new(progress_of(query, answer))),
            });
        }
    }
    Ok(all)
}

fn fields(query: &Query) -> String {
    let mut fields = vec!["id".to_owned()];
    match (query.issue, query.branch) {
        (Some(number), Some(_)) => fields.push(format!(
            "issue(number:{number}){{closed \
             closers:closedByPullRequestsReferences(first:10,includeClosedPrs:true)\
             {{nodes{{{PULL}}}}}}}"
        )),
        // A dependency may be a pull request.
        (Some(number), None) => fields.push(format!(
            "issue:issueOrPullRequest(number:{number}){{...on Issue{{closed}} ...on \
             PullRequest{{closed}}}}"
        )),
        (None, _) => {}
    }
    for (alias, branch) in [("own", query.branch), ("other", query.other_branch)] {
        if let Some(name) = branch.map(Value::from) {
            fields.push(format!(
                "{alias}:pullRequests(headRefName:{name},last:10){{nodes{{{PULL}}}}}"
            ));
        }
    }
    if let Some(number) = query.open_pull {
        let status = pull_status_fields();
        fields.push(format!("open:pullRequest(number:{number}){{{PULL} {status}}}"));
    }
    if let Some(base) = query.base {
        let name = json!(format!("refs/heads/{base}"));
        let checks = checks_fields();
        fields.push(format!("ref(qualifiedName:{name}){{target{{...on Commit{{{checks}}}}}}}"));
    }
    for (alias, number) in THREADS.into_iter().zip(query.threads) {
        if let Some(number) = number {
            fields.push(format!("{alias}:{}", threads::activity_fields(number)));
        }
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
    let pulls = pull_nodes(query, answer);
    let is_own = |node: &Value| node["headRefName"].as_str() == query.branch;
    let pull = |node: &&Value| pull_of(node, is_from_our_remote(query, node) && is_own(node));
    let from_other_branches = pulls
        .iter()
        .filter(|node| is_from_our_remote(query, node) && !is_own(node))
        .filter_map(|node| Some((node["number"].as_u64()?, text_of(&node["headRefName"]))));
    Progress {
        is_closed: answer["issue"]["closed"].as_bool(),
        pulls: pulls.iter().filter_map(pull).collect(),
        from_other_branches: from_other_branches.collect(),
        pull_status: pull_status_of(&answer["open"]),
        base: head["oid"].as_str().map(checked),
        open_pulls: ready.filter_map(open_pull_of).collect(),
        activity: text::digest(json!(THREADS.map(|alias| &answer[alias])).to_string()),
    }
}

/// A stranger's fork can have a branch of the same name.
fn is_from_our_remote(query: &Query, node: &Value) -> bool {
    match query.fork_owner {
        Some(owner) => text_of(&node["headRepositoryOwner"]["login"]).eq_ignore_ascii_case(owner),
        None => node["isCrossRepository"] == false,
    }
}

/// Those of the branches, those of this repository that close the issue, and the one that was asked
/// for by number. Each is there once, oldest first.
fn pull_nodes<'a>(query: &Query, answer: &'a Value) -> Vec<&'a Value> {
    let of_branches = nodes(&answer["own"]).chain(nodes(&answer["other"]));
    let is_here = |node: &&Value| {
        text_of(&node["repository"]["nameWithOwner"])
            .eq_ignore_ascii_case(repo::full_name(query.repo_key))
    };
    let mut pulls: Vec<&Value> =
        of_branches.filter(|node| is_from_our_remote(query, node)).collect();
    pulls.extend(nodes(&answer["issue"]["closers"]).filter(is_here));
    pulls.push(&answer["open"]);
    pulls.sort_by_key(|node| node["number"].as_u64());
    pulls.dedup_by_key(|node| node["number"].as_u64());
    pulls
}

fn pull_of(node: &Value, ours: bool) -> Option<Pull> {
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
        ours,
    })
}

fn open_pull_of(node: &Value) -> Option<OpenPull> {
    Some(OpenPull {
        number: node["number"].as_u64()?,
        head: text_of(&node["headRefOid"]),
        author: User::of(&node["author"]).name(),
    })
}
