//! A real Gitea. All tests share the server, and each has a user whose repositories are private.

mod people;
mod relay;
mod runner;
mod server;

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;

use super::forge::{Repository, Site};
use super::http::Server;
use super::text;
use people::Repo;
use server::{PASSWORD, SERVER};

pub struct Gitea {
    user: String,
    token: String,
    relay: Server,
}

impl Gitea {
    pub fn sign_up() -> Gitea {
        static USERS: AtomicU32 = AtomicU32::new(1);
        let user = format!("acme{}", USERS.fetch_add(1, Ordering::Relaxed));
        SERVER.add_user(&user);
        let scopes = ["write:issue", "write:repository", "read:user"];
        let wanted = json!({ "name": "robot-army", "scopes": scopes });
        let granted = SERVER.api(&user, "POST", &format!("/users/{user}/tokens"), wanted);
        Gitea { user, token: text(&granted["sha1"]).into(), relay: relay::start() }
    }
}

/// A repository that nothing has been pushed to. Gitea expects its default branch to be main.
pub fn create_empty(owner: &str, name: &str) {
    let wanted = json!({ "name": name, "private": true, "default_branch": "main" });
    SERVER.api(owner, "POST", "/user/repos", wanted);
}

impl Site for Gitea {
    fn kind(&self) -> &'static str {
        "gitea"
    }

    fn server(&self) -> &Server {
        &self.relay
    }

    fn user(&self) -> &str {
        &self.user
    }

    fn token(&self) -> &str {
        &self.token
    }

    fn git_password(&self) -> Option<&str> {
        Some(PASSWORD)
    }

    fn create(&self, name: &str) -> Box<dyn Repository> {
        Box::new(Repo::create(&self.user, name))
    }
}
