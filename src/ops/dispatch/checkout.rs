//! Giving an item its worktree: a new one, or the one that it has, exactly as it is.

use anyhow::{Result, bail};
use serde_json::json;

use super::steps;
use crate::audit::Record;
use crate::model::item::{Checkout, Item};
use crate::model::naming;
use crate::model::repo::Repo;
use crate::model::speckit::Progress;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ops::cleanup::remove;
use crate::ports::git::Git;
use crate::ports::{Reach, speckit};
use crate::sys::files;

/// Gives the checkout, and whether any `post_create` step ran.
pub fn provide(ctx: &Ctx, repo: &Repo, item: &Item, base_commit: &str) -> Result<(Checkout, bool)> {
    let git = ctx.ports.git(repo);
    let item = &discard_if_spoiled(ctx, &git, item)?;
    let mut checkout = match &item.checkout {
        Some(checkout) if checkout.prepared && checkout.path.exists() => {
            return Ok((checkout.clone(), false));
        }
        Some(checkout) if item.attempts > 0 && git.tip(&checkout.branch)?.is_none() => {
            // Its branch was removed as safe, so its work is on the remote or on the base.
            let pushed = git.commit_of(&git.upstream(&checkout.branch))?;
            Checkout { base_commit: pushed.unwrap_or(base_commit.into()), ..checkout.clone() }
        }
        Some(checkout) if !roll_back(ctx, &git, item, checkout)? => checkout.clone(),
        _ => plan(ctx, &git, item, base_commit)?,
    };
    checkout.prepared = false;
    checkout.is_being_added = files::list(&checkout.path)?.is_empty();
    let record = |checkout: &Checkout| {
        ctx.store.update_item(item.id, |item| {
            (item.checkout, item.cleanup_state, item.cleanup_reason) =
                (Some(checkout.clone()), None, None)
        })
    };
    record(&checkout)?;
    let detail = json!({"branch": checkout.branch, "base_commit": checkout.base_commit});
    let ran_steps = ctx.ports.effect(
        Reach::Disk,
        Record::new("worktree.prepare").item(item.id).target(checkout.path.display()).with(detail),
        |_| {
            if !checkout.path.join(".git").exists() {
                let is_first = item.attempts == 0 && !item.vouched && item.checkout.is_none();
                let is_new = is_first || git.tip(&checkout.branch)?.is_none();
                if let Err(error) = git.add_worktree(&checkout, is_new) {
                    roll_back(ctx, &git, item, &checkout)?;
                    return Err(error);
                }
            }
            checkout.is_being_added = false;
            record(&checkout)?;
            steps::run(ctx, repo, item, &checkout)
        },
    )?;
    (checkout.prepared, checkout.is_being_added) = (true, false);
    if checkout.speckit.is_none() && speckit::commands(&checkout.path).is_some() {
        checkout.speckit =
            Some(Progress { baseline: speckit::features(&checkout.path)?, reached: None });
    }
    record(&checkout)?;
    Ok((checkout, ran_steps.unwrap_or(false)))
}

/// A failed attempt was saved when it failed. Whatever has changed there since is saved too.
fn discard_if_spoiled(ctx: &Ctx, git: &Git, item: &Item) -> Result<Item> {
    let Some((saved, checkout)) = item.build.failed_tip.as_ref().zip(item.checkout.as_ref()) else {
        return Ok(item.clone());
    };
    let survey = git.survey(&checkout.path)?;
    if survey.uncommitted.is_empty()
        && survey.inner_work.is_empty()
        && !survey.has_detached_commits
        && git.tip(&checkout.branch)?.as_ref() == Some(saved)
    {
        git.remove_worktree(&checkout.path)?;
        git.delete_branch(&checkout.branch, saved)?;
    } else {
        remove::discard(ctx, item, checkout, false)?;
    }
    ctx.store.update_item(item.id, |item| (item.checkout, item.build.failed_tip) = (None, None))
}

/// Names a new checkout. Work that is already there, of which we know nothing, means that an agent
/// has been at this item before, so only a person may start another.
fn plan(ctx: &Ctx, git: &Git, item: &Item, base_commit: &str) -> Result<Checkout> {
    let prefix = &ctx.config.of(&item.repo_key).worker.branch_prefix;
    let path = naming::worktree(&ctx.config.paths.worktree_root, item);
    let stem = naming::branch_stem(prefix, item);
    let mut branches = git.branches_named(&stem)?;
    if !branches.is_empty() {
        let others = ctx.store.branches_in(&item.repo_key, item.id)?;
        branches.retain(|(branch, _)| !others.contains(branch));
    }
    let is_known = item.vouched || item.attempts > 0;
    if !is_known && (path.exists() || !branches.is_empty()) {
        let found = branches
            .first()
            .map_or(path.display().to_string(), |(branch, _)| format!("the branch {branch}"));
        bail!(
            "{found} already exists, and there is no record of it; `robot-army retry {}` starts \
             an agent there",
            item.id
        );
    }
    let local = branches.into_iter().find(|(_, is_local)| *is_local).map(|(branch, _)| branch);
    let branch = local.unwrap_or_else(|| naming::branch(prefix, item));
    if path.exists() && git.record_of(&path)?.is_none() && !files::list(&path)?.is_empty() {
        bail!(
            "{} is in the way, and is no worktree of this clone; move it, then retry",
            path.display()
        );
    }
    Ok(Checkout {
        path,
        branch,
        base_commit: base_commit.into(),
        created_ms: Time::now().0,
        ..Checkout::default()
    })
}

/// Undoes a preparation that did not finish, unless there is work in it. Says whether it did.
fn roll_back(ctx: &Ctx, git: &Git, item: &Item, checkout: &Checkout) -> Result<bool> {
    let tip = git.tip(&checkout.branch)?;
    // A git that is stopped drops its record, but can leave files that its child was still writing.
    let is_residue = checkout.is_being_added && git.record_of(&checkout.path)?.is_none();
    if is_residue || git.is_half_made(&checkout.path)? {
        git.remove_worktree(&checkout.path)?;
    }
    if checkout.path.exists() || tip.as_ref().is_some_and(|tip| *tip != checkout.base_commit) {
        return Ok(false);
    }
    if let Some(tip) = tip {
        git.delete_branch(&checkout.branch, &tip)?;
    }
    ctx.store.update_item(item.id, |item| item.checkout = None).map(|_| true)
}
