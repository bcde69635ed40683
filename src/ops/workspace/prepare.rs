//! Giving an item its worktree: a new one, or the one that it has, exactly as it is.
//!
//! The checkout is recorded before anything is made, and again after each stage, so a preparation
//! that is killed can be rolled back or finished.

use anyhow::{Result, bail};
use serde_json::json;

use super::destroy::{self, Owner, Save, Target, destroy};
use super::{candidate, guards, stash, steps};
use crate::audit::Record;
use crate::model::item::change::CheckoutChange;
use crate::model::item::{Checkout, Item, Preparation};
use crate::model::naming::{self, Stem};
use crate::model::repo::Repo;
use crate::model::speckit::Progress;
use crate::model::time::Time;
use crate::model::trouble::{Cause, Part, Problem};
use crate::ops::Ctx;
use crate::ports::git::{Destruction, Git};
use crate::ports::{Reach, speckit};
use crate::sys::{files, job};

pub struct Prepared {
    pub checkout: Checkout,
    /// Some `post_create` step ran, which may have taken long.
    pub ran_steps: bool,
}

/// The caller holds the item's lock.
pub fn prepare(ctx: &Ctx, repo: &Repo, item: &Item, base_commit: &str) -> Result<Prepared> {
    candidate::clear_up(ctx, item)?;
    let item = &discard_failed_attempt(ctx, repo, item)?;
    let prepared = make_ready(ctx, repo, item, base_commit)?;
    stash::note(ctx, &ctx.ports.git(repo), item)?;
    Ok(prepared)
}

fn make_ready(ctx: &Ctx, repo: &Repo, item: &Item, base_commit: &str) -> Result<Prepared> {
    if let Some(checkout) = &item.checkout
        && checkout.is_prepared()
        && checkout.path.exists()
    {
        return Ok(Prepared { checkout: checkout.clone(), ran_steps: false });
    }

    let mut checkout = choose(ctx, repo, item, base_commit)?;
    let is_empty = files::list(&checkout.path)?.is_empty();
    let stage = if is_empty { Preparation::AddingWorktree } else { Preparation::Unfinished };
    record(ctx, item, &mut checkout, stage)?;

    let detail = json!({"branch": checkout.branch, "base_commit": checkout.base_commit});
    let intent = Record::new("worktree.prepare").item(item.id).target(checkout.path.display());
    let ran_steps = ctx.ports.effect(Reach::Disk, intent.with(detail), |_| {
        add_worktree(ctx, repo, item, &checkout)?;
        record(ctx, item, &mut checkout, Preparation::Unfinished)?;
        ctx.ports.spawner().port_block(&checkout.path)?;
        steps::post_create(ctx, repo, item, &checkout)?;
        Ok(!ctx.config.post_create(&repo.key).is_empty())
    });
    let ran_steps = ran_steps.map_err(|error| {
        if job::was_killed(&error) {
            return error;
        }
        Problem::of(&error, Part::Preparation.of(&repo.key), Cause::PreparationFailed).into()
    })?;

    if checkout.speckit.is_none() && speckit::is_used_in(&checkout.path) {
        let baseline = speckit::features(&checkout.path)?;
        checkout.speckit = Some(Progress { baseline, reached: None });
    }
    record(ctx, item, &mut checkout, Preparation::Finished)?;
    Ok(Prepared { checkout, ran_steps: ran_steps.unwrap_or(false) })
}

fn record(ctx: &Ctx, item: &Item, checkout: &mut Checkout, stage: Preparation) -> Result<()> {
    checkout.preparation = stage;
    ctx.store.change_item(item.id, CheckoutChange::Recorded(checkout.clone()))?;
    Ok(())
}

/// The checkout to prepare: the item's own if anything of it is worth keeping, else a new one.
fn choose(ctx: &Ctx, repo: &Repo, item: &Item, base_commit: &str) -> Result<Checkout> {
    let git = &ctx.ports.git(repo);
    let Some(checkout) = &item.checkout else { return plan(ctx, git, item, base_commit) };
    if item.attempts > 0 && git.tip(&checkout.branch)?.is_none() {
        // Its branch was removed as safe, so its work is on the remote or on the base.
        let pushed = git.commit_of(&git.at_push_remote().upstream(&checkout.branch))?;
        return Ok(Checkout {
            base_commit: pushed.unwrap_or(base_commit.into()),
            ..checkout.clone()
        });
    }
    if roll_back(ctx, repo, item, checkout)? {
        plan(ctx, git, item, base_commit)
    } else {
        Ok(checkout.clone())
    }
}

