//! The part of GitHub's GraphQL schema that the fake can answer.

use serde_json::{Value, json};

use super::feedback::{self, commit};
use super::graphql::Node;
use super::site::{Repository, Site, Thread};
use super::{USER, boards};

pub const NOT_FOUND: &str = "NOT_FOUND";

pub fn root(site: &Site) -> Node<'_> {
    Node::object("Query", move |field, arguments| {
        Some(match field {
            "viewer" => actor(Some(USER)),
            "repositoryOwner" => boards::owner(site),
            "repository" => {
                let key = [arguments["owner"].as_str()?, arguments["name"].as_str()?].join("/");
                site.repo(&key).map_or(Node::Error(NOT_FOUND), repository)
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
    Node::object("Repository", move |field, arguments| {
        Some(match field {
            "id" => Node::plain(format!("R_{}", repo.id)),
            "nameWithOwner" => Node::plain(&repo.key),
            "url" => Node::plain(&repo.url),
            "issue" | "pullRequest" | "issueOrPullRequest" => {
                let found = repo.thread(arguments["number"].as_u64()?);
                let found = found.filter(|found| {
                    field != if found.pull.is_some() { "issue" } else { "pullRequest" }
                });
                found.map_or(Node::Error(NOT_FOUND), |found| thread(repo, found))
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
            "timelineItems" => {
                Node::connection(arguments, thread.renamed_by.iter().collect(), |by| {
                    Node::Plain(
                        json!({ "__typename": "RenamedTitleEvent", "actor": { "login": by } }),
                    )
                })?
            }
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
        "merged" => Node::plain(thread.is_merged()),
        "mergeCommit" => {
            pull.merge_commit.clone().map_or(Node::Plain(Value::Null), |oid| commit(repo, oid))
        }
        "mergeable" => Node::plain(repo.merged_tree(thread).map_or("CONFLICTING", |_| "MERGEABLE")),
        _ => return None,
    })
}
