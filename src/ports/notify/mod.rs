//! Sends notifications to the user. A service's reply is never recorded, since it could quote a
//! credential.

mod ntfy;
mod pushover;
mod webhook;

use std::time::Duration;

use anyhow::Result;

use super::http::{Call, Client, Rejection, Reply};
use super::{Ports, credential};
use crate::config::Config;
use crate::config::values::Place;
use crate::model::message::{Channel, Notice};

const TIMEOUT: Duration = Duration::from_secs(10);

/// One notice, as its service wants it.
struct Post<'a> {
    service: &'static str,
    url: &'a str,
    content_type: &'static str,
    authorization: Option<String>,
    body: String,
    /// Which statuses mean that it must not be sent again.
    is_final: fn(u16) -> bool,
}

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
        if self.config.ntfy.is_some() {
            channels.push(Channel::Ntfy);
        }
        channels
    }

    /// Fails if a channel's secrets cannot be read. Nothing is sent.
    pub fn check_secrets(&self, channel: Channel) -> Result<()> {
        let Config { pushover, ntfy, .. } = &*self.config;
        let files: Vec<&Place> = match channel {
            Channel::Webhook => Vec::new(),
            Channel::Pushover => {
                pushover.iter().flat_map(|its| [&its.token_file, &its.user_key_file]).collect()
            }
            Channel::Ntfy => ntfy.iter().flat_map(|its| &its.token_file).collect(),
        };
        for file in files {
            credential::from_file(file, &self.log)?;
        }
        Ok(())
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
            Channel::Ntfy => {
                if let Some(settings) = &self.config.ntfy {
                    ntfy::send(self, settings, notice)?;
                }
            }
        }
        Ok(())
    }

    fn post(&self, post: Post) -> Result<Reply> {
        let Post { service, url, content_type, authorization, body, is_final } = post;
        let mut client = Client::new(service, TIMEOUT);
        client.rate_limit_file = Some(self.config.state.rate_limit(service));
        let mut headers = vec![("Content-Type", content_type)];
        if let Some(authorization) = &authorization {
            headers.push(("Authorization", authorization));
        }
        let call = Call { method: "POST", url, headers, body, is_read: false };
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
