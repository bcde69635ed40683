//! Choosing a clone's remotes: the one that the base comes from, and the one that gets branches.
//!
//! A URL may match as written or as `insteadOf` rewrites it, and the written one is approved. No
//! URL is ever shown, since it may hold a credential.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::model::repo::{self, Origin, PushRemote, Repo, Sites};
use crate::ports::forge::Repository;
use crate::ports::git::Git;

struct Remote {
    name: String,
    url: String,
    rewritten_url: String,
}

impl Remote {
    /// The repositories on the forge that it may lead to, the rewritten URL's first.
    fn on_site_of(&self, hosted: &Repository) -> Vec<Origin> {
        let site = Site::of_repository(&hosted.url);
        let mut origins = Vec::new();
        for url in [&self.rewritten_url, &self.url] {
            if let Some(origin) = Origin::parse_under(url, &site.folder)
                && leads_to(url, &origin.host.to_lowercase(), site.host())
            {
                origins.push(origin);
            }
        }
        origins
    }

    /// Whether it leads to this very repository, which may have been renamed from `key`.
    fn is_of(&self, key: &str, hosted: &Repository) -> bool {
        let has_its_name = |origin: &Origin| {
            let names = [key, &hosted.key].map(repo::full_name);
            names.iter().any(|name| name.eq_ignore_ascii_case(&origin.key()))
        };
        self.on_site_of(hosted).iter().any(has_its_name)
    }
}

/// Where a forge's pages are.
struct Site {
    /// The host and any port, in lower case.
    authority: String,
    /// Empty unless it is served from a folder of its host.
    folder: String,
}

impl Site {
    fn at(url: &str) -> Site {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (authority, folder) = rest.split_once('/').unwrap_or((rest, ""));
        let authority = authority.rsplit('@').next().unwrap_or_default().to_lowercase();
        Site { authority, folder: folder.into() }
    }

    /// `url` is that of a repository's page, which ends with its owner and its name.
    fn of_repository(url: &str) -> Site {
        Site::at(url.rsplitn(3, '/').last().unwrap_or_default())
    }

    fn host(&self) -> &str {
        self.authority.split(':').next().unwrap_or_default()
    }

    /// The repository that a remote's URL names here. An ssh alias could be any forge's, so it names
    /// none.
    fn repository_at(&self, url: &str) -> Option<Origin> {
        let origin = Origin::parse_under(url, &self.folder)?;
        let is_here = if url.starts_with("http") {
            Site::at(url).authority == self.authority
        } else {
            origin.host.to_lowercase().trim_start_matches("ssh.") == self.host()
        };
        is_here.then_some(origin)
    }
}

fn remotes_of(git: &Git) -> Result<Vec<Remote>> {
    let mut remotes = Vec::new();
    for (name, url) in git.remotes()? {
        remotes.push(Remote { rewritten_url: git.rewritten_url(&name)?, name, url });
    }
    Ok(remotes)
}

/// The keys that a clone may have on these forges. They come from the first of its remotes that is on
/// any: `upstream`, since then `origin` is a fork, else `origin`, else the others together.
pub fn keys_on(git: &Git, sites: &Sites) -> Result<BTreeSet<String>> {
    let mut by_rank: [BTreeSet<String>; 3] = Default::default();
    for remote in remotes_of(git)? {
        let rank = ["upstream", "origin"].iter().position(|name| *name == remote.name).unwrap_or(2);
        for (forge, url) in &sites.0 {
            let site = Site::at(url);
            let origin =
                site.repository_at(&remote.url).or(site.repository_at(&remote.rewritten_url));
            by_rank[rank].extend(origin.map(|origin| forge.key(&origin.key())));
        }
    }
    Ok(by_rank.into_iter().find(|keys| !keys.is_empty()).unwrap_or_default())
}

/// Sets the repository's remotes. `hosted` is what its forge says of it, if it has one.
pub fn choose(git: &Git, repo: &mut Repo, hosted: Option<&Repository>) -> Result<()> {
    let remotes = remotes_of(git)?;
    let base = match hosted {
        Some(hosted) => Some(matching(repo, hosted, &remotes)?),
        None => usual(repo, &remotes.iter().collect::<Vec<_>>())?,
    };
    repo.remote = base.map(|remote| remote.name.clone());
    repo.origin = base.map(|remote| Origin::normalised(&remote.url));
    repo.push_remote = push_remote(git, repo, hosted, &remotes)?;
    Ok(())
}

