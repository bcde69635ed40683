//! Removing a worktree because the operator says so.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Ctx, guards, rescue};
use crate::audit::Record;
use crate::model::item::{Checkout, CleanupState, Item};
use crate::model::repo::Repo;
use crate::ops::control::stop;
use crate::ops::{Confirm, Question};
use crate::store::anomalies::AnomalyKind;
use crate::sys::files;

pub(in crate::ops) struct Removal {
    /// Why the branch is still there, if it is.
    pub kept_branch: Option<String>,
}

/// How much a removal may override.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Force {
    None,
    /// Unique work goes, once it has been saved.
    Work,
    /// A live session is ended too.
    Session,
}

fn record(checkout: &Checkout, force: Force) -> Record {
    Record::new("worktree.remove")
        .target(checkout.path.display())
        .with(json!({"force": force > Force::None}))
        .guarded()
}

fn consent(force: bool, checkout: &Checkout, must_type: String, confirm: Confirm) -> Result<()> {
    let text = format!(
        "Remove {} and its branch, whatever they hold? The work is saved to a rescue ref first.",
        checkout.path.display()
    );
    if force { confirm(&Question { text, must_type: Some(must_type) }) } else { Ok(()) }
}

pub fn remove_item(ctx: &Ctx, seen: &Item, force: bool, confirm: Confirm) -> Result<()> {
    let ctx = &ctx.about(seen);
    let level = if force { Force::Session } else { Force::None };
    let _lock = ctx.lock_item(seen)?;
    let item = stop::settled(ctx, seen)?;
    let checkout = item.checkout.clone().unwrap_or_default();
    ctx.log.act(record(&checkout, level).item(item.id), |detail| {
        if item.checkout.is_none() || item.cleanup_state == Some(CleanupState::Done) {
            refuse!(
                AlreadyRemoved,
                "{item} has no worktree and no branch; `robot-army worktree list` shows what \
                 there is"
            );
        }
        consent(force, &checkout, item.id.to_string(), confirm)?;
        let removal = take_away(ctx, &repo_of(ctx, &item)?, Some(&item), &checkout, level, detail)?;
        let state = if removal.kept_branch.is_some() {
            CleanupState::BranchRetained
        } else {
            CleanupState::Done
        };
        let reason = format!(
            "removed by `robot-army worktree remove`; {}",
            removal.kept_branch.as_deref().unwrap_or("its branch is gone too")
        );
        ctx.store.update_item(item.id, |item| {
            item.checkout.iter_mut().for_each(|checkout| checkout.prepared = false);
            if item.state.is_finished() {
                (item.cleanup_state, item.cleanup_reason, detail["cleanup_state"]) =
                    (Some(state), Some(reason), json!(state));
            }
        })?;
        Ok(())
    })
}

/// Saves and removes an item's checkout. The caller holds the item's lock, and updates the item.
pub(in crate::ops) fn discard(
    ctx: &Ctx,
    item: &Item,
    checkout: &Checkout,
    even_if_live: bool,
) -> Result<Removal> {
    let force = if even_if_live { Force::Session } else { Force::Work };
    ctx.log.act(record(checkout, force).item(item.id), |detail| {
        take_away(ctx, &repo_of(ctx, item)?, Some(item), checkout, force, detail)
    })
}

fn repo_of(ctx: &Ctx, item: &Item) -> Result<Repo> {
    match ctx.store.find_repo(&item.repo_key)?.filter(|repo| repo.path.join(".git").exists()) {
        Some(repo) => Ok(repo),
        None => refuse!(
            UnresolvedRepo,
            "the clone of {} is not onboarded, or has moved; onboard it again first",
            item.repo_key
        ),
    }
}

