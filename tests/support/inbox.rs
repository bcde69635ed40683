//! Where notifications arrive: a fake webhook, or a fake Pushover.

use std::ops::Deref;

use super::files::write_secret;
use super::http::{Request, Response, Server};
use super::{Machine, Value, json, text};

pub const PUSHOVER_TOKEN: &str = "app-token-7d41c0e9b2";
pub const PUSHOVER_USER: &str = "user-key-3f8a65d1c7";
/// The part of a webhook's address that is its password.
pub const WEBHOOK_SECRET: &str = "hook-secret-92be07";

pub struct Inbox(Server);

impl Machine {
    pub fn webhook(&self) -> Inbox {
        let server = Server::start(|request| {
            let is_json = request.header("content-type")?.starts_with("application/json");
            Some(if is_json { Response::new(200, "ok") } else { Response::new(415, "") })
        });
        self.set(&format!("health.webhook_url = '{}/hooks/{WEBHOOK_SECRET}'", server.url()));
        Inbox(server)
    }

    pub fn pushover(&self) -> Inbox {
        let server = Server::start(|request| {
            let fits =
                |name, most| request.param(name).is_none_or(|text| text.chars().count() <= most);
            let is_valid = request.matches("POST /1/messages.json")
                && request.param("token")? == PUSHOVER_TOKEN
                && request.param("user")? == PUSHOVER_USER
                && !request.param("message")?.is_empty()
                && (fits("message", 1024) && fits("title", 250) && fits("url", 512));
            Some(Response::json(
                if is_valid { 200 } else { 400 },
                &json!({ "status": u8::from(is_valid) }),
            ))
        });
        write_secret(&self.home.join("pushover-token"), PUSHOVER_TOKEN);
        write_secret(&self.home.join("pushover-user"), PUSHOVER_USER);
        self.set(&format!(
            "[pushover]
             token_file = '~/pushover-token'
             user_key_file = '~/pushover-user'
             api_base = '{}/1'",
            server.url()
        ));
        Inbox(server)
    }
}

impl Inbox {
    pub fn accepted(&self) -> Vec<Request> {
        self.requests("*").into_iter().filter(|request| request.status == 200).collect()
    }

    /// What the webhook has accepted.
    pub fn messages(&self) -> Vec<Value> {
        self.accepted().iter().map(Request::json).collect()
    }

    pub fn kinds(&self) -> Vec<String> {
        self.messages().iter().map(|message| text(&message["kind"]).to_owned()).collect()
    }
}

impl Deref for Inbox {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}
