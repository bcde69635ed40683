//! Giving the disk back once an item is finished. Only what is provably elsewhere is removed. What
//! is kept says why, and is looked at again after a back-off.

pub mod expire;
pub mod restore;
pub mod worktree;

use anyhow::Result;
use serde_json::json;

use super::integrity::clones;
use super::workspace::destroy::{Owner, Save, Target, destroy};
use super::workspace::guards;
use super::{Ctx, claims};
use crate::audit::Record;
use crate::model::fault::Code;
use crate::model::item::change::CheckoutChange;
use crate::model::item::{Checkout, CleanupState, Item, State};
use crate::model::time::Time;
use crate::model::trouble::Part;
use crate::ports::Reach;
use crate::ports::git::Destruction;

#[derive(Clone, Copy, PartialEq)]
enum Asker {
    /// It tells only of what is new.
    Pass,
    Operator,
}

/// The cleanup pass. The caller holds its lock.
pub fn clean_up_done(ctx: &Ctx) -> Result<()> {
    if !ctx.config.cleanup.on_issue_close {
        return Ok(());
    }
    for item in ctx.store.items_on_disk()? {
        let is_due = item.cleanup.as_ref().is_none_or(|cleanup| cleanup.is_due(Time::now()));
        let is_wanted = item.state == State::Done && item.level == ctx.store.level && is_due;
        // Only the remote can show that a branch is not the last copy.
        if is_wanted && ctx.store.trouble(&Part::Remote.of(&item.repo_key))?.is_none() {
            ctx.for_item("cleanup.error", &item, |ctx| match consider(ctx, &item, Asker::Pass) {
                Err(error) if Code::Busy.is_behind(&error) => Ok(()),
                other => other,
            })?;
        }
    }
    Ok(())
}

pub fn cleanup_item(ctx: &Ctx, item: &Item) -> Result<()> {
    if !item.state.is_finished() {
        refuse!(
            WrongState,
            "{item} is {}, and only finished work is cleaned up; see `robot-army worktree remove \
             --help`",
            item.state
        );
    }
    consider(&ctx.about(item), item, Asker::Operator)
}

fn consider(ctx: &Ctx, seen: &Item, asker: Asker) -> Result<()> {
    let _lock = ctx.lock_item(seen)?;
    let item = ctx.store.item(seen.id)?;
    let is_wanted = item.state.is_finished() && item.cleanup_state() != Some(CleanupState::Done);
    let checkout = match &item.checkout {
        Some(checkout) if is_wanted => checkout,
        _ => {
            ctx.tell(format!("{item} has nothing to clean up"));
            return Ok(());
        }
    };

    let (state, reason) = if ctx.store.open_session_of(item.id)?.is_some() {
        (CleanupState::Skipped, "its session is live".into())
    } else {
        clear(ctx, &item, checkout)
            .unwrap_or_else(|why| (CleanupState::Retained, format!("{why:#}")))
    };
    let reason = ctx.log.scrub(&reason);
    let is_as_before = item
        .cleanup
        .as_ref()
        .is_some_and(|before| before.state() == state && before.reason() == reason);
    ctx.store.write(|| {
        if asker == Asker::Operator || !is_as_before {
            let action =
                if state.keeps_something() { "cleanup.retained" } else { "cleanup.considered" };
            ctx.log.event(Record::new(action).item(item.id).with(json!({
                "state": state,
                "reason": reason,
                "worktree": checkout.path,
                "branch": checkout.branch,
            })))?;
            ctx.tell(format!("{item} cleanup is {state}: {reason}"));
        }
        ctx.store.change_item(item.id, CheckoutChange::CleanupTried(state, reason))
    })?;
    claims::maintain_or_warn(ctx, &item);
    Ok(())
}

/// Removes what the guards allow. An error means that the worktree is kept, and says why.
fn clear(ctx: &Ctx, item: &Item, checkout: &Checkout) -> Result<(CleanupState, String)> {
    let repo = ctx.store.repo(&item.repo_key)?;
    clones::verify(ctx, &repo)?;
    let git = ctx.ports.git(&repo);
    let target = Target { repo: &repo, owner: Owner::Item(item), checkout };
    if checkout.path.exists() || git.record_of(&checkout.path)?.is_some() {
        guards::nobody_works_in(ctx, &repo, &checkout.path)?;
        let survey = guards::survey(&git, &checkout.path)?;
        guards::nothing_only_here(&survey)?;
        let record = Record::new("cleanup.remove").item(item.id).target(checkout.path.display());
        ctx.ports.effect(Reach::Disk, record, |_| {
            destroy(ctx, target, Destruction::RemoveWorktree, Save::WhatIsLost)
        })?;
    }
    let branch = &checkout.branch;
    Ok(match guards::delete_branch_if_elsewhere(ctx, target, &item.pull_requests) {
        Ok(()) => (CleanupState::Done, "its worktree and its branch are gone".into()),
        Err(why) => (
            CleanupState::BranchRetained,
            format!("its worktree is gone; {branch} is kept: {why:#}"),
        ),
    })
}
