//! Repositories: their keys, their remotes, and what was approved about each.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::time::Time;

pub const LOCAL: &str = "local:";

/// Which of the config's forges a repository is on. The log's actions on a forge begin with it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ForgeName(String);

impl ForgeName {
    /// The forge that a bare `owner/name` is on.
    pub fn usual() -> ForgeName {
        ForgeName("github".into())
    }

    /// `None` for a repository that is only a clone on this machine.
    pub fn of(repo_key: &str) -> Option<ForgeName> {
        if repo_key.starts_with(LOCAL) { None } else { Some(ForgeName::usual()) }
    }
}

impl fmt::Display for ForgeName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The committed agent settings of a commit: each path with its git object id.
pub type Fingerprint = BTreeMap<String, String>;

/// The user's own remote, such as a fork. It gets items' branches and claims.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PushRemote {
    pub name: String,
    /// Where its URLs led at onboarding, without credentials.
    pub origins: BTreeSet<String>,
    /// Who owns it on the forge, if it is a fork.
    pub fork_owner: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Repo {
    pub key: String,
    pub path: PathBuf,
    /// The remote that the base comes from.
    pub remote: Option<String>,
    /// `None` where `remote` is pushed to as well.
    pub push_remote: Option<PushRemote>,
    /// Where the remote led at onboarding, without credentials.
    pub origin: Option<String>,
    pub remote_head: Option<String>,
    /// The branch that the clone had checked out at onboarding.
    pub own_branch: Option<String>,
    pub fingerprint: Fingerprint,
    pub held: bool,
    pub onboarded_at: Time,
}

impl Repo {
    pub fn forge(&self) -> Option<ForgeName> {
        ForgeName::of(&self.key)
    }

    pub fn has_forge(&self) -> bool {
        self.forge().is_some()
    }

    /// The remote that items' branches go to.
    pub fn remote_to_push_to(&self) -> Option<&str> {
        self.push_remote.as_ref().map(|own| own.name.as_str()).or(self.remote.as_deref())
    }

    /// Who owns the fork that its pull requests come from, if they come from one.
    pub fn fork_owner(&self) -> Option<&str> {
        self.push_remote.as_ref()?.fork_owner.as_deref()
    }

    /// The agent settings that are not as they were approved.
    pub fn changed_settings(&self, now: &Fingerprint) -> Vec<String> {
        let paths: BTreeSet<&String> = self.fingerprint.keys().chain(now.keys()).collect();
        paths
            .into_iter()
            .filter(|path| self.fingerprint.get(*path) != now.get(*path))
            .cloned()
            .collect()
    }

    /// The base branch, and what decided it.
    pub fn base<'a>(
        &'a self,
        configured: Option<&'a str>,
        workers: Option<&'a str>,
    ) -> (&'a str, &'static str) {
        let choices = [
            (configured, "repo_config"),
            (self.remote_head.as_deref(), "detected"),
            (workers, "worker_config"),
            (self.own_branch.as_deref(), "default"),
        ];
        choices
            .into_iter()
            .find_map(|(branch, why)| Some((branch?, why)))
            .unwrap_or(("main", "default"))
    }
}

/// Whether the text is `owner/name` or `local:name`.
pub fn is_key(text: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && part != "." && part != "..";
    let is_hosted_part = |part: &str| {
        is_part(part) && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match (text.strip_prefix(LOCAL), text.split_once('/')) {
        (Some(name), _) => is_part(name) && !name.contains(|c: char| c == '/' || c.is_control()),
        (None, Some((owner, name))) => {
            is_hosted_part(owner) && is_hosted_part(name) && !owner.starts_with(['.', '-'])
        }
        (None, None) => false,
    }
}

/// A key's two parts; a local repository's owner is `local`.
pub fn owner_and_name(key: &str) -> (&str, &str) {
    key.split_once(['/', ':']).unwrap_or(("", key))
}

/// Where a remote URL leads. It has no room for a credential.
#[derive(Debug, PartialEq)]
pub struct Origin {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl Origin {
    /// Reads `scheme://[user@]host[:port]/owner/name[.git]` and `[user@]host:owner/name[.git]`.
    pub fn parse(url: &str) -> Option<Origin> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':').filter(|(authority, _)| !authority.contains('/'))?,
        };
        // For git, the host in `https://elsewhere#@github.com/` ends at the `#`.
        let is_host = |host: &&str| {
            let is_allowed = |c: char| c.is_alphanumeric() || "-_.".contains(c);
            !host.is_empty() && host.chars().all(is_allowed) && !authority.contains(['#', '?'])
        };
        let host = authority.rsplit('@').next()?.split(':').next().filter(is_host)?;
        let path = path.trim_matches('/');
        let key = path.strip_suffix(".git").unwrap_or(path);
        let (owner, name) = key.split_once('/').filter(|_| is_key(key))?;
        Some(Origin { host: host.into(), owner: owner.into(), name: name.into() })
    }

    /// What is stored and compared: the three parts in lower case, else only a digest of the URL.
    pub fn normalised(url: &str) -> String {
        Origin::parse(url)
            .map_or_else(|| super::text::digest(url), |origin| origin.to_string().to_lowercase())
    }

    pub fn all_normalised(urls: &[String]) -> BTreeSet<String> {
        urls.iter().map(|url| Origin::normalised(url)).collect()
    }

    pub fn key(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.key())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_is_one_origin() {
        for url in [
            "https://github.com/Acme/shop",
            "https://user:p@ss@github.com/acme/shop.git/",
            "git@github.com:acme/Shop.git",
            "ssh://git@GitHub.com:22/acme/shop.git",
        ] {
            assert_eq!(Origin::normalised(url), "github.com/acme/shop", "{url}");
        }
        for url in
            ["/srv/acme/shop.git", "file:///acme/shop", "https://github.com/acme", "../a:b/c", ""]
        {
            assert_eq!(Origin::parse(url), None, "{url}");
        }
    }

    #[test]
    fn a_key_cannot_leave_its_folder() {
        assert!(["acme/next.js", "acme/.github", "local:my notes"].into_iter().all(is_key));
        assert!(
            !["a b", "acme", "../x", "a/..", "a/b/c", "local:..", "local:a/b", "-a/b"]
                .into_iter()
                .any(is_key)
        );
    }
}
