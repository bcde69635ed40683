//! A commit's statuses, which Actions report as too. A word that we do not know is undecided, and
//! never a pass.

use anyhow::Result;
use serde::Deserialize;

use super::Gitea;
use super::wire::empty_if_null;
use crate::model::follow::{Check, CheckState};
use crate::ports::Rejection;
use crate::ports::forge::api::repo_path;
use crate::ports::http::form;

/// The description of a job that was cancelled, whose status is `failure`.
const CANCELLED: &str = "Has been cancelled";

#[derive(Deserialize)]
struct Statuses {
    #[serde(deserialize_with = "empty_if_null")]
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    status: String,
    description: String,
    target_url: String,
}

/// A page of runs, or of one run's jobs.
#[derive(Deserialize)]
struct Actions {
    #[serde(alias = "workflow_runs", alias = "jobs", deserialize_with = "empty_if_null")]
    entries: Vec<Action>,
}

#[derive(Deserialize)]
struct Action {
    id: u64,
    html_url: String,
}

impl Status {
    fn state(&self) -> CheckState {
        match self.status.as_str() {
            "success" => CheckState::Passed,
            "skipped" => CheckState::Skipped,
            "failure" if self.description == CANCELLED => CheckState::Stalled,
            "failure" | "error" => CheckState::Failed,
            "warning" => CheckState::Stalled,
            _ => CheckState::Undecided,
        }
    }

    /// The page of its run, if it is a job of Actions.
    fn run_page(&self) -> Option<&str> {
        let (run, _) = self.target_url.rsplit_once("/jobs/")?;
        run.contains("/actions/runs/").then_some(run)
    }
}

impl Gitea<'_> {
    /// The newest status of each context.
    pub(super) fn checks(&self, repo_key: &str, commit: &str) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for status in
            self.list_within(&status_path(repo_key, commit), |page: Statuses| page.statuses)?
        {
            let state = status.state();
            let job = match state {
                CheckState::Failed => self.job_of(repo_key, commit, &status)?,
                _ => None,
            };
            let Status { context: name, status: conclusion, description: summary, .. } = status;
            checks.push(Check { name, state, conclusion, job, summary });
        }
        Ok(checks)
    }

    pub(super) fn has_checks(&self, repo_key: &str, commit: &str) -> Result<bool> {
        let page = self.page::<Statuses>(&status_path(repo_key, commit), 1)?;
        Ok(!page.content.statuses.is_empty())
    }

    /// A status links to its job's page, and the numbers in that link are not the ids of the API.
    fn job_of(&self, repo_key: &str, commit: &str, status: &Status) -> Result<Option<u64>> {
        let Some(run_page) = status.run_page() else { return Ok(None) };
        let runs = format!("{}/actions/runs", repo_path(repo_key));
        let of_commit = format!("{runs}?{}", form(&[("head_sha", commit)]));
        let Some(run) = self.action_at(&of_commit, run_page)? else { return Ok(None) };
        self.action_at(&format!("{runs}/{run}/jobs"), &status.target_url)
    }

    /// The id of the run or the job that has this page. `None` too if the server has no such list, or
    /// keeps it from the token.
    fn action_at(&self, path: &str, page: &str) -> Result<Option<u64>> {
        let actions = match self.list_within(path, |page: Actions| page.entries) {
            Err(error) if matches!(Rejection::status_of(&error), Some(403 | 404)) => Vec::new(),
            listed => listed?,
        };
        Ok(actions.iter().find(|action| action.html_url.ends_with(page)).map(|action| action.id))
    }
}

fn status_path(repo_key: &str, commit: &str) -> String {
    format!("{}/commits/{commit}/status", repo_path(repo_key))
}
