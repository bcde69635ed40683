//! Finding, opening and reviewing pull requests.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::{Gitea, wire};
use crate::model::item::{Pull, PullState};
use crate::model::message::{NewPull, NewReview, ReviewEvent};
use crate::ports::forge::api::{pull_path, repo_path};
use crate::ports::forge::calls::opened;
use crate::ports::forge::markers::{marked, url_of_marked};
use crate::ports::forge::pull_ref;

impl Gitea<'_> {
    /// Every open one, and one page of those that ended last. The list cannot be asked for a branch.
    pub(super) fn recent_pulls(&self, repo_key: &str) -> Result<Vec<wire::Pull>> {
        let path = format!("{}/pulls", repo_path(repo_key));
        // In this order, one that ends meanwhile is in both lists rather than in neither.
        let mut pulls: Vec<wire::Pull> = self.list(&format!("{path}?state=open&sort=oldest"))?;
        let ended = format!("{path}?state=closed&sort=recentupdate");
        let ended: Vec<wire::Pull> = self.page(&ended, 1)?.content;
        pulls.retain(|pull| ended.iter().all(|other| other.number != pull.number));
        pulls.extend(ended);
        Ok(pulls)
    }

    pub(super) fn pull(&self, repo_key: &str, number: u64) -> Result<Option<wire::Pull>> {
        self.api.get(&pull_path(repo_key, number))
    }

    /// The API may give the tip of its branch, which can move on after the pull request has ended.
    pub(super) fn head_of(&self, repo_key: &str, pull: &wire::Pull) -> Result<String> {
        #[derive(Deserialize)]
        struct Ref {
            object: Object,
        }
        #[derive(Deserialize)]
        struct Object {
            sha: String,
        }

        if pull.state() == PullState::Open {
            return Ok(pull.head.sha.clone());
        }
        let path = format!("{}/git/{}", repo_path(repo_key), pull_ref(pull.number));
        let head = self.list_unpaged::<Ref>(&path)?.pop();
        Ok(head.with_context(|| self.api.could_not_list(&path))?.object.sha)
    }

    /// Those that have been submitted, oldest first.
    pub(super) fn reviews(&self, repo_key: &str, number: u64) -> Result<Vec<wire::Review>> {
        let mut reviews: Vec<wire::Review> =
            self.list(&format!("{}/reviews", pull_path(repo_key, number)))?;
        reviews.retain(|review| review.state != wire::ReviewState::Unwritten);
        Ok(reviews)
    }
}

pub(super) fn open(gitea: &Gitea, new: &NewPull) -> Result<Pull> {
    for pull in gitea.recent_pulls(&new.repo_key)? {
        if pull.head.branch != new.branch || !pull.comes_from(new.fork_owner.as_deref()) {
            continue;
        }
        // One that has ended counts only at this very commit: then an earlier try opened it.
        if pull.state() == PullState::Open || gitea.head_of(&new.repo_key, &pull)? == new.head {
            return Ok(opened(new, pull.number, pull.html_url));
        }
    }
    gitea.api.create_pull(new)
}

pub(super) fn post_review(gitea: &Gitea, review: &NewReview, marker: &str) -> Result<()> {
    let path = format!("{}/reviews", pull_path(&review.repo_key, review.number));
    if url_of_marked(gitea.list(&path)?, marker).is_some() {
        return Ok(());
    }
    // A word that Gitea does not know, such as APPROVE, makes a draft.
    let event = match review.event {
        ReviewEvent::Approve => "APPROVED",
        ReviewEvent::RequestChanges => "REQUEST_CHANGES",
        ReviewEvent::Comment => "COMMENT",
    };
    let body = marked(&review.body, marker);
    gitea.api.write(
        "POST",
        &path,
        json!({"commit_id": review.commit, "event": event, "body": body}),
    )?;
    Ok(())
}
