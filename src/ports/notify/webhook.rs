//! One JSON POST, which also carries what Slack and Discord look for.

use anyhow::Result;
use serde_json::json;

use crate::model::message::Notice;
use crate::model::text;
use crate::ports::{Ports, credential};

const LONGEST_FOR_DISCORD: usize = 2000;

pub fn send(ports: &Ports, url: &str, notice: &Notice) -> Result<()> {
    credential::known(url, &ports.log);
    let line = format!(
        "{}\n{}\n{}",
        notice.headline(),
        notice.detail,
        notice.url.as_deref().unwrap_or_default()
    );
    let mut body = json!(notice);
    body["text"] =
        json!(line.trim().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
    body["content"] = json!(text::head(line.trim(), LONGEST_FOR_DISCORD));
    body["allowed_mentions"] = json!({"parse": []});
    // Without this, Discord reports success for a message that it then loses.
    let wait = match url.contains("/api/webhooks/") && !url.contains("wait=") {
        true if url.contains('?') => "&wait=true",
        true => "?wait=true",
        false => "",
    };
    ports
        .post("webhook", &format!("{url}{wait}"), "application/json", body.to_string(), |status| {
            matches!(status, 413 | 422)
        })
        .map(drop)
}
