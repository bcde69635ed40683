//! Repositories: their keys, their remotes, and what was approved about each.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::time::Time;

pub const LOCAL: &str = "local:";
const USUAL_FORGE: &str = "github";
/// Keys, troubles and the log have other uses for these.
pub const RESERVED_FORGE_NAMES: [&str; 3] = [USUAL_FORGE, "local", "trello"];

/// Which of the config's forges a repository is on. The log's actions on a forge begin with it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ForgeName(String);

impl ForgeName {
    /// The forge that a bare `owner/name` is on.
    pub fn usual() -> ForgeName {
        ForgeName(USUAL_FORGE.into())
    }

    /// `None` unless a forge other than the usual one may be called this.
    pub fn new(name: &str) -> Option<ForgeName> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
        let is_word =
            name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(is_allowed);
        (is_word && !RESERVED_FORGE_NAMES.contains(&name)).then(|| ForgeName(name.into()))
    }

    /// `None` for a repository that is only a clone on this machine.
    pub fn of(repo_key: &str) -> Option<ForgeName> {
        if repo_key.starts_with(LOCAL) {
            return None;
        }
        Some(match repo_key.split_once(':') {
            Some((name, _)) => ForgeName(name.to_lowercase()),
            None => ForgeName::usual(),
        })
    }

    pub fn is_usual(&self) -> bool {
        self.0 == USUAL_FORGE
    }

    /// The key of the repository that this forge calls `owner/name`.
    pub fn key(&self, full_name: &str) -> String {
        if self.is_usual() { full_name.into() } else { format!("{self}:{full_name}") }
    }
}

/// Where each forge's pages are: a URL with no slash at its end.
#[derive(Default)]
pub struct Sites(pub Vec<(ForgeName, String)>);

impl Sites {
    /// The forge that has this page, and the rest of the URL, which begins with the owner.
    pub fn locate<'a>(&self, url: &'a str) -> Option<(&ForgeName, &'a str)> {
        let on_site = self.0.iter().filter_map(|(forge, site)| {
            let (start, rest) = url.split_at_checked(site.len())?;
            let rest = rest.strip_prefix('/').filter(|_| start.eq_ignore_ascii_case(site))?;
            Some((forge, rest))
        });
        // One site may be in a folder of another.
        on_site.min_by_key(|(_, rest)| rest.len())
    }

    pub fn forge_called(&self, name: &str) -> Option<&ForgeName> {
        self.0.iter().map(|(forge, _)| forge).find(|forge| forge.0 == name)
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

/// Whether the text is `owner/name`, `forge:owner/name` or `local:name`.
pub fn is_key(text: &str) -> bool {
    if let Some(name) = text.strip_prefix(LOCAL) {
        return is_folder_name(name) && !name.contains(|c: char| c == '/' || c.is_control());
    }
    match text.split_once(':') {
        Some((forge, rest)) => {
            ForgeName::new(&forge.to_lowercase()).is_some() && is_full_name(rest)
        }
        None => is_full_name(text),
    }
}

/// Whether the text is `owner/name`.
pub fn is_full_name(text: &str) -> bool {
    let is_part = |part: &str| {
        is_folder_name(part) && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    text.split_once('/').is_some_and(|(owner, name)| {
        is_part(owner) && is_part(name) && !owner.starts_with(['.', '-'])
    })
}

fn is_folder_name(part: &str) -> bool {
    !matches!(part, "" | "." | "..")
}

/// What a repository's own forge calls it: `owner/name`.
pub fn full_name(key: &str) -> &str {
    key.split_once(':').map_or(key, |(_, rest)| rest)
}

/// A key's last two parts; a local repository's owner is `local`.
pub fn owner_and_name(key: &str) -> (&str, &str) {
    let parts =
        if key.starts_with(LOCAL) { key.split_once(':') } else { full_name(key).split_once('/') };
    parts.unwrap_or(("", key))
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
        Origin::parse_under(url, "")
    }

    /// As `parse`, for a forge that is served from a folder of its host. Its web URLs have that
    /// folder before the owner, and its ssh URLs do not.
    pub fn parse_under(url: &str, folder: &str) -> Option<Origin> {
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
        let has_folder = !folder.is_empty() && url.starts_with("http");
        let path = if has_folder { path.strip_prefix(folder)?.strip_prefix('/')? } else { path };
        let key = path.strip_suffix(".git").unwrap_or(path);
        let (owner, name) = key.split_once('/').filter(|_| is_full_name(key))?;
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
    fn a_key_names_its_forge() {
        let home = ForgeName::new("home").unwrap();
        assert_eq!(ForgeName::of("Home:acme/shop").as_ref(), Some(&home));
        assert_eq!(ForgeName::of("acme/shop"), Some(ForgeName::usual()));
        assert_eq!(ForgeName::of("local:a:b"), None);
        assert_eq!(owner_and_name(&home.key("acme/shop")), ("acme", "shop"));
        assert_eq!(owner_and_name("local:a:b"), ("local", "a:b"));
        assert!(is_key("home:acme/shop"));
        for key in ["github:a/b", "Local:a/b", ":a/b", "-x:a/b", "a:b:c/d", "home:a", "home:../b"] {
            assert!(!is_key(key), "{key}");
        }
    }

    #[test]
    fn a_forge_in_a_folder_has_it_only_in_web_urls() {
        let key = |url| Origin::parse_under(url, "git").map(|origin| origin.key());
        assert_eq!(key("https://h.org/git/acme/shop.git").as_deref(), Some("acme/shop"));
        assert_eq!(key("me@h.org:acme/shop.git").as_deref(), Some("acme/shop"));
        assert_eq!(key("https://h.org/acme/shop.git"), None);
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
