//! Sends a notice as one JSON POST, which also carries the fields that Slack and Discord look for.
//! The notice's text can mention no one on either.

use anyhow::Result;
use serde_json::{Value, json};

use super::Post;
use crate::model::message::Notice;
use crate::model::text;
use crate::ports::{Ports, credential};

const LONGEST_FOR_DISCORD: usize = 2000;

pub fn send(ports: &Ports, url: &str, notice: &Notice) -> Result<()> {
    credential::known(url, &ports.log);
    ports.post(Post {
        service: "webhook",
        url: &with_discord_wait(url),
        content_type: "application/json",
        authorization: None,
        body: body(notice).to_string(),
        is_final: |status| matches!(status, 413 | 422),
    })?;
    Ok(())
}

fn body(notice: &Notice) -> Value {
    let url = notice.url.as_deref().unwrap_or_default();
    let lines = format!("{}\n{}\n{url}", notice.headline(), notice.detail);
    let message = lines.trim();
    let for_slack = message.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let for_discord = text::head(message, LONGEST_FOR_DISCORD);
    let mut body = json!(notice);
    body["text"] = json!(for_slack);
    body["content"] = json!(for_discord);
    body["allowed_mentions"] = json!({"parse": []});
    body
}

/// Without `wait=true`, Discord reports success for a message that it then loses.
fn with_discord_wait(url: &str) -> String {
    // Its path may name a version of the API, as in /api/v10/webhooks/.
    let is_discord = url.split_once("/api/").is_some_and(|(_, path)| {
        let is_of_version = |c: char| c == 'v' || c == '/' || c.is_ascii_digit();
        path.trim_start_matches(is_of_version).starts_with("webhooks/")
    });
    if !is_discord || url.contains("wait=") {
        return url.into();
    }
    let separator = if url.contains('?') { '&' } else { '?' };
    format!("{url}{separator}wait=true")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_discord_is_asked_to_wait() {
        for (path, added) in [
            ("/api/webhooks/1/a", "?wait=true"),
            ("/api/webhooks/1/a?thread_id=2", "&wait=true"),
            ("/api/webhooks/1/a?wait=false", ""),
            ("/api/v10/webhooks/1/a", "?wait=true"),
            ("/services/a", ""),
        ] {
            let url = format!("https://example.test{path}");
            assert_eq!(with_discord_wait(&url), format!("{url}{added}"));
        }
    }
}
