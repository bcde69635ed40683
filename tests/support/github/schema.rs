//! The part of GitHub's GraphQL schema that the fake can answer.

use std::cell::RefCell;

use serde_json::{Value, json};

use super::feedback::{self, commit};
use super::graphql::Node;
use super::site::{Repository, Site, Thread};
use super::{SSO, USER, boards};

pub const FORBIDDEN: &str = "FORBIDDEN";

pub fn not_found<'a>() -> Node<'a> {
    Node::Error("NOT_FOUND", "Could not resolve to a node")
}

/// The root of a mutation, which changes the site as it is read.
pub fn mutations<'a>(site: &'a mut Site) -> Node<'a> {
    let site = RefCell::new(site);
    Node::object("Mutation", move |field, arguments| {
        (field == "enqueuePullRequest")
            .then(|| enqueue(&mut site.borrow_mut(), &arguments["input"]))
    })
}

fn enqueue<'a>(site: &mut Site, input: &Value) -> Node<'a> {
    for repo in &mut site.repos {
        let is_it = |thread: &&Thread| input["pullRequestId"] == format!("I_{}", thread.id);
        let Some(thread) = repo.threads.iter().find(is_it) else { continue };
        if !repo.rules.has_merge_queue || input["expectedHeadOid"] != repo.head(thread) {
            return Node::Error("UNPROCESSABLE", "Pull request cannot be queued");
        }
        let number = thread.number;
        repo.thread_mut(number).pull.as_mut().unwrap().is_queued = true;
        return Node::Plain(json!({ "mergeQueueEntry": { "id": "MQE_1" } }));
    }
    not_found()
}

pub fn root(site: &Site) -> Node<'_> {
    Node::object("Query", move |field, arguments| {
        Some(match field {
            "viewer" => actor(Some(USER)),
            "repositoryOwner" => boards::owner(site),
            "repository" => {
                let key = [arguments["owner"].as_str()?, arguments["name"].as_str()?].join("/");
                match site.repo(&key) {
                    Some(repo) if repo.rules.needs_sso => Node::Error(FORBIDDEN, SSO),
                    found => found.map_or(not_found(), repository),
                }
            }
            _ => return None,
        })
    })
}

pub fn actor<'a>(login: Option<&str>) -> Node<'a> {
    Node::plain(login.map(|login| match login.strip_suffix("[bot]") {
        Some(app) => json!({ "__typename": "Bot", "login": app }),
        None => json!({ "__typename": "User", "login": login }),
    }))
}

fn repository(repo: &Repository) -> Node<'_> {
    let allows = |method| Node::plain(!repo.rules.forbidden_methods.contains(&method));
    Node::object("Repository", move |field, arguments| {
        Some(match field {
            "squashMergeAllowed" => allows("squash"),
            "mergeCommitAllowed" => allows("merge"),
            "rebaseMergeAllowed" => allows("rebase"),
            "id" => Node::plain(format!("R_{}", repo.id)),
            "nameWithOwner" => Node::plain(&repo.key),
            "url" => Node::plain(&repo.url),
            "issue" | "pullRequest" | "issueOrPullRequest" => {
                let found = repo.thread(arguments["number"].as_u64()?);
                let found = found.filter(|found| {
                    field != if found.pull.is_some() { "issue" } else { "pullRequest" }
                });
                found.map_or(not_found(), |found| thread(repo, found))
            }
            "pullRequests" => {
                let branch = arguments["headRefName"].as_str();
                let pulls =
                    repo.pulls().filter(|(_, pull)| branch.is_none_or(|b| b == pull.branch));
                threads(repo, arguments, pulls.map(|(thread, _)| thread))?
            }
            "projectsV2" => boards::linked(repo, arguments)?,
            "ref" => branch(repo, arguments["qualifiedName"].as_str()?),
            "defaultBranchRef" => branch(repo, &repo.default_branch),
            _ => return None,
        })
    })
}

fn branch<'a>(repo: &'a Repository, name: &str) -> Node<'a> {
    let name = name.trim_start_matches("refs/heads/").to_owned();
    let Some(tip) = repo.resolve(&format!("refs/heads/{name}")) else {
        return Node::Plain(Value::Null);
    };
    Node::object("Ref", move |field, _| match field {
        "name" => Some(Node::plain(&name)),
        "target" => Some(commit(repo, tip.clone())),
        _ => None,
    })
}

fn state(thread: &Thread) -> &'static str {
    match thread.closed {
        true if thread.is_merged() => "MERGED",
        true => "CLOSED",
        false => "OPEN",
    }
}

/// A connection of issues or pull requests, which obeys `states` and `orderBy`.
fn threads<'a>(
    repo: &'a Repository,
    arguments: &Value,
    all: impl Iterator<Item = &'a Thread>,
) -> Option<Node<'a>> {
    let states = &arguments["states"];
    let wanted = |thread: &&Thread| states.is_null() || states.to_string().contains(state(thread));
    let mut found: Vec<&Thread> = all.filter(wanted).collect();
    if arguments["orderBy"]["direction"] == "DESC" {
        found.reverse();
    }
    Node::connection(arguments, found, move |found| thread(repo, found))
}

