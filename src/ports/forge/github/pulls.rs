//! Opening and reading pull requests, and reviewing them.

use anyhow::Result;
use serde_json::{Value, json};

use super::graphql::text_of;
use super::markers::{Posted, marked};
use super::status::review_of;
use super::{GitHub, LONGEST_TITLE};
use crate::model::item::{Pull, PullState};
use crate::model::message::{NewPull, NewReview};
use crate::model::repo::owner_and_name;
use crate::model::text;
use crate::ports::forge::PullRequest;
use crate::ports::http::form;

const LONGEST_BODY: usize = 60_000;

pub(super) fn open(github: &GitHub, new: &NewPull) -> Result<Pull> {
    let path = format!("/repos/{}/pulls", new.repo_key);
    let owner = new.fork_owner.as_deref().unwrap_or(owner_and_name(&new.repo_key).0);
    let head = format!("{owner}:{}", new.branch);
    let query = form(&[("head", &head), ("state", "all")]);
    let known: Vec<Value> = github.list_all(&format!("{path}?{query}"))?;
    // One that has ended counts only at this very commit: then an earlier try opened it.
    let is_this_one = |pull: &Value| pull["state"] == "open" || pull["head"]["sha"] == new.head;
    let pull = match known.into_iter().find(is_this_one) {
        Some(pull) => pull,
        None => {
            let fields = json!({
                "head": if new.fork_owner.is_some() { &head } else { &new.branch },
                "base": new.base,
                "title": text::head(&new.title, LONGEST_TITLE),
                "body": text::head(&new.body, LONGEST_BODY),
            });
            github.write("POST", &path, fields)?
        }
    };
    Ok(Pull {
        number: pull["number"].as_u64().unwrap_or_default(),
        url: text_of(&pull["html_url"]),
        state: PullState::Open,
        head: new.head.clone(),
        ours: true,
    })
}

pub(super) fn describe(github: &GitHub, repo_key: &str, number: u64, body: &str) -> Result<()> {
    github.write("PATCH", &format!("/repos/{repo_key}/pulls/{number}"), json!({"body": body}))?;
    Ok(())
}

pub(super) fn read(github: &GitHub, repo_key: &str, number: u64) -> Result<Option<PullRequest>> {
    let path = format!("/repos/{repo_key}/pulls/{number}");
    let Some(pull) = github.get::<Value>(&path)? else { return Ok(None) };
    let reviews: Vec<Value> = github.list_all(&format!("{path}/reviews?per_page=100"))?;
    let review = |entry: &Value| review_of(entry, entry["id"].to_string(), &entry["user"]);
    Ok(Some(PullRequest {
        title: text_of(&pull["title"]),
        body: text_of(&pull["body"]),
        url: text_of(&pull["html_url"]),
        author: text_of(&pull["user"]["login"]),
        head: text_of(&pull["head"]["sha"]),
        base: text_of(&pull["base"]["ref"]),
        is_open: pull["state"] == "open",
        reviews: reviews.iter().map(review).collect(),
    }))
}

pub(super) fn post_review(github: &GitHub, review: &NewReview, marker: &str) -> Result<()> {
    let path = format!("/repos/{}/pulls/{}/reviews", review.repo_key, review.number);
    let posted: Vec<Posted> = github.list_all(&format!("{path}?per_page=100"))?;
    if !posted.iter().any(|posted| posted.carries(marker)) {
        let body = marked(&review.body, marker);
        let fields = json!({"commit_id": review.commit, "event": review.event, "body": body});
        github.write("POST", &path, fields)?;
    }
    Ok(())
}
