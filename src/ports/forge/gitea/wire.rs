//! What the API answers, as far as we read it. Gitea writes null for many an empty list.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use crate::model::follow::{self, BOT_SUFFIX};
use crate::model::item::PullState;
use crate::model::time::Time;

const DELETED_ACCOUNT: i64 = -1;
const ACTIONS_ACCOUNT: i64 = -2;

pub fn empty_if_null<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

#[derive(Deserialize)]
pub struct User {
    id: i64,
    pub login: String,
}

/// Who wrote something.
#[derive(Deserialize)]
pub struct Byline {
    user: Option<User>,
    /// Set on what a migration brought from another site, whoever `user` is.
    #[serde(default)]
    original_author: String,
}

impl Byline {
    /// `None` for a deleted account. A name from another site is no login here.
    pub fn login(&self) -> Option<String> {
        if !self.original_author.is_empty() {
            return Some(format!("{} of another site", self.original_author));
        }
        let user = self.user.as_ref().filter(|user| user.id != DELETED_ACCOUNT)?;
        let suffix = if self.is_bot() { BOT_SUFFIX } else { "" };
        Some(format!("{}{suffix}", user.login))
    }

    pub fn is_bot(&self) -> bool {
        self.user.as_ref().is_some_and(|user| user.id == ACTIONS_ACCOUNT)
    }
}

#[derive(Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    Closed,
}

#[derive(Deserialize)]
pub struct RepoName {
    pub full_name: String,
}

/// An issue, or a pull request as one.
#[derive(Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    #[serde(flatten)]
    pub by: Byline,
    #[serde(deserialize_with = "empty_if_null")]
    pub labels: Vec<Label>,
    pub state: State,
    pub html_url: String,
    pub comments: u64,
    pub created_at: Time,
    pub updated_at: Time,
    pull_request: Option<IgnoredAny>,
    pub repository: RepoName,
}

impl Issue {
    pub fn is_pull(&self) -> bool {
        self.pull_request.is_some()
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Label,
    ChangeTitle,
    /// A pull request's body names the issue.
    PullRef,
    #[serde(other)]
    Other,
}

/// An entry of an issue's timeline.
#[derive(Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: EventKind,
    #[serde(flatten)]
    pub by: Byline,
    pub created_at: Time,
    pub updated_at: Time,
    body: String,
    label: Option<Label>,
    ref_action: Option<String>,
    ref_issue: Option<Issue>,
}

impl Event {
    pub fn adds_label(&self, name: &str) -> bool {
        let is_it = |label: &Label| label.name.to_lowercase() == name.to_lowercase();
        // The body is empty where the label was removed.
        self.kind == EventKind::Label && self.body == "1" && self.label.as_ref().is_some_and(is_it)
    }

    /// The pull request that says here that it closes the issue.
    pub fn closer(&self) -> Option<&Issue> {
        let closes =
            self.kind == EventKind::PullRef && self.ref_action.as_deref() == Some("closes");
        self.ref_issue.as_ref().filter(|issue| closes && issue.is_pull())
    }
}

#[derive(Deserialize)]
pub struct Repo {
    pub id: i64,
    pub owner: User,
}

/// The head or the base of a pull request.
#[derive(Deserialize)]
pub struct Side {
    /// `ref` stops being its name once the branch is deleted.
    #[serde(rename = "label")]
    pub branch: String,
    pub sha: String,
    /// `None` for a fork that has been deleted.
    repo: Option<Repo>,
}

#[derive(Deserialize)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub body: String,
    #[serde(flatten)]
    pub by: Byline,
    #[serde(deserialize_with = "empty_if_null")]
    pub labels: Vec<Label>,
    state: State,
    merged: bool,
    pub draft: bool,
    pub mergeable: bool,
    pub merge_base: String,
    pub html_url: String,
    pub head: Side,
    pub base: Side,
}

impl Pull {
    pub fn state(&self) -> PullState {
        match self.state {
            State::Open => PullState::Open,
            State::Closed if self.merged => PullState::Merged,
            State::Closed => PullState::Closed,
        }
    }

    /// Whether its branch is in this owner's fork, or with none, in the repository itself. A
    /// stranger's fork can have a branch of the same name.
    pub fn comes_from(&self, fork_owner: Option<&str>) -> bool {
        let (Some(head), Some(base)) = (&self.head.repo, &self.base.repo) else { return false };
        match fork_owner {
            Some(owner) => head.owner.login.eq_ignore_ascii_case(owner),
            None => head.id == base.id,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewState {
    Approved,
    RequestChanges,
    Comment,
    /// A draft, or a request that someone review it.
    #[serde(other)]
    Unwritten,
}

#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    #[serde(flatten)]
    pub by: Byline,
    pub state: ReviewState,
    pub body: String,
    pub dismissed: bool,
    /// It counts towards the approvals that the base requires.
    pub official: bool,
    pub comments_count: u64,
    pub submitted_at: Time,
}

impl Review {
    pub fn as_verdict(&self) -> follow::Review {
        let approves = match self.state {
            _ if self.dismissed => None,
            ReviewState::Approved => Some(true),
            ReviewState::RequestChanges => Some(false),
            ReviewState::Comment | ReviewState::Unwritten => None,
        };
        follow::Review {
            id: self.id.to_string(),
            author: self.by.login().unwrap_or_default(),
            is_bot: self.by.is_bot(),
            approves,
            is_dismissed: self.dismissed,
            // The API gives a review's words as they were submitted.
            is_edited_by_another: false,
            body: self.body.clone(),
        }
    }
}

/// A comment on an issue, or on a line.
#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(flatten)]
    pub by: Byline,
    pub body: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub path: Option<String>,
    /// The line in the new file, or 0.
    #[serde(default)]
    pub position: u64,
    /// The line in the old file, or 0.
    #[serde(default)]
    pub original_position: u64,
}

#[derive(Deserialize)]
pub struct Commit {
    pub id: String,
}

#[derive(Deserialize)]
pub struct Branch {
    pub commit: Commit,
    pub required_approvals: usize,
    pub enable_status_check: bool,
    #[serde(deserialize_with = "empty_if_null")]
    pub status_check_contexts: Vec<String>,
    pub user_can_merge: bool,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_living_account_of_this_site_has_its_bare_login() {
        let login = |id: i64, original_author: &str| {
            let by = json!({"user": {"id": id, "login": "me"}, "original_author": original_author});
            Byline::deserialize(by).unwrap().login()
        };
        assert_eq!(login(1, "").unwrap(), "me");
        assert_eq!(login(1, "me").unwrap(), "me of another site");
        assert_eq!(login(ACTIONS_ACCOUNT, "").unwrap(), "me[bot]");
        assert_eq!(login(DELETED_ACCOUNT, ""), None);
    }
}