pub fn thread<'a>(repo: &'a Repository, thread: &'a Thread) -> Node<'a> {
    let kind = if thread.pull.is_some() { "PullRequest" } else { "Issue" };
    Node::object(kind, move |field, arguments| {
        Some(match field {
            "id" => Node::plain(format!("I_{}", thread.id)),
            "number" => Node::plain(thread.number),
            "title" => Node::plain(&thread.title),
            "body" => Node::plain(thread.body.as_deref().unwrap_or_default()),
            "url" => Node::plain(repo.url_of(thread)),
            "state" => Node::plain(state(thread)),
            "closed" => Node::plain(thread.closed),
            "createdAt" => Node::plain(&thread.created_at),
            "updatedAt" => Node::plain(&thread.updated_at),
            "lastEditedAt" => Node::plain(thread.editor.as_ref().map(|_| &thread.updated_at)),
            "author" => actor(thread.author.as_deref()),
            "editor" => actor(thread.editor.as_deref()),
            "repository" => repository(repo),
            "labels" => Node::connection(arguments, thread.labels.iter().collect(), |name| {
                Node::Plain(json!({ "name": name }))
            })?,
            "comments" => {
                Node::connection(arguments, thread.comments.iter().collect(), feedback::comment)?
            }
            "timelineItems" => timeline(thread, arguments)?,
            _ if thread.pull.is_some() => pull_field(repo, thread, field, arguments)?,
            "closedByPullRequestsReferences" => {
                let closed_too = arguments["includeClosedPrs"] == true;
                let closers = repo.threads.iter().filter(|pull| pull.closes(thread.number));
                threads(
                    repo,
                    arguments,
                    closers.filter(|pull| closed_too || state(pull) != "CLOSED"),
                )?
            }
            "blockedBy" => {
                threads(repo, arguments, thread.blocked_by.iter().filter_map(|&n| repo.thread(n)))?
            }
            _ => return None,
        })
    })
}

fn timeline<'a>(thread: &'a Thread, arguments: &Value) -> Option<Node<'a>> {
    match arguments["itemTypes"][0].as_str()? {
        "RENAMED_TITLE_EVENT" => {
            Node::connection(arguments, thread.renamed_by.iter().collect(), |by| {
                Node::object("RenamedTitleEvent", |field, _| {
                    (field == "actor").then(|| actor(Some(by)))
                })
            })
        }
        "LABELED_EVENT" => {
            Node::connection(arguments, thread.labellings.iter().collect(), |(name, at)| {
                let label = json!({ "name": name });
                Node::Plain(
                    json!({ "__typename": "LabeledEvent", "label": label, "createdAt": at }),
                )
            })
        }
        "REMOVED_FROM_MERGE_QUEUE_EVENT" => {
            Node::connection(arguments, thread.pull.as_ref()?.removals.iter().collect(), |why| {
                Node::Plain(json!({ "__typename": "RemovedFromMergeQueueEvent", "reason": why }))
            })
        }
        _ => None,
    }
}

fn pull_field<'a>(
    repo: &'a Repository,
    thread: &'a Thread,
    field: &str,
    arguments: &Value,
) -> Option<Node<'a>> {
    let pull = thread.pull.as_ref()?;
    Some(match field {
        "headRefName" => Node::plain(&pull.branch),
        "headRefOid" => Node::plain(repo.head(thread)),
        "baseRefName" => Node::plain(&pull.base),

        "commits" => Node::connection(arguments, vec![()], move |()| {
            Node::object("PullRequestCommit", move |field, _| {
                (field == "commit").then(|| commit(repo, repo.head(thread)))
            })
        })?,
        "reviews" => Node::connection(arguments, pull.reviews.iter().collect(), feedback::review)?,
        "baseRef" => branch(repo, &pull.base),
        "isDraft" => Node::plain(pull.draft),
        "isCrossRepository" => Node::plain(pull.fork_owner.is_some()),
        "headRepositoryOwner" => Node::object("User", move |field, _| {
            let owner = pull.fork_owner.as_deref().unwrap_or(repo.owner());
            (field == "login").then(|| Node::plain(owner))
        }),
        "mergeStateStatus" => Node::plain(repo.merge_state(thread)),
        "reviewDecision" => {
            let decision = if repo.is_approved(thread) { "APPROVED" } else { "REVIEW_REQUIRED" };
            Node::plain(repo.rules.needs_approval.then_some(decision))
        }
        "isMergeQueueEnabled" => Node::plain(repo.rules.has_merge_queue),
        "isInMergeQueue" => Node::plain(pull.is_queued && !thread.closed),
        "merged" => Node::plain(thread.is_merged()),
        "mergeCommit" => {
            pull.merge_commit.clone().map_or(Node::Plain(Value::Null), |oid| commit(repo, oid))
        }
        "mergeable" => Node::plain(repo.merged_tree(thread).map_or("CONFLICTING", |_| "MERGEABLE")),
        _ => return None,
    })
}
