//! Finding a repository's clone, and checking that it is what it is said to be. It stores nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::model::fault::Fault;
use crate::model::repo::{self, ForgeName, Origin, Repo};
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::forge::Repository;

struct Remote {
    name: String,
    url: String,
}

/// The repository as it would be approved now. `named` is the path that the user gave, and `known`
/// what was approved before. What is found is added to `detail`, for the log.
pub fn inspect(
    ctx: &Ctx,
    key: &str,
    named: Option<PathBuf>,
    known: Option<&Repo>,
    detail: &mut Value,
) -> Result<Repo> {
    let hosted = match ForgeName::of(key) {
        Some(forge) => Some(look_up(ctx, &forge, key, detail)?),
        None => None,
    };
    let path = find_clone(ctx, key, named, known, detail)?;
    let mut repo = match known {
        Some(known) => Repo { path, ..known.clone() },
        None => {
            let key = match &hosted {
                Some(hosted) if hosted.full_name.eq_ignore_ascii_case(key) => &hosted.full_name,
                _ => key,
            };
            Repo { key: key.into(), path, onboarded_at: Time::now(), ..Repo::default() }
        }
    };

    let remote = choose_remote(ctx, &repo)?;
    if let (Some(hosted), Some(remote)) = (&hosted, &remote) {
        check_origin(&repo, hosted, remote)?;
    }
    repo.origin = remote.as_ref().map(|remote| Origin::normalised(&remote.url));
    repo.remote = remote.map(|remote| remote.name);

    let git = ctx.ports.git(&repo);
    repo.remote_head = match hosted.and_then(|hosted| hosted.default_branch) {
        Some(branch) => Some(branch),
        None => git.remote_head()?,
    };
    // Onboarding again from a topic branch must not move the base.
    let has_own_branch = match &repo.own_branch {
        Some(branch) => git.tip(branch)?.is_some(),
        None => false,
    };
    if !has_own_branch {
        repo.own_branch = git.current_branch()?;
    }

    let (base, base_source) = ctx.config.base(&repo);
    if repo.has_forge() {
        git.fetch(base).map_err(unreachable)?;
    }
    let Some(commit) = git.commit_of(&git.upstream(base))?.or(git.tip(base)?) else {
        refuse!(NoBase, "{}", git.no_base(base))
    };
    detail["clone_path"] = json!(repo.path);
    detail["remote"] = json!(repo.remote);
    detail["verified_origin"] = json!(repo.origin);
    detail["base_ref"] = json!(base);
    detail["base_ref_source"] = json!(base_source);
    repo.fingerprint = git.fingerprint(&commit)?;
    detail["settings"] = json!(repo.fingerprint.iter().collect::<Vec<_>>());
    Ok(repo)
}

fn unreachable(error: anyhow::Error) -> anyhow::Error {
    if Fault::of(&error).is_some() { error } else { fault!(Failed, SourceUnreachable, "{error:#}") }
}

/// The repository as its forge has it, if the config allows it.
fn look_up(ctx: &Ctx, forge: &ForgeName, key: &str, detail: &mut Value) -> Result<Repository> {
    let forge = ctx.ports.forge(forge)?;
    let account = forge.account();
    let Some(found) = forge.repository(key).map_err(unreachable)? else {
        refuse!(
            NoSuchRepository,
            "{} shows this token no {key}; check the name, and that the token covers it",
            account.title
        );
    };
    let (owner, _) = repo::owner_and_name(&found.full_name);
    if account.include_owned && account.is_author(owner) {
        detail["owner_verdict"] = json!("owned");
    } else if account.extra_repos.iter().any(|listed| listed.eq_ignore_ascii_case(key)) {
        detail["owner_verdict"] = json!("listed");
    } else {
        detail["owner_verdict"] = json!(owner);
        refuse!(
            NotPermitted,
            "{key} belongs to {owner}, and is not among those that the config allows; add it to \
             [{}] extra_repos",
            account.name
        );
    }
    Ok(found)
}

