//! A checkout of the base that belongs to no item, and that no step has prepared.

use anyhow::Result;

use super::destroy::{Owner, Save, Target, destroy};
use crate::model::item::Checkout;
use crate::model::repo::Repo;
use crate::model::{naming, text};
use crate::ops::Ctx;
use crate::ports::git::Destruction;
use crate::sys::lock::Lock;

/// Does the work in such a checkout, which is then removed. Each `purpose` has one folder in a
/// repository, and one user at a time, who clears up after one that was killed.
pub fn with_base<T>(
    ctx: &Ctx,
    repo: &Repo,
    purpose: &str,
    work: impl FnOnce(&Checkout) -> Result<T>,
) -> Result<T> {
    let git = ctx.ports.git(repo);
    let lock = ctx.config.state.lock(format_args!("scratch-{purpose}-{}", text::digest(&repo.key)));
    let _alone = Lock::take(&lock)?;
    let worktrees = naming::worktrees_of(&ctx.config.paths.worktree_root, &repo.key);
    let path = worktrees.join(format!(".{purpose}.tmp"));
    let base_commit = git.base_commit(ctx.config.base(repo).0)?;
    let checkout = Checkout { path, base_commit, ..Checkout::default() };
    let target = Target { repo, owner: Owner::Reader, checkout: &checkout };
    let remove = || destroy(ctx, target, Destruction::RemoveWorktree, Save::WhatIsLost);
    if checkout.path.exists() {
        remove()?;
    }
    git.add_scratch_worktree(&checkout)?;
    let result = work(&checkout);
    remove()?;
    result
}
