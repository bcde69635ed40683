//! Commits with their checks, and reviews, in GraphQL.

use serde_json::{Value, json};

use super::graphql::Node;
use super::schema::actor;
use super::site::{Check, Repository, Review};

pub fn commit(repo: &Repository, oid: String) -> Node<'_> {
    Node::object("Commit", move |field, _| match field {
        "oid" => Some(Node::plain(&oid)),
        "statusCheckRollup" => Some(rollup(repo, &oid)),
        _ => None,
    })
}

/// Null for a commit with no checks at all.
fn rollup<'a>(repo: &'a Repository, oid: &str) -> Node<'a> {
    let checks = repo.checks_of(oid);
    let conclusions = || checks.iter().map(|check| check.conclusion.as_deref());
    let state =
        match conclusions().flatten().all(|end| ["success", "neutral", "skipped"].contains(&end)) {
            _ if checks.is_empty() => return Node::Plain(Value::Null),
            false => "FAILURE",
            true if conclusions().any(|end| end.is_none()) => "PENDING",
            true => "SUCCESS",
        };
    Node::object("StatusCheckRollup", move |field, arguments| match field {
        "state" => Some(Node::plain(state)),
        "contexts" => Node::connection(arguments, checks.clone(), move |run| check_run(repo, run)),
        _ => None,
    })
}

fn check_run<'a>(repo: &Repository, check: &Check) -> Node<'a> {
    Node::Plain(json!({
        "__typename": "CheckRun",
        "databaseId": check.id,
        "name": check.name,
        "status": if check.conclusion.is_some() { "COMPLETED" } else { "IN_PROGRESS" },
        "conclusion": check.conclusion.as_deref().map(str::to_uppercase),
        "detailsUrl": format!("{}/actions/runs/1/job/{}", repo.url, check.id),
        "checkSuite": { "app": { "slug": "github-actions" } },
        "title": null,
        "summary": null,
    }))
}

pub fn review(review: &Review) -> Node<'_> {
    Node::object("PullRequestReview", move |field, _| {
        Some(match field {
            "fullDatabaseId" => Node::plain(review.summary.id.to_string()),
            "state" => Node::plain(&review.state),
            "author" => actor(Some(&review.summary.author)),
            "body" => Node::plain(&review.summary.body),
            _ => return None,
        })
    })
}
