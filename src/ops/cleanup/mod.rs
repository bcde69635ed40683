//! Giving the disk back. Only what is provably elsewhere is destroyed; the rest is kept, or saved
//! first.

pub mod expire;
mod guards;
pub mod remove;
pub mod rescue;

use anyhow::Result;
use serde_json::json;

use super::Ctx;
use super::pass::Pass;
use crate::audit::Record;
use crate::model::fault::Code;
use crate::model::item::{Checkout, CleanupState, Item, State};
use crate::model::time::Time;
use crate::ports::Reach;

pub fn cleanup(ctx: &Ctx) -> Result<()> {
    Pass::Cleanup.alone(ctx, || {
        if !ctx.config.cleanup.on_issue_close {
            return Ok(());
        }
        for item in ctx.store.items_on_disk()? {
            let is_due = item.cleanup_state.is_none_or(|state| state == CleanupState::Skipped)
                || item.backoff.is_over(Time::now());
            let is_restored = item.cleanup_reason.as_deref() == Some(rescue::RESTORED);
            if item.state == State::Done && item.level == ctx.store.level && is_due && !is_restored
            {
                ctx.for_item("cleanup.error", &item, |ctx| match consider(ctx, &item, false) {
                    Err(error) if Code::Busy.is_behind(&error) => Ok(()),
                    other => other,
                })?;
            }
        }
        Ok(())
    })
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
    consider(&ctx.about(item), item, true)
}

fn consider(ctx: &Ctx, seen: &Item, was_asked: bool) -> Result<()> {
    let _lock = ctx.lock_item(seen)?;
    let item = ctx.store.item(seen.id)?;
    let Some(checkout) = item
        .checkout
        .as_ref()
        .filter(|_| item.state.is_finished() && item.cleanup_state != Some(CleanupState::Done))
    else {
        ctx.tell(format!("{item} has nothing to clean up"));
        return Ok(());
    };
    let (state, reason) = match ctx.store.open_session_of(item.id)? {
        Some(_) => (CleanupState::Skipped, "its session is live".into()),
        None => clear(ctx, &item, checkout)
            .unwrap_or_else(|error| (CleanupState::Retained, ctx.log.scrub(&format!("{error:#}")))),
    };
    ctx.store.write(|| {
        if was_asked
            || (Some(state), Some(&reason)) != (item.cleanup_state, item.cleanup_reason.as_ref())
        {
            let detail = json!({
                "state": state,
                "reason": reason,
                "worktree": checkout.path,
                "branch": checkout.branch,
            });
            let record = Record::new(if state.keeps_something() {
                "cleanup.retained"
            } else {
                "cleanup.considered"
            })
            .item(item.id)
            .with(detail);
            ctx.log.event(record)?;
            ctx.tell(format!("{item} cleanup is {state}: {reason}"));
        }
        ctx.store.update_item(item.id, |item| {
            (item.cleanup_state, item.cleanup_reason) = (Some(state), Some(reason));
            if state != CleanupState::Skipped {
                item.backoff = item.backoff.after_failure(Time::now());
            }
        })
    })?;
    super::fleet::claims::maintain_or_warn(ctx, &item);
    Ok(())
}

/// Removes what the guards allow. An error means that the worktree is kept, and says why.
fn clear(ctx: &Ctx, item: &Item, checkout: &Checkout) -> Result<(CleanupState, String)> {
    let repo = ctx.store.repo(&item.repo_key)?;
    super::reconcile::clones::verify(ctx, &repo)?;
    let git = ctx.ports.git(&repo);
    if checkout.path.exists() || git.record_of(&checkout.path)?.is_some() {
        guards::nobody_works_in(&checkout.path)?;
        let survey = guards::survey(&git, &checkout.path)?;
        guards::nothing_only_here(&survey)?;
        let record = Record::new("cleanup.remove").item(item.id).target(checkout.path.display());
        ctx.ports.effect(Reach::Disk, record, |_| {
            rescue::save(ctx, &git, Some(item), checkout, &survey, false)?;
            git.remove_worktree(&checkout.path)
        })?;
    }
    Ok(
        match guards::delete_branch_if_elsewhere(ctx, &repo, &item.pull_requests, &checkout.branch)
        {
            Ok(()) => (CleanupState::Done, "its worktree and its branch are gone".into()),
            Err(why) => (
                CleanupState::BranchRetained,
                ctx.log
                    .scrub(&format!("its worktree is gone; {} is kept: {why:#}", checkout.branch)),
            ),
        },
    )
}
