//! Whether each clone is still where it was approved, and still leads to the same remotes.

use std::fs;

use anyhow::Result;

use crate::audit::Record;
use crate::model::level::Level;
use crate::model::notes::CloneChecked;
use crate::model::repo::{Origin, Repo};
use crate::model::time::Time;
use crate::model::trouble::{Cause, Part, Problem};
use crate::ops::{Ctx, trouble};
use crate::ports::git::{Git, folders};
use crate::store::anomalies::Anomaly;
use crate::store::anomalies::AnomalyKind::{self, CloneOriginChanged, ClonePathMissing};

/// Each cause is an anomaly too.
const KINDS: [(Cause, AnomalyKind); 2] =
    [(Cause::CloneMissing, ClonePathMissing), (Cause::CloneChanged, CloneOriginChanged)];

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
    let found = |cause, message| Ok(Some(Problem::new(Part::Clone.of(key), cause, message)));
    if config_changed_at(repo).is_none() {
        let message =
            format!("the clone of {key} is no longer at {path}; put it back, or onboard it again");
        return found(Cause::CloneMissing, message);
    }
    let git = ctx.ports.git(repo);
    let Some(remote) = changed_remote(&git, repo)? else { return Ok(None) };
    // A clone that git refuses seems to have no remotes.
    if let Err(error) = git.check_usable() {
        return found(Cause::CloneChanged, format!("{error:#}"));
    }
    let message = format!(
        "the remote {remote} of {path} is not the one that was approved for {key}; put it back, \
         or onboard it again"
    );
    found(Cause::CloneChanged, message)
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

/// Raises the anomaly of the clone's problem, and resolves any other. No problem lifts its trouble.
fn note(ctx: &Ctx, repo: &Repo) -> Result<Option<Problem>> {
    let problem = problem(ctx, repo)?;
    for (cause, kind) in KINDS {
        let of_this_kind = problem.as_ref().filter(|problem| problem.cause == cause);
        let detail = of_this_kind.map(|problem| problem.message.as_str());
        ctx.store.at(Level::Live).set_anomaly(kind, &repo.key, detail)?;
    }
    if problem.is_none() {
        trouble::lift(ctx, &Part::Clone.of(&repo.key))?;
    }
    Ok(problem)
}

/// Fails, with a `Problem`, if the clone has one.
pub fn verify(ctx: &Ctx, repo: &Repo) -> Result<()> {
    match note(ctx, repo)? {
        Some(problem) => Err(problem.into()),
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
        let is_its = |open: &Anomaly| {
            open.entity_id == repo.key && KINDS.iter().any(|(_, kind)| *kind == open.kind)
        };
        if anomalies.iter().any(is_its) || !is_unchanged {
            let record = Record::new("reconcile.clone").repo(&repo.key);
            if ctx.carry_on(record, check(ctx, &repo))?.is_some() {
                ctx.store
                    .set_note_on(&repo.key, &CloneChecked(changed_at.unwrap_or_default().0))?;
            }
        }
    }
    Ok(())
}

fn check(ctx: &Ctx, repo: &Repo) -> Result<()> {
    match note(ctx, repo)? {
        Some(problem) if trouble::may_try(ctx, &problem.subject)? => trouble::raise(ctx, problem),
        _ => Ok(()),
    }
}
