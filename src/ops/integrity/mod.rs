//! Whether a repository is still what the user approved: its clone, its remote, its agent settings,
//! its hooks, and the user's own checkout. Nothing starts or lands in one that is not.

pub mod clones;
pub mod leaks;
pub mod seal;

use anyhow::{Result, bail};

use super::Ctx;
use crate::model::repo::Repo;
use crate::model::text;

/// Fails if the agent settings of this commit are not those that were approved.
pub fn check_settings(ctx: &Ctx, repo: &Repo, base_commit: &str) -> Result<()> {
    let changed = repo.changed_settings(&ctx.ports.git(repo).fingerprint(base_commit)?);
    if !changed.is_empty() {
        bail!(
            "the agent settings on the base have changed since they were approved ({}); read \
             them, run `robot-army onboard --reapprove {}`, then retry",
            text::some_of(&changed),
            text::command_line(&[&repo.key])
        );
    }
    Ok(())
}
