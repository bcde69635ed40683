//! Opening pull requests, and closing issues.

use anyhow::Result;
use serde_json::{Value, json};

use super::GitHub;
use super::issues::LONGEST_TITLE;
use crate::model::item::{Pull, PullState};
use crate::model::repo::owner_and_name;
use crate::model::text;
use crate::ports::http::form;

impl GitHub<'_> {
    /// The branch's pull request, which is opened unless it has one. One that has ended counts only
    /// if it is at `head`, since then it is what an earlier try opened.
    pub fn open_pull(
        &self,
        repo_key: &str,
        (branch, head): (&str, &str),
        base: &str,
        title: &str,
        body: &str,
    ) -> Result<Pull> {
        let path = format!("/repos/{repo_key}/pulls");
        let qualified = format!("{}:{branch}", owner_and_name(repo_key).0);
        let known: Vec<Value> =
            self.list_all(&format!("{path}?{}", form(&[("head", &qualified), ("state", "all")])))?;
        let pull = match known
            .into_iter()
            .find(|pull| pull["state"] == "open" || pull["head"]["sha"] == head)
        {
            Some(pull) => pull,
            None => self.write(
                "POST",
                &path,
                json!({
                    "head": branch,
                    "base": base,
                    "title": text::head(title, LONGEST_TITLE),
                    "body": text::head(body, 60_000),
                }),
            )?,
        };
        let number = pull["number"].as_u64().unwrap_or_default();
        let url = pull["html_url"].as_str().unwrap_or_default().into();
        Ok(Pull { number, url, state: PullState::Open, head: head.into(), ours: true })
    }

    pub fn close_issue(&self, repo_key: &str, number: u64) -> Result<()> {
        self.write(
            "PATCH",
            &format!("/repos/{repo_key}/issues/{number}"),
            json!({"state": "closed", "state_reason": "completed"}),
        )
        .map(drop)
    }
}
