//! The one way to reset a worktree, move or delete its branch, or remove it. Whatever that would
//! make unreachable is saved to a rescue first, and the user is told.
//!
//! The `pre_remove` steps may delete work, and may make some. So the worktree is saved before they
//! run, and again after them if they have left anything new.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::{place_of, rescue, stash, steps};
use crate::model::id::ItemId;
use crate::model::item::{Checkout, Item};
use crate::model::repo::Repo;
use crate::ops::Ctx;
use crate::ports::git::{Destruction, Loss};
use crate::ports::spawn::Workplace;
use crate::sys::files::{self, ChangeTime};

/// A checkout, and whose it is.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub repo: &'a Repo,
    pub owner: Owner<'a>,
    pub checkout: &'a Checkout,
}

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Item(&'a Item),
    /// One lane of this item's race.
    Lane(&'a Item),
    /// A trial, or a worktree that has lost its item. Steps know it by this name.
    NoItem {
        reference: &'a str,
    },
    /// A reviewer, who only reads, so no step has prepared it.
    Reader,
}

impl<'a> Target<'a> {
    /// The item that can `restore` what is saved.
    pub(super) fn item_id(self) -> Option<ItemId> {
        match self.owner {
            Owner::Item(item) => Some(item.id),
            Owner::Lane(_) | Owner::NoItem { .. } | Owner::Reader => None,
        }
    }

    /// `None` if steps do not run in it.
    fn place_for_steps(self) -> Option<Workplace<'a>> {
        let Target { repo, owner, checkout } = self;
        match owner {
            Owner::Item(item) | Owner::Lane(item) => Some(place_of(repo, item, checkout)),
            Owner::NoItem { reference } => {
                Some(Workplace { repo, item_id: None, reference, checkout })
            }
            Owner::Reader => None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Save<'a> {
    WhatIsLost,
    /// The same, but for these commits and their history, which the caller knows to be elsewhere.
    AllBut(&'a [String]),
    /// Even if nothing is lost, so that `restore` can bring the checkout back.
    Everything,
}

impl<'a> Save<'a> {
    fn elsewhere(self) -> &'a [String] {
        match self {
            Save::AllBut(commits) => commits,
            Save::WhatIsLost | Save::Everything => &[],
        }
    }
}

pub fn destroy(ctx: &Ctx, target: Target, destruction: Destruction, save: Save) -> Result<()> {
    if matches!(destruction, Destruction::RemoveWorktree) {
        // It is the checkout that remembers the stash's entries.
        stash::save_vanished(ctx, target)?;
        if let Some(place) = target.place_for_steps()
            && needs_pre_remove(ctx, target)?
        {
            return remove_after_steps(ctx, target, place, save);
        }
    }
    let save_first = |loss: &Loss| save_loss(ctx, target, loss, save);
    ctx.ports.git(target.repo).destroy(target.checkout, destruction, save.elsewhere(), &save_first)
}

/// No step has run in a worktree that git never finished, and none can in one that is gone.
fn needs_pre_remove(ctx: &Ctx, Target { repo, checkout, .. }: Target) -> Result<bool> {
    let has_steps = !ctx.config.pre_remove(&repo.key).is_empty();
    Ok(has_steps
        && checkout.path.join(".git").exists()
        && !ctx.ports.git(repo).is_unfinished(checkout)?)
}

fn remove_after_steps(ctx: &Ctx, target: Target, place: Workplace, save: Save) -> Result<()> {
    let Target { repo, checkout, .. } = target;
    let removal = Destruction::RemoveWorktree;
    let loss = ctx.ports.git(repo).loss_by(checkout, removal, save.elsewhere())?;
    save_loss(ctx, target, &loss, save)?;
    let saved = file_versions(checkout, &loss)?;

    steps::pre_remove(ctx, place);

    // This rescue is no item's, so that `restore` brings back the work as the agent left it.
    let leftovers = Target { owner: Owner::NoItem { reference: place.reference }, ..target };
    let save_what_is_new = |loss: &Loss| {
        if loss.has_commits || !file_versions(checkout, loss)?.is_subset(&saved) {
            save_loss(ctx, leftovers, loss, Save::WhatIsLost)?;
        }
        Ok(())
    };
    ctx.ports.git(repo).destroy(checkout, removal, save.elsewhere(), &save_what_is_new)
}

/// Each path that would be lost, and when it last changed.
fn file_versions(
    checkout: &Checkout,
    loss: &Loss,
) -> Result<HashSet<(PathBuf, Option<ChangeTime>)>> {
    let mut versions = HashSet::new();
    for path in loss.uncommitted.iter().chain(&loss.loose) {
        versions.insert((path.clone(), files::last_change(&checkout.path.join(path))?));
    }
    Ok(versions)
}

fn save_loss(ctx: &Ctx, target: Target, loss: &Loss, save: Save) -> Result<()> {
    // A rehearsal that made nothing is to leave nothing behind.
    let is_wanted = matches!(save, Save::Everything) && !ctx.log.simulated;
    if is_wanted || loss.has_work() {
        rescue::save_work(ctx, target, &loss.loose)
    } else if loss.has_files() {
        rescue::save_loose(ctx, target, &loss.loose)
    } else {
        Ok(())
    }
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
