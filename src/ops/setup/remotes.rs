//! Choosing a clone's remotes: the one that the base comes from, and the one that gets branches.
//!
//! A URL may match as written or as `insteadOf` rewrites it, and the written one is approved. No
//! URL is ever shown, since it may hold a credential.

use anyhow::Result;

use crate::model::repo::{self, Origin, PushRemote, Repo};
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
        let site = Origin::parse(&hosted.url).map(|site| site.host).unwrap_or_default();
        let mut origins = Vec::new();
        for url in [&self.rewritten_url, &self.url] {
            if let Some(origin) = Origin::parse(url)
                && leads_to(url, &origin.host.to_lowercase(), &site)
            {
                origins.push(origin);
            }
        }
        origins
    }

    /// Whether it leads to this very repository, which may have been renamed from `key`.
    fn is_of(&self, key: &str, hosted: &Repository) -> bool {
        let has_its_name = |origin: &Origin| {
            [key, &hosted.full_name].iter().any(|name| name.eq_ignore_ascii_case(&origin.key()))
        };
        self.on_site_of(hosted).iter().any(has_its_name)
    }
}

/// Sets the repository's remotes. `hosted` is what its forge says of it, if it has one.
pub fn choose(git: &Git, repo: &mut Repo, hosted: Option<&Repository>) -> Result<()> {
    let mut remotes = Vec::new();
    for (name, url) in git.remotes()? {
        remotes.push(Remote { rewritten_url: git.rewritten_url(&name)?, name, url });
    }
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
        if fork.owner.eq_ignore_ascii_case(repo::owner_and_name(&hosted.full_name).0) {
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
