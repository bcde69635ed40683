//! Whether each clone is still where it was approved, and still leads to the same remotes.

use std::fs;

use anyhow::{Result, bail};

use crate::audit::Record;
use crate::model::level::Level;
use crate::model::notes::CloneChecked;
use crate::model::repo::{Origin, Repo};
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::git::{Git, folders};
use crate::store::anomalies::AnomalyKind::{self, CloneOriginChanged, ClonePathMissing};

const KINDS: [AnomalyKind; 2] = [ClonePathMissing, CloneOriginChanged];

pub struct Problem {
    kind: AnomalyKind,
    pub message: String,
}

/// `None` if the clone is not there.
fn config_changed_at(repo: &Repo) -> Option<Time> {
    let config = folders::git_folder_of(&repo.path).ok()?.join("config");
    let modified = fs::metadata(config).and_then(|meta| meta.modified());
    modified.ok().map(Time::from)
}

/// What is wrong with the clone, if anything.
pub fn problem(ctx: &Ctx, repo: &Repo) -> Result<Option<Problem>> {
    let key = &repo.key;
    let path = repo.path.display();
    if config_changed_at(repo).is_none() {
        let message =
            format!("the clone of {key} is no longer at {path}; put it back, or onboard it again");
        return Ok(Some(Problem { kind: ClonePathMissing, message }));
    }
    let git = ctx.ports.git(repo);
    let Some(remote) = changed_remote(&git, repo)? else { return Ok(None) };
    // A clone that git refuses seems to have no remotes.
    if let Err(error) = git.check_usable() {
        return Ok(Some(Problem { kind: CloneOriginChanged, message: format!("{error:#}") }));
    }
    let message = format!(
        "the remote {remote} of {path} is not the one that was approved for {key}; put it back, \
         or onboard it again"
    );
    Ok(Some(Problem { kind: CloneOriginChanged, message }))
}

/// The name of a remote that no longer leads where it did when it was approved.
fn changed_remote<'a>(git: &Git, repo: &'a Repo) -> Result<Option<&'a str>> {
    let Some(remote) = &repo.remote else { return Ok(None) };
    let remotes = git.remotes()?;
    let url = remotes.iter().find(|(name, _)| name == remote).map(|(_, url)| url);
    if url.map(|url| Origin::normalised(url)) != repo.origin {
        return Ok(Some(remote));
    }
    let Some(own) = &repo.push_remote else { return Ok(None) };
    let has_changed = Origin::all_normalised(&git.urls_of(&own.name)?) != own.origins;
    Ok(has_changed.then_some(&own.name))
}

/// Raises the anomaly of the clone's problem, and resolves any other.
fn note(ctx: &Ctx, repo: &Repo) -> Result<Option<Problem>> {
    let problem = problem(ctx, repo)?;
    for kind in KINDS {
        let of_this_kind = problem.as_ref().filter(|problem| problem.kind == kind);
        let detail = of_this_kind.map(|problem| problem.message.as_str());
        ctx.store.at(Level::Live).set_anomaly(kind, &repo.key, detail)?;
    }
    Ok(problem)
}

/// Fails if the clone has a problem.
pub fn verify(ctx: &Ctx, repo: &Repo) -> Result<()> {
    match note(ctx, repo)? {
        Some(problem) => bail!(problem.message),
        None => Ok(()),
    }
}

/// Runs git only in a clone whose config has changed since it was last looked at.
pub fn check_all(ctx: &Ctx) -> Result<()> {
    let anomalies = ctx.store.anomalies()?;
    let checked = ctx.store.notes::<CloneChecked>()?;
    for repo in ctx.store.repos()? {
        let changed_at = config_changed_at(&repo);
        let is_unchanged = changed_at.is_some_and(|at| match checked.get(&repo.key) {
            Some(known) => known.0 == at.0,
            None => at <= repo.onboarded_at,
        });
        let has_anomaly =
            anomalies.iter().any(|open| open.entity_id == repo.key && KINDS.contains(&open.kind));
        if has_anomaly || !is_unchanged {
            ctx.carry_on(Record::new("reconcile.clone").repo(&repo.key), note(ctx, &repo))?;
            ctx.store.set_note_on(&repo.key, &CloneChecked(changed_at.unwrap_or_default().0))?;
        }
    }
    Ok(())
}
