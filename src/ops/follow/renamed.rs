//! Finding an item's pull request when its agent has pushed under another branch name.
//!
//! What is the item's own may be merged by us, so a name proves nothing: the commits must have been
//! made in its worktree.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::change::CheckoutChange;
use crate::model::item::{Checkout, Item, Pull};
use crate::ops::Ctx;
use crate::ports::forge::Progress;
use crate::ports::git::folders;

/// The branch that its worktree is on, if that is not the one that we made.
pub fn other_branch(item: &Item) -> Option<String> {
    let checkout = agents_checkout(item)?;
    folders::branch_of(&checkout.path).filter(|branch| *branch != checkout.branch)
}

/// A pipeline returns to our branch, and pushes that itself.
fn agents_checkout(item: &Item) -> Option<&Checkout> {
    item.checkout.as_ref().filter(|_| !item.build.is_unattended)
}

/// Marks the pull requests from other branches that are the item's own.
pub fn recognise(ctx: &Ctx, item: &Item, progress: &mut Progress) -> Result<()> {
    for (number, branch) in &progress.from_other_branches {
        let Some(pull) = progress.pulls.iter_mut().find(|pull| pull.number == *number) else {
            continue;
        };
        pull.ours = match item.pull_requests.iter().find(|known| known.number == *number) {
            Some(known) if known.ours || known.head == pull.head => known.ours,
            _ => adopt_if_own(ctx, item, pull, branch)?,
        };
    }
    Ok(())
}

/// Says whether it is the item's own. A branch that was renamed becomes the item's branch.
fn adopt_if_own(ctx: &Ctx, item: &Item, pull: &Pull, branch: &str) -> Result<bool> {
    let Some(checkout) = agents_checkout(item) else { return Ok(false) };
    let repo = ctx.store.repo(&item.repo_key)?;
    let base = ctx.config.base(&repo).0;
    if branch == base || !folders::is_checkout(&checkout.path)? {
        return Ok(false);
    }
    let git = ctx.ports.git(&repo).within(&checkout.path);
    if !git.was_begun_and_ended_here(&pull.head, &git.base_commit(base)?)? {
        return Ok(false);
    }
    if other_branch(item).as_deref() == Some(branch) && git.tip(&checkout.branch)?.is_none() {
        ctx.store.write(|| {
            let detail = json!({"from": checkout.branch, "to": branch});
            ctx.log.event(Record::new("work_item.branch").item(item.id).with(detail))?;
            ctx.store.change_item(item.id, CheckoutChange::BranchRenamed(branch.into()))
        })?;
    }
    Ok(true)
}
