//! Where notifications arrive: a fake webhook, ntfy or Pushover.

use std::ops::Deref;

use super::files::write_secret;
use super::http::{Request, Response, Server};
use super::{Machine, Value, json, text};

pub const PUSHOVER_TOKEN: &str = "app-token-7d41c0e9b2";
pub const PUSHOVER_USER: &str = "user-key-3f8a65d1c7";
pub const NTFY_TOPIC: &str = "topic-5c19e4";
pub const NTFY_TOKEN: &str = "tk_0a7e52c9d41b68f3e07a9c25d4b16";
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

    /// An ntfy server whose topics need a token, with the limits and the answers of ntfy 2.21.
    pub fn ntfy(&self) -> Inbox {
        let server = Server::start(|request| {
            let refusal = |status, why| Some(Response::json(status, &json!({ "error": why })));
            if !request.matches("POST /") {
                return refusal(404, "page not found");
            }
            if request.body.len() > 8192 {
                return refusal(413, "JSON body too large");
            }
            match request.header("authorization") {
                None => return refusal(403, "forbidden"),
                Some(given) if given == format!("Bearer {NTFY_TOKEN}") => {}
                Some(_) => return refusal(401, "unauthorized"),
            }
            if request.param("message")?.len() >= 4096 {
                return refusal(400, "invalid request: attachments not allowed");
            }
            let published = json!({"event": "message", "topic": request.param("topic")?});
            Some(Response::json(200, &published))
        });
        write_secret(&self.home.join("ntfy-token"), NTFY_TOKEN);
        let url = format!("{}/{NTFY_TOPIC}", server.url());
        self.set(&format!("ntfy = {{ url = '{url}', token_file = '~/ntfy-token' }}"));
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

    /// What the webhook, or ntfy, has accepted.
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
