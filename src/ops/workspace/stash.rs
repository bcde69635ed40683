//! Looking after the user's stash. All worktrees share one stack, so an agent's `git stash pop` can
//! take an entry that is not its own. That entry stays reachable, and is no part of the work.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde_json::json;

use super::destroy::Target;
use super::{Workspace, rescue};
use crate::audit::Record;
use crate::model::item::change::CheckoutChange;
use crate::model::item::{Checkout, Item};
use crate::model::stash::{Likeness, is_taken};
use crate::ops::Ctx;
use crate::ports::git::{Git, Stash, StashedFile};

/// An entry whose changes are in the work.
struct Taken {
    stash: Stash,
    is_on_stack: bool,
    files: Vec<StashedFile>,
}

/// Remembers what is on the stack, before an agent can touch it.
pub fn note(ctx: &Ctx, git: &Git, item: &Item) -> Result<()> {
    let stack: Vec<String> = git.stashes()?.into_iter().map(|stash| stash.commit).collect();
    if !stack.is_empty() {
        ctx.store.change_item(item.id, CheckoutChange::StashesSeen(stack))?;
    }
    Ok(())
}

/// Saves each remembered entry that has left the stack. Whether the user or an agent took it off
/// cannot be told.
pub fn save_vanished(ctx: &Ctx, target: Target) -> Result<()> {
    if target.checkout.stashes.is_empty() {
        return Ok(());
    }
    let git = ctx.ports.git(target.repo);
    let stack = git.stashes()?;
    for stash in git.stashes_among(&target.checkout.stashes)? {
        let is_on_stack = stack.iter().any(|entry| entry.commit == stash.commit);
        if !is_on_stack && !is_items_own(&stash, &target.checkout.branch) {
            save(ctx, target, &stash)?;
        }
    }
    Ok(())
}

fn save(ctx: &Ctx, target: Target, stash: &Stash) -> Result<()> {
    if !ctx.ports.git(target.repo).is_in_a_rescue(&stash.commit)? {
        let name = rescue::save_commit(ctx, target, &stash.commit)?;
        ctx.tell(format!(
            "your stash \"{}\" left the stack while an agent worked; if you miss it, `git stash \
             apply {name}`",
            stash.subject
        ));
    }
    Ok(())
}

/// The lanes of a race have branches whose names go on from the item's.
fn is_items_own(stash: &Stash, branch: &str) -> bool {
    let rest = stash.branch().and_then(|made_on| made_on.strip_prefix(branch));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Workspace<'_> {
    /// For when an agent has just stopped.
    pub fn save_vanished_stashes(&self) -> Result<()> {
        save_vanished(self.ctx, Target { checkout: &self.stored_checkout()?, ..self.target() })
    }

    /// The item's own, even in a lane. It knows the entries that were seen since we began.
    fn stored_checkout(&self) -> Result<Checkout> {
        Ok(self.ctx.store.item(self.item.id)?.checkout.unwrap_or(self.checkout.clone()))
    }

    /// Takes others' stashed changes out of the index and the files, and puts their entries back
    /// on the stack. Says whether it took any out.
    pub(super) fn give_back_stashes(&self) -> Result<bool> {
        let mut has_changed = false;
        for Taken { stash, is_on_stack, files } in self.taken_stashes()? {
            if !is_on_stack {
                save(self.ctx, self.target(), &stash)?;
            }
            let alike: Vec<_> =
                files.iter().filter(|file| file.likeness == Likeness::Alike).collect();
            if !self.git.unapply(&stash, &alike)? {
                continue;
            }
            if !is_on_stack {
                self.git.put_on_stack(&stash)?;
            }
            let record = Record::new("git.give_back_stash").item(self.item.id);
            self.ctx
                .log
                .event(record.with(json!({"commit": stash.commit, "subject": stash.subject})))?;
            (self.show)(&format!(
                "the agent took your stash \"{}\"; it is on the stack, and left out of the work",
                stash.subject
            ));
            has_changed = true;
        }
        Ok(has_changed)
    }

    /// The files in which HEAD has someone else's stashed changes.
    pub fn paths_from_stashes(&self) -> Result<Vec<PathBuf>> {
        let files = self.taken_stashes()?.into_iter().flat_map(|taken| taken.files);
        Ok(files
            .filter(|file| file.likeness == Likeness::Alike)
            .map(|file| file.path_in_work)
            .collect())
    }

    fn taken_stashes(&self) -> Result<Vec<Taken>> {
        let git = &self.git;
        let own = self.stored_checkout()?;
        let stack = git.stashes()?;
        let created = UNIX_EPOCH + Duration::from_millis(own.created_ms.unsigned_abs());
        let mut objects = git.objects_if_stashed_since(created)?;
        objects.extend(own.stashes.iter().cloned());
        objects.extend(stack.iter().map(|stash| stash.commit.clone()));

        let mut taken = Vec::new();
        for stash in git.stashes_among(&objects)? {
            let was_seen = own.stashes.contains(&stash.commit);
            if is_items_own(&stash, &own.branch) || (!was_seen && git.may_have_made(&stash)?) {
                continue;
            }
            let is_on_stack = stack.iter().any(|entry| entry.commit == stash.commit);
            let files = git.compare_with_stash(&stash, &git.fork_point(&self.upstream_base())?)?;
            let likenesses: Vec<Likeness> = files.iter().map(|file| file.likeness).collect();
            if is_taken(&likenesses, was_seen && !is_on_stack) {
                taken.push(Taken { stash, is_on_stack, files });
            }
        }
        Ok(taken)
    }
}
