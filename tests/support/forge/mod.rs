//! Any forge, as a machine is set up to use it. A test that keeps to this runs on each of them.

mod site;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::thread;

use super::gitea::Gitea;
use super::github::LABEL;
use super::http::Request;
use super::{GitHub, Machine, git, write};
pub use site::*;

pub struct Forge {
    /// None for `[github]`.
    name: Option<&'static str>,
    site: Box<dyn Site>,
}

impl Deref for Forge {
    type Target = dyn Site;

    fn deref(&self) -> &Self::Target {
        &*self.site
    }
}

impl Forge {
    pub fn github() -> Forge {
        Forge { name: None, site: Box::new(GitHub::start()) }
    }

    pub fn named_github() -> Forge {
        Forge { name: Some("work"), site: Box::new(GitHub::start()) }
    }

    pub fn gitea() -> Forge {
        Forge { name: Some("home"), site: Box::new(Gitea::sign_up()) }
    }

    /// As its troubles name it.
    pub fn name(&self) -> &str {
        self.name.unwrap_or("github")
    }

    /// Its section of the config.
    pub fn section(&self) -> String {
        self.name.map_or("github".into(), |name| format!("forges.{name}"))
    }

    pub fn token_variable(&self) -> String {
        format!("{}_TOKEN", self.name().to_uppercase())
    }

    /// The toolkit's name for one of the user's repositories.
    pub fn key(&self, repository: &str) -> String {
        let prefix = self.name.map_or(String::new(), |name| format!("{name}:"));
        format!("{prefix}{}/{repository}", self.user())
    }

    /// A machine that knows no other forge.
    pub fn machine(&self) -> Machine {
        let m = Machine::offline();
        self.introduce(&m);
        m
    }

    /// Puts it in a machine's config, and logs that machine's git in.
    pub fn introduce(&self, m: &Machine) {
        let (url, user) = (self.server().url(), self.user());
        let variable = self.token_variable();
        let place = match self.name {
            Some(_) => format!("kind = '{}'\nurl = '{url}'\ntoken_env = '{variable}'", self.kind()),
            None => format!("api_base = '{url}/api/v3'"),
        };
        m.set(&format!("[{}]\nauthor = '{user}'\nmax_retries = 0\n{place}", self.section()));
        m.set_env(&variable, self.token());

        if let Some(password) = self.git_password() {
            let login = url.replace("//", &format!("//{user}:{password}@"));
            write(m.home.join(".git-credentials"), login + "\n");
            m.run_in(&m.home, "git config --global credential.helper store");
        }
    }

    /// A new repository, cloned to where the toolkit looks for it, and onboarded.
    pub fn project(&self, m: &Machine, name: &str) -> Hosted {
        let hosted = self.host(name);
        hosted.onboard(m);
        hosted
    }

    /// A new repository that no machine has yet.
    pub fn host(&self, name: &str) -> Hosted {
        Hosted {
            key: self.key(name),
            name: name.into(),
            owner: self.user().into(),
            url: format!("{}/{}/{name}.git", self.server().url(), self.user()),
            repository: self.create(name),
        }
    }

    /// What the API is asked while `action` runs.
    pub fn asked_during(&self, action: impl FnOnce()) -> Vec<Request> {
        self.server().requests_during("* /api/*", action)
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        let complaints = self.server().complaints();
        if thread::panicking() {
            eprintln!("The last requests to {}, which complains of {complaints:?}:", self.name());
            let requests = self.server().requests("*");
            for request in &requests[requests.len().saturating_sub(20)..] {
                eprintln!("{} {} {}", request.status, request.method, request.target);
            }
            return;
        }
        assert!(complaints.is_empty(), "{} complains: {complaints:#?}", self.name());
    }
}

/// One of the user's repositories.
pub struct Hosted {
    pub key: String,
    pub owner: String,
    name: String,
    url: String,
    repository: Box<dyn Repository>,
}

impl Deref for Hosted {
    type Target = dyn Repository;

    fn deref(&self) -> &Self::Target {
        &*self.repository
    }
}

impl Hosted {
    pub fn onboard(&self, m: &Machine) {
        self.clone_into(&self.clone_on(m));
        m.approve(&self.key);
    }

    /// Where the toolkit looks for the clone.
    pub fn clone_on(&self, m: &Machine) -> PathBuf {
        m.home.join("GIT").join(&self.name)
    }

    pub fn clone_into(&self, folder: &Path) {
        git(Path::new("/"), &["clone", "--template=", &self.remote(), folder.to_str().unwrap()]);
        git(folder, &["remote", "set-url", "origin", &self.url]);
    }

    /// The user opens an issue, and labels it.
    pub fn issue(&self, title: &str) -> u64 {
        self.issue_by(&self.owner, title, "Please do it.")
    }

    /// Someone opens an issue, and the user labels it.
    pub fn issue_by(&self, author: &str, title: &str, body: &str) -> u64 {
        let number = self.open_issue(author, title, body);
        self.label(number, LABEL);
        number
    }

    /// `REPO#REF`.
    pub fn item(&self, number: u64) -> String {
        format!("{}#{number}", self.key)
    }
}
