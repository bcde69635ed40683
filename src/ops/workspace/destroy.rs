//! The one way to reset a worktree, move or delete its branch, or remove it. Whatever that would
//! make unreachable is saved to a rescue first, and the user is told.

use anyhow::Result;

use super::{rescue, stash};
use crate::model::id::ItemId;
use crate::model::item::Checkout;
use crate::model::repo::Repo;
use crate::ops::Ctx;
use crate::ports::git::{Destruction, Loss};

/// A checkout, and whose it is.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub repo: &'a Repo,
    /// The item that can `restore` what is saved.
    pub item_id: Option<ItemId>,
    pub checkout: &'a Checkout,
}

#[derive(Clone, Copy)]
pub enum Save<'a> {
    WhatIsLost,
    /// The same, but for these commits and their history, which the caller knows to be elsewhere.
    AllBut(&'a [String]),
    /// Even if nothing is lost, so that `restore` can bring the checkout back.
    Everything,
}

pub fn destroy(ctx: &Ctx, target: Target, destruction: Destruction, save: Save) -> Result<()> {
    if matches!(destruction, Destruction::RemoveWorktree) {
        // It is the checkout that remembers the stash's entries.
        stash::save_vanished(ctx, target)?;
    }
    let elsewhere = match save {
        Save::AllBut(commits) => commits,
        Save::WhatIsLost | Save::Everything => &[],
    };
    let save_first = |loss: &Loss| {
        // A rehearsal that made nothing is to leave nothing behind.
        let is_wanted = matches!(save, Save::Everything) && !ctx.log.simulated;
        if is_wanted || loss.has_work() {
            rescue::save_work(ctx, target, &loss.loose)
        } else if loss.has_files() {
            rescue::save_loose(ctx, target, &loss.loose)
        } else {
            Ok(())
        }
    };
    ctx.ports.git(target.repo).destroy(target.checkout, destruction, elsewhere, &save_first)
}

/// Removes the worktree and deletes its branch, whatever they hold.
pub fn discard(ctx: &Ctx, target: Target) -> Result<()> {
    destroy(ctx, target, Destruction::RemoveWorktree, Save::WhatIsLost)?;
    match ctx.ports.git(target.repo).tip(&target.checkout.branch)? {
        Some(tip) => {
            destroy(ctx, target, Destruction::DeleteBranch { tip: &tip }, Save::WhatIsLost)
        }
        None => Ok(()),
    }
}
