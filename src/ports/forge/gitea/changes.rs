//! What stands in for an ETag: the time of the last change among a list's issues, and a digest of
//! those that changed then. One request shows that it still holds, however long the list is.
//!
//! It is taken before the list is read, so a change in between is read twice and never missed. Closed
//! and unlabelled issues are in it too, since that is how one leaves the list. The times are all the
//! server's, so our own clock does not matter.

use anyhow::Result;
use serde_json::{Value, json};

use super::Gitea;
use crate::model::text;
use crate::model::time::Time;
use crate::ports::http::form;

/// A page need not hold the newest change, so catching up can take several. A tag that has not
/// caught up differs from the next, which only has the list read again.
const MOST_STEPS: usize = 10;

/// Times are in whole seconds, so a second change within one shows only in the other fields.
const WATCHED: [&str; 7] = ["id", "updated_at", "state", "title", "body", "labels", "comments"];

impl Gitea<'_> {
    /// Today's tag of the issues at `path`, whose query has begun. It equals `last` if none of them
    /// has changed.
    pub(super) fn tag_of(&self, path: &str, last: Option<&str>) -> Result<String> {
        let mut since = last.and_then(time_in).unwrap_or_default();
        let mut tag = String::new();
        for _ in 0..MOST_STEPS {
            let query = form(&[("state", "all"), ("since", &since.to_string())]);
            let page = self.page::<Vec<Value>>(&format!("{path}&{query}"), 1)?;
            tag = format!(
                "{since} {}",
                text::digest(json!([page.total, digest_of(&page.content)]).to_string())
            );
            let times = page.content.iter().filter_map(|issue| issue["updated_at"].as_str());
            match times.filter_map(Time::parse).max() {
                Some(newest) if newest > since => since = newest,
                _ => break,
            }
        }
        Ok(tag)
    }
}

fn time_in(tag: &str) -> Option<Time> {
    Time::parse(tag.split_once(' ')?.0)
}

/// It differs once any of these issues has changed, and their order does not matter.
pub fn digest_of(issues: &[Value]) -> String {
    let watched = |issue: &Value| json!(WATCHED.map(|field| &issue[field])).to_string();
    let mut each: Vec<String> = issues.iter().map(watched).collect();
    each.sort();
    text::digest(each.concat())
}
