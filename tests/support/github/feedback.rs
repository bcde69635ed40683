//! Commits with their checks, and reviews, in GraphQL.

use serde_json::{Value, json};

use super::graphql::Node;
use super::schema::actor;
use super::site::{Check, Comment, Pull, Repository, Review};

pub fn commit(repo: &Repository, oid: String) -> Node<'_> {
    Node::object("Commit", move |field, _| match field {
        "oid" => Some(Node::plain(&oid)),
        "statusCheckRollup" => Some(rollup(repo, &oid)),
        _ => None,
    })
}

/// Null for a commit with no checks at all.
pub fn rollup<'a>(repo: &'a Repository, oid: &str) -> Node<'a> {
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

/// The connection `reviews` or `latestOpinionatedReviews`.
pub fn reviews<'a>(pull: &'a Pull, field: &str, arguments: &Value) -> Option<Node<'a>> {
    let mut reviews: Vec<&Review> = pull.reviews.iter().collect();
    if field == "latestOpinionatedReviews" {
        reviews.retain(|review| review.state != "COMMENTED");
        let all = reviews.clone();
        let replaces =
            |newer: &Comment, older: &Comment| newer.author == older.author && newer.id > older.id;
        reviews.retain(|review| !all.iter().any(|other| replaces(&other.summary, &review.summary)));
    }
    let states = &arguments["states"];
    reviews.retain(|review| states.is_null() || states.to_string().contains(&review.state));
    Node::connection(arguments, reviews, review)
}

fn review(review: &Review) -> Node<'_> {
    Node::object("PullRequestReview", move |field, arguments| match field {
        "state" => Some(Node::plain(&review.state)),
        "commit" => Some(Node::Plain(json!({ "oid": review.commit }))),
        "comments" => {
            Node::connection(arguments, review.lines.iter().collect(), |(path, remark)| {
                Node::object("PullRequestReviewComment", move |field, _| match field {
                    "path" => Some(Node::plain(path)),
                    "line" | "originalLine" => Some(Node::plain(1)),
                    _ => comment_field(remark, field),
                })
            })
        }
        _ => comment_field(&review.summary, field),
    })
}

fn comment_field<'a>(comment: &Comment, field: &str) -> Option<Node<'a>> {
    Some(match field {
        "id" => Node::plain(format!("C_{}", comment.id)),
        "databaseId" => Node::plain(comment.id),
        "author" => actor(Some(&comment.author)),
        "body" => Node::plain(&comment.body),
        "createdAt" | "submittedAt" => Node::plain(&comment.at),
        _ => return None,
    })
}