/// Removes a worktree that no item claims.
pub fn remove_path(ctx: &Ctx, path: &Path, force: bool, confirm: Confirm) -> Result<()> {
    let resolved = |path: &Path| path.canonicalize().unwrap_or(path.into());
    let mut checkout = Checkout { path: resolved(path), ..Checkout::default() };
    let level = if force { Force::Session } else { Force::None };
    let shown = checkout.path.display().to_string();
    ctx.log.act(
        record(&checkout, level).entity("worktree", shown.as_str()).with(json!({"by": "path"})),
        |detail| {
            if !checkout
                .path
                .parent()
                .is_some_and(|parent| parent.starts_with(resolved(&ctx.config.paths.worktree_root)))
            {
                refuse!(
                    OutsideRoot,
                    "{shown} is not under [paths] worktree_root, so it is not ours to remove"
                );
            }
            let claims = |item: &Item| {
                item.checkout.as_ref().is_some_and(|own| resolved(&own.path) == checkout.path)
            };
            if let Some(item) = ctx.store.items_on_disk()?.into_iter().find(claims) {
                detail["claimed_by_item"] = json!(item.id);
                refuse!(
                    Claimed,
                    "{shown} belongs to {item}; use `robot-army worktree remove {}`",
                    item.id
                );
            }
            if !checkout.path.is_dir() {
                refuse!(
                    NotADirectory,
                    "there is no folder at {shown}; see `robot-army worktree list`"
                );
            }
            for repo in ctx.store.repos()? {
                let git = ctx.ports.git(&repo);
                if git.record_of(&checkout.path)?.is_some() {
                    checkout.branch =
                        git.within(&checkout.path).current_branch()?.unwrap_or_default();
                    consent(force, &checkout, files::name(&checkout.path).into(), confirm)?;
                    return take_away(ctx, &repo, None, &checkout, level, detail).map(drop);
                }
            }
            refuse!(
                NotAWorktree,
                "{shown} is no worktree of an onboarded clone; look at it, and remove it by hand"
            )
        },
    )
}

fn take_away(
    ctx: &Ctx,
    repo: &Repo,
    item: Option<&Item>,
    checkout: &Checkout,
    force: Force,
    detail: &mut Value,
) -> Result<Removal> {
    if let Some(item) = item
        && let Some(session) = ctx.store.open_session_of(item.id)?
    {
        if force < Force::Session {
            refuse!(
                LiveSession,
                "{item} has a live session; run `robot-army cancel {}` first",
                item.id
            );
        }
        detail["forced_over_live_session"] = json!(true);
        stop::terminate(ctx, &session, "its worktree was removed")?;
    }
    let git = ctx.ports.git(repo);
    if force < Force::Session {
        guards::nobody_works_in(&checkout.path)?;
    }
    let survey = guards::survey(&git, &checkout.path)?;
    if force == Force::None {
        guards::nothing_only_here(&survey)?;
    }
    let tip = git.tip(&checkout.branch)?;
    rescue::save(ctx, &git, item, checkout, &survey, force > Force::None)?;
    (detail["worktree_already_gone"], detail["branch_already_gone"]) =
        (json!(!checkout.path.exists()), json!(tip.is_none()));
    git.remove_worktree(&checkout.path)?;
    let deleted = match tip {
        Some(tip) if force > Force::None && checkout.branch != ctx.config.base(repo).0 => {
            git.delete_branch(&checkout.branch, &tip)
        }
        _ => guards::delete_branch_if_elsewhere(
            ctx,
            repo,
            item.map_or(&[], |item| &item.pull_requests),
            &checkout.branch,
        ),
    };
    let kept_branch = deleted.err().map(|why| format!("{} is kept: {why:#}", checkout.branch));
    (detail["worktree_removed"], detail["branch_deleted"], detail["refused"]) =
        (json!(true), json!(kept_branch.is_none()), json!(false));
    ctx.tell(format!(
        "{} is removed; {}",
        checkout.path.display(),
        kept_branch.as_deref().unwrap_or("so is its branch")
    ));
    Ok(Removal { kept_branch })
}

/// Forgets our worktrees whose folders were deleted by hand. Their branches stay.
pub fn prune(ctx: &Ctx) -> Result<()> {
    for item in ctx.store.items_on_disk()? {
        let Some(checkout) = item
            .checkout
            .as_ref()
            .filter(|checkout| item.should_have_worktree() && !checkout.path.exists())
        else {
            continue;
        };
        ctx.for_item("worktree.prune", &item, |ctx| {
            let _lock = ctx.lock_item(&item)?;
            let git = ctx.ports.git(&repo_of(ctx, &item)?);
            let record =
                Record::new("worktree.prune").item(item.id).target(checkout.path.display());
            ctx.log.act(record, |_| {
                guards::survey(&git, &checkout.path)?;
                git.forget_worktree(&checkout.path)
            })?;
            ctx.store.update_item(item.id, |item| {
                item.checkout.iter_mut().for_each(|checkout| checkout.prepared = false)
            })?;
            ctx.store.set_anomaly(AnomalyKind::PrunableWorktree, &item.id.to_string(), None)?;
            ctx.tell(format!(
                "{} is forgotten; {} is kept",
                checkout.path.display(),
                checkout.branch
            ));
            Ok(())
        })?;
    }
    Ok(())
}
