//! Finding a repository's clone, and checking that it is what it is said to be.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::model::fault::Fault;
use crate::model::repo::{self, LOCAL, Origin, Repo};
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::github::repos::Repository;

pub fn inspect(
    ctx: &Ctx,
    key: &str,
    named: Option<PathBuf>,
    known: Option<&Repo>,
    detail: &mut Value,
) -> Result<Repo> {
    let on_github = if key.starts_with(LOCAL) { None } else { Some(look_up(ctx, key, detail)?) };
    let configured = ctx.config.of(key).repo.path.as_ref().map(|path| path.0.clone());
    detail["path_source"] =
        json!(if named.is_some() || configured.is_some() { "configured" } else { "derived" });
    let remembered = known.map(|known| known.path.clone()).filter(|path| path.exists());
    let derived = ctx.config.paths.repo_root.join(repo::owner_and_name(key).1);
    let here = std::env::current_dir()
        .ok()
        .filter(|here| !derived.exists() && here.join(".git").is_dir() && on_github.is_some());
    let path = primary_clone(
        ctx,
        key,
        &named.or(configured).or(remembered.clone()).or(here).unwrap_or(derived),
    )?;
    if let Some(other) = remembered.filter(|other| *other != path && on_github.is_none()) {
        refuse!(
            WrongRepository,
            "{key} is already the clone at {}; offboard it, or rename one of the folders",
            other.display()
        );
    }
    let mut repo = match known {
        Some(known) => Repo { path, ..known.clone() },
        None => {
            let spelt = on_github
                .as_ref()
                .map(|found| &found.full_name)
                .filter(|name| name.eq_ignore_ascii_case(key));
            Repo {
                key: spelt.map_or(key, String::as_str).into(),
                path,
                onboarded_at: Time::now(),
                ..Repo::default()
            }
        }
    };
    let remote = choose_remote(ctx, &repo)?;
    if let Some((found, (name, url))) = on_github.as_ref().zip(remote.as_ref()) {
        check_origin(&repo, found, name, url)?;
    }
    (repo.remote, repo.origin) = remote.map(|(name, url)| (name, Origin::normalised(&url))).unzip();
    let git = ctx.ports.git(&repo);
    repo.remote_head = on_github
        .and_then(|found| found.default_branch)
        .map_or_else(|| git.remote_head(), |head| Ok(Some(head)))?;
    // Onboarding again from a topic branch must not move the base.
    if repo.own_branch.as_ref().map(|branch| git.tip(branch)).transpose()?.flatten().is_none() {
        repo.own_branch = git.current_branch()?;
    }
    let (base, base_source) = ctx.config.base(&repo);
    if repo.is_on_github() {
        git.fetch(base).map_err(unreachable)?;
    }
    let Some(commit) = git.commit_of(&git.upstream(base))?.or(git.tip(base)?) else {
        refuse!(NoBase, "{}", git.no_base(base))
    };
    let found = json!({
        "clone_path": repo.path,
        "remote": repo.remote,
        "verified_origin": repo.origin,
        "base_ref": base,
        "base_ref_source": base_source,
    });
    detail
        .as_object_mut()
        .into_iter()
        .for_each(|detail| detail.extend(found.as_object().cloned().unwrap_or_default()));
    repo.fingerprint = git.fingerprint(&commit)?;
    detail["settings"] = json!(repo.fingerprint.iter().collect::<Vec<_>>());
    Ok(repo)
}

fn unreachable(error: anyhow::Error) -> anyhow::Error {
    if Fault::of(&error).is_some() { error } else { fault!(Failed, SourceUnreachable, "{error:#}") }
}

fn look_up(ctx: &Ctx, key: &str, detail: &mut Value) -> Result<Repository> {
    let github = ctx.ports.github()?;
    let Some(found) = github.repository(key).map_err(unreachable)? else {
        refuse!(
            NoSuchRepository,
            "GitHub shows this token no {key}; check the name, and that the token covers it"
        );
    };
    let owner = repo::owner_and_name(&found.full_name).0;
    let is_owned =
        github.settings.include_owned && owner.eq_ignore_ascii_case(&github.settings.author);
    let is_listed =
        github.settings.extra_repos.iter().any(|listed| listed.eq_ignore_ascii_case(key));
    detail["owner_verdict"] = json!(if is_owned {
        "owned"
    } else if is_listed {
        "listed"
    } else {
        owner
    });
    if !is_owned && !is_listed {
        refuse!(
            NotPermitted,
            "{key} belongs to {owner}, and is not among those that the config allows; add it to \
             [github] extra_repos"
        );
    }
    Ok(found)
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

fn choose_remote(ctx: &Ctx, repo: &Repo) -> Result<Option<(String, String)>> {
    let mut remotes = ctx.ports.git(repo).remotes()?;
    let path = repo.path.display();
    match remotes.iter().position(|(name, _)| name == "origin") {
        Some(origin) => Ok(Some(remotes.swap_remove(origin))),
        None if remotes.len() > 1 => refuse!(
            AmbiguousRemote,
            "{path} has several remotes and none is origin; rename one with `git remote rename`"
        ),
        None if remotes.is_empty() && repo.is_on_github() => {
            refuse!(NoRemote, "{path} has no remote; add one with `git remote add origin`")
        }
        None => Ok(remotes.pop()),
    }
}

/// The URL is never shown, since it may hold a credential.
fn check_origin(repo: &Repo, found: &Repository, remote: &str, url: &str) -> Result<()> {
    let (key, path) = (&repo.key, repo.path.display());
    let Some(origin) = Origin::parse(url) else {
        refuse!(
            UnparseableUrl,
            "the remote {remote} of {path} is no repository URL; mend it with `git remote set-url`"
        );
    };
    let site = Origin::parse(&found.html_url).map(|site| site.host).unwrap_or_default();
    // Names such as ssh.github.com, and ssh aliases such as github-work or github.com-work, lead
    // there too.
    let host = origin.host.to_lowercase();
    let is_there = host == site
        || host == format!("ssh.{site}")
        || (!url.starts_with("http") && !host.trim_start_matches(&site).contains('.'));
    if !is_there
        || ![key, &found.full_name].iter().any(|name| name.eq_ignore_ascii_case(&origin.key()))
    {
        refuse!(
            WrongRepository,
            "{path} is a clone of {origin}, not of {key}; set path under [repos.\"{key}\"]"
        );
    }
    Ok(())
}