/// `origin`, or else the only one.
fn usual<'a>(repo: &Repo, remotes: &[&'a Remote]) -> Result<Option<&'a Remote>> {
    if let Some(origin) = remotes.iter().find(|remote| remote.name == "origin") {
        return Ok(Some(origin));
    }
    if remotes.len() > 1 {
        refuse!(
            AmbiguousRemote,
            "{} has several remotes that could hold its base, and none of them is origin; rename \
             one with `git remote rename`",
            repo.path.display()
        );
    }
    Ok(remotes.first().copied())
}

/// The remote that leads to the repository itself.
fn matching<'a>(repo: &Repo, hosted: &Repository, remotes: &'a [Remote]) -> Result<&'a Remote> {
    let key = &repo.key;
    let path = repo.path.display();
    let found: Vec<&Remote> = remotes.iter().filter(|remote| remote.is_of(key, hosted)).collect();
    let named = |name: &str| found.iter().copied().find(|remote| remote.name == name);
    if let Some(remote) = named("origin").or(named("upstream")) {
        return Ok(remote);
    }
    if let Some(remote) = usual(repo, &found)? {
        return Ok(remote);
    }

    let origin = remotes.iter().find(|remote| remote.name == "origin");
    let Some(other) = origin.or(remotes.first()) else {
        refuse!(NoRemote, "{path} has no remote; add one with `git remote add origin`");
    };
    let Some(origin) = Origin::parse(&other.rewritten_url).or(Origin::parse(&other.url)) else {
        refuse!(
            UnparseableUrl,
            "the remote {} of {path} is no repository URL; mend it with `git remote set-url`",
            other.name
        );
    };
    refuse!(
        WrongRepository,
        "{path} is a clone of {origin}, not of {key}; set path under [repos.\"{key}\"], or if that \
         is your fork, add {key} with `git remote add upstream`"
    )
}

/// The remote that git would push a new branch to: `remote.pushDefault`, else `origin`. `None` if
/// that is the base's remote, or one from which no pull request could come.
fn push_remote(
    git: &Git,
    repo: &Repo,
    hosted: Option<&Repository>,
    remotes: &[Remote],
) -> Result<Option<PushRemote>> {
    let name = git.push_default()?.unwrap_or("origin".into());
    let Some(remote) = remotes.iter().find(|remote| remote.name == name) else { return Ok(None) };
    if repo.remote.as_ref() == Some(&name) {
        return Ok(None);
    }
    let mut fork_owner = None;
    if let Some(hosted) = hosted
        && !remote.is_of(&repo.key, hosted)
    {
        let Some(fork) = remote.on_site_of(hosted).into_iter().next() else { return Ok(None) };
        // `owner:branch` would name the repository itself.
        if fork.owner.eq_ignore_ascii_case(repo::owner_and_name(&hosted.key).0) {
            return Ok(None);
        }
        fork_owner = Some(fork.owner);
    }
    let origins = Origin::all_normalised(&git.urls_of(&name)?);
    Ok(Some(PushRemote { name, origins, fork_owner }))
}

/// Whether a URL with this host leads to the site. Its `ssh.` name does too, and so may an alias in
/// the user's ssh config, which has no dot of its own.
fn leads_to(url: &str, host: &str, site: &str) -> bool {
    let is_ssh_alias = !url.starts_with("http") && !host.trim_start_matches(site).contains('.');
    host == site || host == format!("ssh.{site}") || is_ssh_alias
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_web_url_names_a_repository_only_at_the_sites_port_and_folder() {
        let site = Site::of_repository("https://forge.org:3000/git/acme/shop");
        for url in ["https://me:pw@Forge.org:3000/git/a/b.git", "ssh://git@forge.org:22/a/b"] {
            assert_eq!(site.repository_at(url).unwrap().key(), "a/b", "{url}");
        }
        for url in ["https://forge.org/git/a/b", "https://forge.org:3000/a/b", "git@work:a/b"] {
            assert_eq!(site.repository_at(url), None, "{url}");
        }
    }

    #[test]
    fn an_ssh_alias_may_lead_to_the_site_and_another_domain_does_not() {
        let leads = |url: &str| leads_to(url, &Origin::parse(url).unwrap().host, "forge.org");
        for url in [
            "https://forge.org/a/b",
            "git@ssh.forge.org:a/b",
            "git@work:a/b",
            "git@forge.org-work:a/b",
        ] {
            assert!(leads(url), "{url}");
        }
        for url in ["https://work/a/b", "git@forge.org.example:a/b", "git@other.org:a/b"] {
            assert!(!leads(url), "{url}");
        }
    }
}
