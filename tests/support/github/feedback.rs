//! Commits with their checks, comments and reviews, in GraphQL.

use serde_json::{Value, json};

use super::graphql::Node;
use super::schema::{FORBIDDEN, actor};
use super::site::{Check, Comment, Repository, Review, Token};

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
    Node::object("PullRequestReview", move |field, arguments| match field {
        "state" => Some(Node::plain(&review.state)),
        "submittedAt" => {
            Some(Node::plain((review.state != "PENDING").then_some(&review.summary.at)))
        }
        "comments" => Node::connection(arguments, review.lines.iter().collect(), line_comment),
        _ => comment_field(&review.summary, field),
    })
}

fn line_comment((path, comment): &(String, Comment)) -> Node<'_> {
    Node::object("PullRequestReviewComment", move |field, _| match field {
        "path" => Some(Node::plain(path)),
        "line" | "originalLine" => Some(Node::plain(1)),
        _ => comment_field(comment, field),
    })
}

pub fn comment(comment: &Comment) -> Node<'_> {
    Node::object("IssueComment", move |field, _| comment_field(comment, field))
}

fn comment_field<'a>(comment: &Comment, field: &str) -> Option<Node<'a>> {
    Some(match field {
        "fullDatabaseId" => Node::plain(comment.id.to_string()),
        "author" => actor(Some(&comment.author)),
        "editor" => actor(comment.editor.as_deref()),
        "body" => Node::plain(&comment.body),
        "createdAt" => Node::plain(&comment.at),
        "lastEditedAt" => Node::plain(comment.editor.as_ref().map(|_| &comment.at)),
        _ => return None,
    })
}
