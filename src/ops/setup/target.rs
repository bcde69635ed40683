//! Which repository `onboard` is asked about. Only the clone's git config is read for that.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::remotes;
use crate::model::repo::{self, LOCAL, Repo, Sites};
use crate::ops::Ctx;
use crate::ports::git::folders;
use crate::sys::files;

pub struct Target {
    pub key: String,
    /// The clone, if the user has said which.
    pub path: Option<PathBuf>,
}

impl Target {
    pub fn of(ctx: &Ctx, named: Option<&str>) -> Result<Target> {
        let mut sites = ctx.config.sites();
        let Some(named) = named else {
            return Target::at(ctx, std::env::current_dir()?, &sites);
        };
        let Some(path) = as_path(ctx, named) else {
            return Ok(Target { key: named.into(), path: None });
        };
        // A path is how a clone of the usual forge is onboarded for its backlog alone.
        sites.0.retain(|(forge, _)| !forge.is_usual());
        Target::at(ctx, path, &sites)
    }

    /// A clone that is onboarded keeps its key. Another is local unless a remote is on these sites.
    fn at(ctx: &Ctx, path: PathBuf, sites: &Sites) -> Result<Target> {
        let local_key = format!("{LOCAL}{}", files::name(&path));
        let is_on_sites = |repo: &Repo| {
            repo.forge().is_none_or(|own| sites.0.iter().any(|(forge, _)| *forge == own))
        };
        let mut known = ctx.store.repos()?.into_iter().filter(is_on_sites);
        let key = match known.find(|repo| repo.path == path) {
            Some(repo) => repo.key,
            None => key_from_remotes(ctx, &local_key, &path, sites)?.unwrap_or(local_key),
        };
        Ok(Target { key, path: Some(path) })
    }
}

fn key_from_remotes(
    ctx: &Ctx,
    local_key: &str,
    path: &Path,
    sites: &Sites,
) -> Result<Option<String>> {
    if sites.0.is_empty() || !folders::is_checkout(path)? {
        return Ok(None);
    }
    let clone = Repo { key: local_key.into(), path: path.into(), ..Repo::default() };
    let mut keys = Vec::from_iter(remotes::keys_on(&ctx.ports.git(&clone), sites)?);
    if keys.len() > 1 {
        refuse!(
            AmbiguousRemote,
            "{} could be any of {}; name one, as in `robot-army onboard {}`",
            path.display(),
            keys.join(", "),
            keys[0]
        );
    }
    Ok(keys.pop())
}

/// `None` if the target is meant as a key. With no forge, `a/b` is a path if a clone is there.
fn as_path(ctx: &Ctx, target: &str) -> Option<PathBuf> {
    let path = Path::new(target);
    let looks_like_path =
        !repo::is_key(target) && (target.starts_with(['/', '.', '~']) || path.is_dir());
    let is_checkout = folders::is_checkout(path).unwrap_or(false);
    let can_only_be_path = ctx.config.forges.is_empty() && is_checkout;
    (looks_like_path || can_only_be_path).then(|| path.canonicalize().unwrap_or(path.into()))
}