fn add_worktree(ctx: &Ctx, repo: &Repo, item: &Item, checkout: &Checkout) -> Result<()> {
    let git = ctx.ports.git(repo);
    if checkout.path.join(".git").exists() {
        return Ok(());
    }
    // For a first start, `plan` has just found that there is no such branch.
    let is_first_start = item.attempts == 0 && !item.is_requested && item.checkout.is_none();
    let is_new_branch = is_first_start || git.tip(&checkout.branch)?.is_none();
    let added = git.add_worktree(checkout, is_new_branch);
    if added.is_err() {
        roll_back(ctx, repo, item, checkout)?;
    }
    added
}

/// A failed attempt was saved when it failed. Whatever has changed there since is saved too.
fn discard_failed_attempt(ctx: &Ctx, repo: &Repo, item: &Item) -> Result<Item> {
    let (Some(_), Some(checkout)) = (&item.build.failed_tip, &item.checkout) else {
        return Ok(item.clone());
    };
    let git = ctx.ports.git(repo);
    let target = Target { repo, owner: Owner::Item(item), checkout };

    let survey = git.survey(&checkout.path)?;
    let tip = git.tip(&checkout.branch)?;
    let is_untouched = survey.uncommitted.is_empty()
        && survey.inner_work.is_empty()
        && !survey.has_detached_commits
        && tip == item.build.failed_tip;
    if !is_untouched {
        guards::nobody_works_in(ctx, repo, &checkout.path)?;
    }
    // A reset can save the files of submodules, which a removal refuses to touch.
    if let Some(tip) = &tip
        && !survey.inner_work.is_empty()
        && checkout.path.exists()
    {
        destroy(ctx, target, Destruction::Reset { to: tip, brought: &[] }, Save::WhatIsLost)?;
    }
    guards::survey(&git, &checkout.path)?;
    destroy::discard(ctx, target)?;
    ctx.store.change_item(item.id, CheckoutChange::Discarded)
}

/// Names a new checkout. Work that is already there, of which we know nothing, means that an agent
/// has been at this item before, so only a person may start another.
fn plan(ctx: &Ctx, git: &Git, item: &Item, base_commit: &str) -> Result<Checkout> {
    let prefix = &ctx.config.of(&item.repo_key).worker.branch_prefix;
    let path = naming::worktree(&ctx.config.paths.worktree_root, item);
    let mut branches = git.branches_named(&naming::branch_stem(prefix, Stem::of(item)))?;
    if !branches.is_empty() {
        let other_items = ctx.store.branches_in(&item.repo_key, item.id)?;
        branches.retain(|(branch, _)| !other_items.contains(branch));
    }

    let is_known = item.is_requested || item.attempts > 0;
    if !is_known && (path.exists() || !branches.is_empty()) {
        let found = match branches.first() {
            Some((branch, _)) => format!("the branch {branch}"),
            None => path.display().to_string(),
        };
        bail!(
            "{found} already exists, and there is no record of it; `robot-army retry {}` starts \
             an agent there",
            item.id
        );
    }
    if path.exists() && git.record_of(&path)?.is_none() && !files::list(&path)?.is_empty() {
        bail!(
            "{} is in the way, and is no worktree of this clone; move it, then retry",
            path.display()
        );
    }

    let branch = match branches.into_iter().find(|(_, is_local)| *is_local) {
        Some((branch, _)) => branch,
        None => naming::branch(prefix, Stem::of(item), &item.title),
    };
    Ok(Checkout {
        path,
        branch,
        base_commit: base_commit.into(),
        created_ms: Time::now().0,
        ..Checkout::default()
    })
}

/// Undoes a preparation that did not finish, unless there is work in it. Says whether it did.
fn roll_back(ctx: &Ctx, repo: &Repo, item: &Item, checkout: &Checkout) -> Result<bool> {
    let git = ctx.ports.git(repo);
    let target = Target { repo, owner: Owner::Item(item), checkout };
    let tip = git.tip(&checkout.branch)?;
    if git.is_unfinished(checkout)? {
        destroy(ctx, target, Destruction::RemoveWorktree, Save::WhatIsLost)?;
    }
    let has_commits = tip.as_ref().is_some_and(|tip| *tip != checkout.base_commit);
    if checkout.path.exists() || has_commits {
        return Ok(false);
    }
    // A branch that is checked out elsewhere is someone else's.
    if let Some(tip) = tip
        && git.checked_out_at(&checkout.branch)?.is_none()
    {
        destroy(ctx, target, Destruction::DeleteBranch { tip: &tip }, Save::WhatIsLost)?;
    }
    ctx.store.change_item(item.id, CheckoutChange::Discarded)?;
    Ok(true)
}