/// The path that was named, else the config's, else the one approved before, else the usual one
/// under `repo_root`. Where that is missing, the current folder stands in.
fn find_clone(
    ctx: &Ctx,
    key: &str,
    named: Option<PathBuf>,
    known: Option<&Repo>,
    detail: &mut Value,
) -> Result<PathBuf> {
    let is_local = ForgeName::of(key).is_none();
    let given = named.or_else(|| ctx.config.of(key).repo.path.as_ref().map(|path| path.0.clone()));
    detail["path_source"] = json!(if given.is_some() { "configured" } else { "derived" });
    let remembered = known.map(|known| known.path.clone()).filter(|path| path.exists());
    let usual = ctx.config.paths.repo_root.join(repo::owner_and_name(key).1);
    let may_stand_in = |here: &PathBuf| !is_local && !usual.exists() && here.join(".git").is_dir();
    let here = std::env::current_dir().ok().filter(may_stand_in);

    let path = primary_clone(ctx, key, &given.or(remembered.clone()).or(here).unwrap_or(usual))?;
    // A local key is only its folder's name, which two clones can share.
    if let Some(other) = remembered
        && is_local
        && other != path
    {
        refuse!(
            WrongRepository,
            "{key} is already the clone at {}; offboard it, or rename one of the folders",
            other.display()
        );
    }
    Ok(path)
}

fn primary_clone(ctx: &Ctx, key: &str, path: &Path) -> Result<PathBuf> {
    let shown = path.display();
    if !path.join(".git").exists() {
        refuse!(
            NoClone,
            "there is no git clone at {shown}; clone it there, or run this inside the clone, or \
             set path under [repos.\"{key}\"]"
        );
    }
    if !path.join(".git").is_dir() {
        refuse!(
            LinkedWorktree,
            "{shown} is a linked worktree; onboard the clone that it belongs to"
        );
    }
    let path = path.canonicalize()?;
    if ctx.config.paths.worktree_root.canonicalize().is_ok_and(|root| path.starts_with(root)) {
        refuse!(
            InsideWorktreeRoot,
            "{shown} is inside [paths] worktree_root, where things get removed; move it out"
        );
    }
    Ok(path)
}

/// `origin`, or else the only one.
fn choose_remote(ctx: &Ctx, repo: &Repo) -> Result<Option<Remote>> {
    let remotes = ctx.ports.git(repo).remotes()?;
    let mut remotes: Vec<Remote> =
        remotes.into_iter().map(|(name, url)| Remote { name, url }).collect();
    let path = repo.path.display();
    if let Some(origin) = remotes.iter().position(|remote| remote.name == "origin") {
        return Ok(Some(remotes.swap_remove(origin)));
    }
    if remotes.len() > 1 {
        refuse!(
            AmbiguousRemote,
            "{path} has several remotes and none is origin; rename one with `git remote rename`"
        );
    }
    if remotes.is_empty() && repo.has_forge() {
        refuse!(NoRemote, "{path} has no remote; add one with `git remote add origin`");
    }
    Ok(remotes.pop())
}

/// The URL is never shown, since it may hold a credential.
fn check_origin(repo: &Repo, hosted: &Repository, remote: &Remote) -> Result<()> {
    let key = &repo.key;
    let path = repo.path.display();
    let Some(origin) = Origin::parse(&remote.url) else {
        refuse!(
            UnparseableUrl,
            "the remote {} of {path} is no repository URL; mend it with `git remote set-url`",
            remote.name
        );
    };
    let site = Origin::parse(&hosted.url).map(|site| site.host).unwrap_or_default();
    let has_its_name =
        [key, &hosted.full_name].iter().any(|name| name.eq_ignore_ascii_case(&origin.key()));
    if !has_its_name || !leads_to(&remote.url, &origin.host.to_lowercase(), &site) {
        refuse!(
            WrongRepository,
            "{path} is a clone of {origin}, not of {key}; set path under [repos.\"{key}\"]"
        );
    }
    Ok(())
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
