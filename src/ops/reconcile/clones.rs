//! Whether each clone is still the one that was approved.

use std::fs;

use anyhow::{Result, bail};

use super::Ctx;
use crate::audit::Record;
use crate::model::level::Level;
use crate::model::repo::{Origin, Repo};
use crate::model::time::Time;
use crate::store::anomalies::AnomalyKind::{self, CloneOriginChanged, ClonePathMissing};

fn config_changed_at(repo: &Repo) -> Option<Time> {
    fs::metadata(repo.path.join(".git/config"))
        .and_then(|meta| meta.modified())
        .ok()
        .map(Time::from)
}

/// What is wrong with the clone, if anything.
pub fn trouble(ctx: &Ctx, repo: &Repo) -> Result<Option<(AnomalyKind, String)>> {
    let (key, path) = (&repo.key, repo.path.display());
    if config_changed_at(repo).is_none() {
        return Ok(Some((
            ClonePathMissing,
            format!("the clone of {key} is no longer at {path}; put it back, or onboard it again"),
        )));
    }
    let Some(remote) = &repo.remote else { return Ok(None) };
    let origin = ctx
        .ports
        .git(repo)
        .remotes()?
        .into_iter()
        .find(|(name, _)| name == remote)
        .map(|(_, url)| Origin::normalised(&url));
    let changed = format!(
        "the remote {remote} of {path} is not the one that was approved for {key}; put it back, \
         or onboard it again"
    );
    Ok((origin != repo.origin).then_some((CloneOriginChanged, changed)))
}

fn note(ctx: &Ctx, repo: &Repo) -> Result<Option<String>> {
    let trouble = trouble(ctx, repo)?;
    for kind in [ClonePathMissing, CloneOriginChanged] {
        let detail =
            trouble.as_ref().filter(|(found, _)| *found == kind).map(|(_, detail)| detail.as_str());
        ctx.store.at(Level::Live).set_anomaly(kind, &repo.key, detail)?;
    }
    Ok(trouble.map(|(_, detail)| detail))
}

pub fn verify(ctx: &Ctx, repo: &Repo) -> Result<()> {
    if let Some(trouble) = note(ctx, repo)? {
        bail!(trouble);
    }
    Ok(())
}

/// Runs git only in a clone whose config has changed since it was last looked at.
pub fn check_all(ctx: &Ctx) -> Result<()> {
    let anomalies = ctx.store.anomalies()?;
    let checked = ctx.store.notes::<i64>("clone")?;
    for repo in ctx.store.repos()? {
        let changed_at = config_changed_at(&repo);
        let is_troubled = anomalies.iter().any(|open| {
            open.entity_id == repo.key && matches!(open.kind, ClonePathMissing | CloneOriginChanged)
        });
        let is_as_known = |at: Time| {
            checked.get(&repo.key).map_or(at <= repo.onboarded_at, |known| *known == at.0)
        };
        if is_troubled || !changed_at.is_some_and(is_as_known) {
            ctx.carry_on(Record::new("reconcile.clone").repo(&repo.key), note(ctx, &repo))?;
            ctx.store.set_note("clone", &repo.key, &changed_at.unwrap_or_default().0)?;
        }
    }
    Ok(())
}
