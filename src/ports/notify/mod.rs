//! Sends notifications to the user. A service's reply is never recorded, since it could quote a
//! credential.

mod pushover;
mod webhook;

use std::time::Duration;

use anyhow::Result;

use super::Ports;
use super::http::{Call, Client, Rejection, Reply};
use crate::model::message::{Channel, Notice};

const TIMEOUT: Duration = Duration::from_secs(10);

impl Ports {
    /// The channels that the config sets up.
    pub fn channels(&self) -> Vec<Channel> {
        let mut channels = Vec::new();
        if self.config.health.webhook_url.is_some() {
            channels.push(Channel::Webhook);
        }
        if self.config.pushover.is_some() {
            channels.push(Channel::Pushover);
        }
        channels
    }

    /// Sends a notice. One for a channel that has left the config is dropped, with success.
    pub fn notify(&self, channel: Channel, notice: &Notice) -> Result<()> {
        match channel {
            Channel::Webhook => {
                if let Some(url) = &self.config.health.webhook_url {
                    webhook::send(self, url, notice)?;
                }
            }
            Channel::Pushover => {
                if let Some(settings) = &self.config.pushover {
                    pushover::send(self, settings, notice)?;
                }
            }
        }
        Ok(())
    }

    /// Posts a body. `is_final` says which statuses mean that it must not be sent again.
    fn post(
        &self,
        service: &'static str,
        url: &str,
        content_type: &str,
        body: String,
        is_final: fn(u16) -> bool,
    ) -> Result<Reply> {
        let mut client = Client::new(service, TIMEOUT);
        client.rate_limit_file = Some(self.config.state.rate_limit(service));
        let call = Call {
            method: "POST",
            url,
            headers: vec![("Content-Type", content_type)],
            body,
            is_read: false,
        };
        let status = match client.send(&call, &self.log) {
            Ok(reply) if (200..300).contains(&reply.status) => return Ok(reply),
            Ok(reply) => reply.status,
            Err(error) => error.downcast::<Rejection>()?.status,
        };
        Err(Rejection {
            status,
            message: format!("check the {service} settings"),
            is_final: is_final(status),
        }
        .into())
    }
}
