//! Finding a repository's clone, and checking that it is what it is said to be. It stores nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::remotes;
use crate::config::Config;
use crate::model::fault::Fault;
use crate::model::repo::{self, ForgeName, Repo};
use crate::model::time::Time;
use crate::model::trouble::Cause;
use crate::ops::Ctx;
use crate::ports::forge::Repository;
use crate::ports::git::{Git, folders};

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
                Some(hosted) if hosted.key.eq_ignore_ascii_case(key) => &hosted.key,
                _ => key,
            };
            Repo { key: key.into(), path, onboarded_at: Time::now(), ..Repo::default() }
        }
    };

    check_usable(&ctx.ports.git(&repo))?;
    remotes::choose(&ctx.ports.git(&repo), &mut repo, hosted.as_ref())?;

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
        refuse!(NoBase, "{}. {}", git.no_base(base), Cause::BaseMissing.remedy())
    };
    detail["clone_path"] = json!(repo.path);
    detail["remote"] = json!(repo.remote);
    detail["push_remote"] = json!(repo.remote_to_push_to());
    detail["verified_origin"] = json!(repo.origin);
    detail["base_ref"] = json!(base);
    detail["base_ref_source"] = json!(base_source);
    repo.fingerprint = git.fingerprint(&commit)?;
    detail["settings"] = json!(repo.fingerprint.iter().collect::<Vec<_>>());
    Ok(repo)
}

fn check_usable(git: &Git) -> Result<()> {
    match git.check_usable() {
        Err(error) if Fault::of(&error).is_none() => refuse!(NoClone, "{error:#}"),
        result => result,
    }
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
            account.title()
        );
    };
    let (owner, _) = repo::owner_and_name(&found.key);
    if account.settings.include_owned && account.is_author(owner) {
        detail["owner_verdict"] = json!("owned");
    } else if account.lists(key) {
        detail["owner_verdict"] = json!("listed");
    } else {
        detail["owner_verdict"] = json!(owner);
        refuse!(
            NotPermitted,
            "{key} belongs to {owner}, and is not among those that the config allows; add it to \
             [{}] extra_repos",
            Config::section_of(account.name)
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
    let may_stand_in = |here: &PathBuf| !is_local && !usual.exists() && is_clone(here);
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

/// Whether the folder is a clone, and not a linked worktree.
fn is_clone(folder: &Path) -> bool {
    folders::is_checkout(folder).unwrap_or(false)
        && matches!(folders::common_folder_of_linked(folder), Ok(None))
}

/// The folder whose `.git` is this git folder or leads to it, and else the git folder itself.
fn clone_of(git_folder: &Path) -> &Path {
    let Some(parent) = git_folder.parent() else { return git_folder };
    let parents_own = folders::git_folder_of(parent).ok().and_then(|own| own.canonicalize().ok());
    if parents_own.as_deref() == Some(git_folder) { parent } else { git_folder }
}

fn primary_clone(ctx: &Ctx, key: &str, path: &Path) -> Result<PathBuf> {
    let shown = path.display();
    if !folders::is_checkout(path)? {
        if path.join(".git").is_file() {
            refuse!(
                NoClone,
                "{shown}/.git leads to {}, where there is no repository; mend that file",
                folders::git_folder_of(path)?.display()
            );
        }
        refuse!(
            NoClone,
            "there is no git clone at {shown}; clone it there, or run this inside the clone, or \
             set path under [repos.\"{key}\"]"
        );
    }
    if let Some(common) = folders::common_folder_of_linked(path)? {
        refuse!(
            LinkedWorktree,
            "{shown} is a linked worktree; onboard the clone that it belongs to, at {}",
            clone_of(&common).display()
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

/// The remote's base, or the clone's own if that has never been fetched.
pub fn base_revision(ctx: &Ctx, repo: &Repo) -> Result<String> {
    let git = ctx.ports.git(repo);
    let base = ctx.config.base(repo).0;
    Ok(git.commit_of(&git.upstream(base))?.unwrap_or(format!("refs/heads/{base}")))
}
