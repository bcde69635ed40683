//! The comments and the reviews of an issue or a pull request. Only GraphQL says who edited them.

use anyhow::Result;
use serde_json::{Value, json};

use super::graphql::{nodes, repository};
use super::{GitHub, User};
use crate::model::thread::{Comment, Thread, WrittenReview};
use crate::model::time::Time;
use crate::ports::forge::api::text_of;
use crate::ports::forge::markers::marker_in;

/// What tells whether someone else has edited a comment or a review.
pub(super) const WRITERS: &str = "author{login __typename} editor{login __typename} lastEditedAt";

/// Fields that change whenever something is written. A time alone misses the rest of its second.
pub(super) fn activity_fields(number: u64) -> String {
    let common = "updatedAt comments(last:1){totalCount}";
    format!(
        "issueOrPullRequest(number:{number}){{...on Issue{{{common}}} \
         ...on PullRequest{{{common} reviews(last:1){{totalCount nodes{{state}}}}}}}}"
    )
}

pub(super) fn read(github: &GitHub, repo_key: &str, number: u64) -> Result<Thread> {
    let comment = format!("fullDatabaseId body createdAt {WRITERS}");
    let comments = format!("comments(last:100){{nodes{{{comment}}}}}");
    let reviews = format!(
        "reviews(last:100){{nodes{{{comment} state submittedAt \
         comments(first:100){{nodes{{{comment} path line originalLine}}}}}}}}"
    );
    let fields = format!(
        "thread:issueOrPullRequest(number:{number}){{...on Issue{{{comments}}} \
         ...on PullRequest{{{comments} {reviews}}}}}"
    );
    let part = repository("repository", repo_key, &fields);
    let data = github.query("comments", &format!("query{{{part}}}"), json!({}))?;
    let thread = &data["repository"]["thread"];
    Ok(Thread {
        comments: nodes(&thread["comments"]).map(comment_of).collect(),
        reviews: nodes(&thread["reviews"]).filter(|node| stands(node)).map(review_of).collect(),
    })
}

/// An editor whose account is deleted has no name.
pub(super) fn is_edited_by_another(node: &Value) -> bool {
    let is_edited = !node["lastEditedAt"].is_null();
    is_edited && User::of(&node["editor"]).name() != User::of(&node["author"]).name()
}

/// The token's owner is shown their own drafts.
pub(super) fn is_draft(review: &Value) -> bool {
    review["state"] == "PENDING"
}

fn stands(review: &Value) -> bool {
    !is_draft(review) && review["state"] != "DISMISSED"
}

fn comment_of(node: &Value) -> Comment {
    let author = User::of(&node["author"]);
    let body = text_of(&node["body"]);
    let at = node["submittedAt"].as_str().or(node["createdAt"].as_str());
    Comment {
        id: text_of(&node["fullDatabaseId"]),
        author: author.name(),
        is_bot: author.is_bot(),
        at: at.and_then(Time::parse).unwrap_or_default(),
        is_edited_by_another: is_edited_by_another(node),
        marker: marker_in(&body).map(String::from),
        place: place_of(node),
        body,
    }
}

fn place_of(node: &Value) -> Option<String> {
    let path = node["path"].as_str()?;
    Some(match node["line"].as_u64().or(node["originalLine"].as_u64()) {
        Some(line) => format!("{path}:{line}"),
        None => path.into(),
    })
}

fn review_of(node: &Value) -> WrittenReview {
    WrittenReview {
        summary: comment_of(node),
        asks_for_changes: node["state"] == "CHANGES_REQUESTED",
        lines: nodes(&node["comments"]).map(comment_of).collect(),
    }
}
