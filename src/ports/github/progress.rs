//! What has become of many issues, branches and pull requests, in one batched query.

use anyhow::Result;
use serde_json::{Value, json};

use super::feedback::{CHECKS, checks_of, nodes, pull_status_fields, pull_status_of, word};
use super::{GitHub, repository};
use crate::model::follow::{Check, PullStatus};
use crate::model::item::{Pull, PullState};

/// GitHub gives a query ten seconds.
const MOST_IN_ONE_QUERY: usize = 100;

const PULL: &str =
    "nodes{number state url headRefName headRefOid isCrossRepository repository{nameWithOwner}}";

/// What is asked about one repository.
#[derive(Default)]
pub struct Subject<'a> {
    pub repo_key: &'a str,
    pub issue: Option<u64>,
    /// Its pull requests are wanted, and those that close `issue`.
    pub branch: Option<&'a str>,
    pub open_pull: Option<u64>,
    /// The checks of this branch's head are wanted.
    pub base: Option<&'a str>,
    pub all_open_pulls: bool,
}

pub struct Progress {
    /// `None` if the repository has no such issue.
    pub is_closed: Option<bool>,
    pub pulls: Vec<Pull>,
    pub pull_status: Option<PullStatus>,
    /// The base's head, and its checks.
    pub base: Option<(String, Vec<Check>)>,
    /// Each that is ready for review: its number, its head and its author.
    pub open_pulls: Vec<(u64, String, String)>,
}

impl Subject<'_> {
    fn fields(&self) -> String {
        let issue = |number| match self.branch {
            Some(_) => format!(
                "issue(number:{number}){{closed \
                 closers:closedByPullRequestsReferences(first:10,includeClosedPrs:\
                 true){{{PULL}}}}}"
            ),
            // A dependency may be a pull request.
            None => format!(
                "issue:issueOrPullRequest(number:{number}){{...on Issue{{closed}} ...on \
                 PullRequest{{closed}}}}"
            ),
        };
        let fields = [
            Some("id".into()),
            self.issue.map(issue),
            self.branch.map(|branch| {
                format!("pullRequests(headRefName:{},last:10){{{PULL}}}", json!(branch))
            }),
            self.open_pull.map(|number| {
                format!("open:pullRequest(number:{number}){{{}}}", pull_status_fields())
            }),
            self.base.map(|base| {
                format!(
                    "ref(qualifiedName:{}){{target{{...on Commit{{{CHECKS}}}}}}}",
                    json!(format!("refs/heads/{base}"))
                )
            }),
            self.all_open_pulls.then(|| {
                "all:pullRequests(states:[OPEN],last:100){nodes{number headRefOid isDraft \
                 author{login}}}"
                    .into()
            }),
        ];
        fields.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn progress(&self, answer: &Value) -> Progress {
        // A stranger's fork can have a branch of the same name.
        let from_branch = nodes(&answer["pullRequests"])
            .filter(|pull| pull["isCrossRepository"] == false)
            .map(|pull| (pull, true));
        let is_here = |pull: &&Value| {
            word(&pull["repository"]["nameWithOwner"]).eq_ignore_ascii_case(self.repo_key)
        };
        let closers = nodes(&answer["issue"]["closers"]).filter(is_here).map(|pull| (pull, false));
        let mut pulls: Vec<Pull> = from_branch
            .chain(closers)
            .filter_map(|(pull, from_branch)| self.pull(pull, from_branch))
            .collect();
        pulls.sort_by_key(|pull| pull.number);
        pulls.dedup_by_key(|pull| pull.number);
        let head = &answer["ref"]["target"];
        let ready = nodes(&answer["all"]).filter(|pull| pull["isDraft"] == false);
        Progress {
            is_closed: answer["issue"]["closed"].as_bool(),
            pulls,
            pull_status: pull_status_of(&answer["open"]),
            base: head["oid"].as_str().map(|oid| (oid.into(), checks_of(head))),
            open_pulls: ready
                .filter_map(|pull| {
                    Some((
                        pull["number"].as_u64()?,
                        word(&pull["headRefOid"]),
                        word(&pull["author"]["login"]),
                    ))
                })
                .collect(),
        }
    }

    fn pull(&self, node: &Value, from_branch: bool) -> Option<Pull> {
        let state = match node["state"].as_str()? {
            "OPEN" => PullState::Open,
            "MERGED" => PullState::Merged,
            _ => PullState::Closed,
        };
        let ours = from_branch && node["headRefName"].as_str() == self.branch;
        Some(Pull {
            number: node["number"].as_u64()?,
            state,
            url: word(&node["url"]),
            head: word(&node["headRefOid"]),
            ours,
        })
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
            let answers: Value =
                self.query("pull_requests", &format!("query{{{parts}}}"), json!({}))?;
            anyhow::ensure!(
                answers.is_object(),
                "GitHub's answer about pull requests held no data"
            );
            let answer =
                |n: usize| Some(&answers[format!("s{n}")]).filter(|answer| answer.is_object());
            all.extend(
                batch.iter().enumerate().map(|(n, subject)| Some(subject.progress(answer(n)?))),
            );
        }
        Ok(all)
    }
}
