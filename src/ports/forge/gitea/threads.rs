//! The comments and the reviews of an issue or a pull request.

use anyhow::Result;

use super::Gitea;
use super::wire::{self, ReviewState};
use crate::model::thread::{Comment, Thread, WrittenReview};
use crate::ports::forge::api::{issue_path, pull_path};
use crate::ports::forge::markers::marker_in;

pub(super) fn read(gitea: &Gitea, repo_key: &str, number: u64) -> Result<Thread> {
    let Some(issue) = gitea.issue_or_pull(repo_key, number)? else { return Ok(Thread::default()) };
    let writers = gitea.other_writers(repo_key)?;
    let comments_at = |path: String| {
        let mut comments: Vec<wire::Comment> = gitea.list_unpaged(&path)?;
        comments.sort_by_key(|comment| comment.id);
        anyhow::Ok(comments.into_iter().map(|comment| comment_of(comment, &writers)).collect())
    };
    let comments = comments_at(format!("{}/comments", issue_path(repo_key, number)))?;

    let submitted = if issue.is_pull() { gitea.reviews(repo_key, number)? } else { Vec::new() };
    let mut reviews = Vec::new();
    for review in submitted.into_iter().filter(|review| !review.dismissed) {
        let mut lines = Vec::new();
        if review.comments_count > 0 {
            let path = format!("{}/reviews/{}/comments", pull_path(repo_key, number), review.id);
            lines = comments_at(path)?;
        }
        let asks_for_changes = review.state == ReviewState::RequestChanges;
        reviews.push(WrittenReview { summary: summary_of(review), asks_for_changes, lines });
    }
    Ok(Thread { comments, reviews })
}

/// `writers` are those who could have edited it.
fn comment_of(comment: wire::Comment, writers: &[String]) -> Comment {
    let author = comment.by.login().unwrap_or_default();
    let is_edited = comment.updated_at > comment.created_at;
    let line = comment.position.max(comment.original_position);
    Comment {
        id: comment.id.to_string(),
        is_bot: comment.by.is_bot(),
        at: comment.created_at,
        is_edited_by_another: is_edited && writers.iter().any(|writer| *writer != author),
        marker: marker_in(&comment.body).map(String::from),
        place: comment.path.map(|path| format!("{path}:{line}")),
        body: comment.body,
        author,
    }
}

fn summary_of(review: wire::Review) -> Comment {
    Comment {
        id: review.id.to_string(),
        author: review.by.login().unwrap_or_default(),
        is_bot: review.by.is_bot(),
        at: review.submitted_at,
        marker: marker_in(&review.body).map(String::from),
        body: review.body,
        ..Comment::default()
    }
}
