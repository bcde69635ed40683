//! Commits with their checks, and reviews, in GraphQL.

use serde_json::{Value, json};

use super::graphql::Node;
use super::schema::{FORBIDDEN, actor};
use super::site::{Check, Repository, Review, Token};

pub fn commit(repo: &Repository, oid: String) -> Node<'_> {
    Node::object("Commit", move |field, _| match field {
        "oid" => Some(Node::plain(&oid)),
        "statusCheckRollup" => Some(rollup(repo, &oid)),
        _ => None,
    })
}

/// Null for a commit with no checks at all.
fn rollup<'a>(repo: &'a Repository, oid: &str) -> Node<'a> {
    let Some(state) = repo.rollup_state(oid) else { return Node::Plain(Value::Null) };
    let checks = repo.checks_of(oid);
    let run = move |run| match repo.token {
        Token::FineGrained => {
            Node::Error(FORBIDDEN, "Resource not accessible by personal access token")
        }
        Token::Classic | Token::FromGh => check_run(repo, run),
    };
    Node::object("StatusCheckRollup", move |field, arguments| match field {
        "state" => Some(Node::plain(state)),
        "contexts" => Node::connection(arguments, checks.clone(), run),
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
        "startedAt": "2026-01-01T00:00:00Z",
        "checkSuite": {
            "app": { "slug": "github-actions" },
            "workflowRun": { "event": "pull_request", "workflow": { "name": check.workflow } },
        },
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
