//! Pushover, which blocks an address that repeats a refused message.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::config::schema::Pushover;
use crate::model::message::Notice;
use crate::model::text::head;
use crate::ports::http::form;
use crate::ports::{Ports, credential};

pub fn send(ports: &Ports, settings: &Pushover, notice: &Notice) -> Result<()> {
    let token = credential::from_file(&settings.token_file, &ports.log)?;
    let user = credential::from_file(&settings.user_key_file, &ports.log)?;
    let headline = notice.headline();
    let mut fields = vec![
        ("token", token.as_str()),
        ("user", &user),
        ("title", head(&headline, 250)),
        ("message", head(&notice.detail, 1024)),
    ];
    fields.extend(notice.url.as_deref().filter(|url| url.len() <= 512).map(|url| ("url", url)));
    let url = format!("{}/messages.json", *settings.api_base);
    let reply = ports.post(
        "pushover",
        &url,
        "application/x-www-form-urlencoded",
        form(&fields),
        |status| status < 500,
    )?;
    ensure!(reply.json::<Value>()?["status"] == 1, "Pushover did not take the message");
    Ok(())
}
