//! Comments on issues.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::GitHub;

/// Anything with a body in which we may have hidden a marker.
#[derive(Deserialize)]
pub(super) struct Posted {
    body: Option<String>,
    pub html_url: String,
    #[serde(default)]
    pub number: u32,
}

impl Posted {
    pub fn carries(&self, marker: &str) -> bool {
        self.body.as_ref().is_some_and(|body| body.contains(&marked("", marker).trim().to_owned()))
    }
}

pub(super) fn marked(body: &str, marker: &str) -> String {
    // Outside text must not be able to carry a marker of its own.
    format!("{}\n\n<!-- robot-army:{marker} -->", body.replace("<!-- robot-army:", "<!-- "))
}

impl GitHub<'_> {
    /// Posts a comment, unless an earlier try did. Gives its URL.
    pub fn comment(
        &self,
        repo_key: &str,
        number: u64,
        body: &str,
        marker: &str,
        was_tried: bool,
    ) -> Result<String> {
        let path = format!("/repos/{repo_key}/issues/{number}/comments");
        if was_tried
            && let Some(posted) = self
                .list_all::<Posted>(&format!("{path}?per_page=100"))?
                .into_iter()
                .find(|c| c.carries(marker))
        {
            return Ok(posted.html_url);
        }
        Ok(serde_json::from_value::<Posted>(self.write(
            "POST",
            &path,
            json!({"body": marked(body, marker)}),
        )?)?
        .html_url)
    }
}
