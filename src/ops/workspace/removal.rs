//! Removing a worktree and its branch on request. Whatever is forced is saved to a rescue first.

use anyhow::Result;
use serde_json::{Value, json};

use super::destroy::{Owner, Save, Target, destroy};
use super::guards;
use crate::audit::Record;
use crate::model::item::{Checkout, Item};
use crate::model::repo::Repo;
use crate::ops::{Ctx, sessions};
use crate::ports::git::{Destruction, folders};
use crate::sys::files;

pub struct Removal {
    /// Why the branch is still there, if it is.
    pub kept_branch: Option<String>,
}

/// How much a removal may override.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Force {
    None,
    /// Unique work goes, once it has been saved.
    Work,
    /// A live session is ended too.
    Session,
}

/// The log's record of a removal.
pub fn record(checkout: &Checkout, force: Force) -> Record {
    let detail = json!({"force": force > Force::None});
    Record::new("worktree.remove").target(checkout.path.display()).with(detail).guarded()
}

/// Removes an item's checkout, and logs that. The caller holds the item's lock, and changes the
/// item.
pub fn discard(ctx: &Ctx, item: &Item, checkout: &Checkout, force: Force) -> Result<Removal> {
    ctx.log.act(record(checkout, force).item(item.id), |detail| {
        remove(ctx, &repo_of(ctx, item)?, Some(item), checkout, force, detail)
    })
}

/// The item's repository, or a refusal if its clone is not to be had.
pub fn repo_of(ctx: &Ctx, item: &Item) -> Result<Repo> {
    match ctx.store.find_repo(&item.repo_key)? {
        Some(repo) if folders::is_checkout(&repo.path)? => Ok(repo),
        _ => refuse!(
            UnresolvedRepo,
            "the clone of {} is not onboarded, or has moved; onboard it again first",
            item.repo_key
        ),
    }
}

/// Removes the checkout of an item, or of none. `detail` is that of the caller's `record`.
pub fn remove(
    ctx: &Ctx,
    repo: &Repo,
    item: Option<&Item>,
    checkout: &Checkout,
    force: Force,
    detail: &mut Value,
) -> Result<Removal> {
    if let Some(item) = item {
        end_session(ctx, item, force, detail)?;
    }
    if force < Force::Session {
        guards::nobody_works_in(ctx, repo, &checkout.path)?;
    }
    let git = ctx.ports.git(repo);
    let survey = guards::survey(&git, &checkout.path)?;
    let tip = git.tip(&checkout.branch)?;
    if force == Force::None {
        guards::nothing_only_here(&survey)?;
    }
    detail["worktree_already_gone"] = json!(!checkout.path.exists());
    detail["branch_already_gone"] = json!(tip.is_none());
    let owner = match item {
        Some(item) => Owner::Item(item),
        None => Owner::NoItem { reference: files::name(&checkout.path) },
    };
    let target = Target { repo, owner, checkout };
    let save = if force == Force::None { Save::WhatIsLost } else { Save::Everything };
    destroy(ctx, target, Destruction::RemoveWorktree, save)?;

    let may_force_branch = force > Force::None && checkout.branch != ctx.config.base(repo).0;
    let deleted = match tip {
        Some(tip) if may_force_branch => {
            destroy(ctx, target, Destruction::DeleteBranch { tip: &tip }, Save::WhatIsLost)
        }
        _ => {
            let pulls = item.map_or(&[][..], |item| &item.pull_requests);
            guards::delete_branch_if_elsewhere(ctx, target, pulls)
        }
    };
    let kept_branch = deleted.err().map(|why| format!("{} is kept: {why:#}", checkout.branch));
    detail["worktree_removed"] = json!(true);
    detail["branch_deleted"] = json!(kept_branch.is_none());
    detail["refused"] = json!(false);
    let branch = kept_branch.as_deref().unwrap_or("so is its branch");
    ctx.tell(format!("{} is removed; {branch}", checkout.path.display()));
    Ok(Removal { kept_branch })
}

fn end_session(ctx: &Ctx, item: &Item, force: Force, detail: &mut Value) -> Result<()> {
    let Some(session) = ctx.store.open_session_of(item.id)? else { return Ok(()) };
    if force < Force::Session {
        refuse!(
            LiveSession,
            "{item} has a live session; run `robot-army cancel {}` first",
            item.id
        );
    }
    detail["forced_over_live_session"] = json!(true);
    sessions::terminate(ctx, &session, "its worktree was removed")
}
