//! Whether a repository is still what the user approved: its clone, its remote, its agent settings,
//! its hooks, and the user's own checkout. Nothing starts or lands in one that is not.

pub mod clones;
pub mod leaks;
pub mod seal;
pub mod settings;

use anyhow::Result;

use super::{Ctx, trouble};
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::trouble::{Cause, Part, Problem};

/// Fails, with a `Problem`, if the agent settings of this commit are not those that were approved.
pub fn check_settings(ctx: &Ctx, repo: &Repo, base_commit: &str) -> Result<()> {
    let subject = Part::Settings.of(&repo.key);
    let changed = settings::changed(ctx, repo, &ctx.ports.git(repo).fingerprint(base_commit)?)?;
    if changed.is_empty() {
        return trouble::lift(ctx, &subject);
    }
    let message = format!(
        "the agent settings on the base have changed since they were approved ({}); read them, \
         then run `robot-army onboard --reapprove {}`",
        text::some_of(&changed),
        text::command_line(&[&repo.key])
    );
    Err(Problem::new(subject, Cause::SettingsChanged, message).into())
}

/// Fetches the base, and gives its newest commit. The error is a `Problem` if the remote is at fault.
pub fn fetch_base(ctx: &Ctx, repo: &Repo) -> Result<String> {
    let git = ctx.ports.git(repo);
    let base = ctx.config.base(repo).0;
    if !git.fetch(base)? {
        return Err(git.no_base(base));
    }
    let commit = git.base_commit(base)?;
    trouble::lift(ctx, &Part::Remote.of(&repo.key))?;
    Ok(commit)
}
