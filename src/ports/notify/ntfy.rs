//! Sends a notice to an ntfy topic. It goes as JSON to the server's root, which keeps outside text
//! out of the headers.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Post;
use crate::config::schema::Ntfy;
use crate::model::message::Notice;
use crate::model::text::head;
use crate::ports::{Ports, credential};

/// A message of 4,096 bytes or more is taken for an attachment, and a character has up to four.
const LONGEST_MESSAGE: usize = 1023;
// With these two the whole body stays under the 8 KiB that the server reads.
const LONGEST_TITLE: usize = 250;
const LONGEST_URL: usize = 512;

pub fn send(ports: &Ports, settings: &Ntfy, notice: &Notice) -> Result<()> {
    // Whoever knows a topic can read it.
    credential::known(&settings.url, &ports.log);
    let authorization = match &settings.token_file {
        Some(file) => Some(format!("Bearer {}", credential::from_file(file, &ports.log)?)),
        None => None,
    };
    let (server, topic) = settings.url.server_and_topic();
    let reply = ports.post(Post {
        service: "ntfy",
        url: server,
        content_type: "application/json",
        authorization,
        body: body(topic, notice).to_string(),
        is_final: |status| matches!(status, 400 | 413),
    })?;
    let is_published = reply.json::<Value>().is_ok_and(|answer| answer["event"] == "message");
    ensure!(is_published, "what answered is no ntfy server; check [ntfy] url");
    Ok(())
}

fn body(topic: &str, notice: &Notice) -> Value {
    // ntfy shows an empty message as "triggered".
    let message = if notice.detail.trim().is_empty() { &notice.title } else { &notice.detail };
    json!({
        "topic": topic,
        "title": head(&notice.headline(), LONGEST_TITLE),
        "message": head(message, LONGEST_MESSAGE),
        "click": notice.url.as_ref().filter(|url| url.len() <= LONGEST_URL),
    })
}
