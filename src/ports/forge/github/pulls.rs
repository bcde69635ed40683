//! Opening and reading pull requests, and reviewing them.

use anyhow::Result;
use serde_json::{Value, json};

use super::GitHub;
use super::status::review_of;
use crate::model::item::Pull;
use crate::model::message::{NewPull, NewReview};
use crate::model::repo::owner_and_name;
use crate::ports::forge::PullRequest;
use crate::ports::forge::api::{pull_path, repo_path};
use crate::ports::forge::markers::{Posted, marked};
use crate::ports::http::form;

pub(super) fn open(github: &GitHub, new: &NewPull) -> Result<Pull> {
    let owner = new.fork_owner.as_deref().unwrap_or(owner_and_name(&new.repo_key).0);
    let query = form(&[("head", &format!("{owner}:{}", new.branch)), ("state", "all")]);
    let known: Vec<Value> =
        github.list_all(&format!("{}/pulls?{query}", repo_path(&new.repo_key)))?;
    // One that has ended counts only at this very commit: then an earlier try opened it.
    let is_this_one = |pull: &Value| pull["state"] == "open" || pull["head"]["sha"] == new.head;
    match known.into_iter().find(is_this_one) {
        Some(pull) => github.api.pull_in(new, &pull),
        None => github.api.create_pull(new),
    }
}

pub(super) fn read(github: &GitHub, repo_key: &str, number: u64) -> Result<Option<PullRequest>> {
    github.api.pull_request(repo_key, number, || {
        let path = format!("{}/reviews?per_page=100", pull_path(repo_key, number));
        let review = |entry: &Value| review_of(entry, entry["id"].to_string(), &entry["user"]);
        Ok(github.list_all(&path)?.iter().map(review).collect())
    })
}

pub(super) fn post_review(github: &GitHub, review: &NewReview, marker: &str) -> Result<()> {
    let path = format!("{}/reviews", pull_path(&review.repo_key, review.number));
    let posted: Vec<Posted> = github.list_all(&format!("{path}?per_page=100"))?;
    if !posted.iter().any(|posted| posted.carries(marker)) {
        let body = marked(&review.body, marker);
        let fields = json!({"commit_id": review.commit, "event": review.event, "body": body});
        github.api.write("POST", &path, fields)?;
    }
    Ok(())
}
