//! Sends a notice to Pushover. It blocks an address that repeats a refused message, so every
//! refusal is final.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Post;
use crate::config::schema::Pushover;
use crate::model::message::Notice;
use crate::model::text::head;
use crate::ports::http::form;
use crate::ports::{Ports, credential};

const LONGEST_TITLE: usize = 250;
const LONGEST_MESSAGE: usize = 1024;
const LONGEST_URL: usize = 512;

pub fn send(ports: &Ports, settings: &Pushover, notice: &Notice) -> Result<()> {
    let token = credential::from_file(&settings.token_file, &ports.log)?;
    let user = credential::from_file(&settings.user_key_file, &ports.log)?;
    let headline = notice.headline();
    let mut fields = vec![
        ("token", token.as_str()),
        ("user", &user),
        ("title", head(&headline, LONGEST_TITLE)),
        ("message", head(&notice.detail, LONGEST_MESSAGE)),
    ];
    if let Some(url) = &notice.url
        && url.len() <= LONGEST_URL
    {
        fields.push(("url", url));
    }
    let reply = ports.post(Post {
        service: "pushover",
        url: &format!("{}/messages.json", *settings.api_base),
        content_type: "application/x-www-form-urlencoded",
        authorization: None,
        body: form(&fields),
        is_final: |status| status < 500,
    })?;
    ensure!(reply.json::<Value>()?["status"] == 1, "Pushover did not take the message");
    Ok(())
}
