//! `worktree remove` and `worktree prune`. They touch nothing outside `worktree_root`, and a forced
//! removal must be confirmed by name.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::audit::Record;
use crate::model::item::change::CheckoutChange;
use crate::model::item::{Checkout, CleanupState, Item};
use crate::ops::workspace::guards;
use crate::ops::workspace::removal::{self, Force};
use crate::ops::{Confirm, Ctx, Question, sessions};
use crate::store::anomalies::AnomalyKind;
use crate::sys::files;

/// The operator's `--force` ends a live session too.
fn force_of(is_forced: bool) -> Force {
    if is_forced { Force::Session } else { Force::None }
}

fn confirm_force(checkout: &Checkout, must_type: String, confirm: Confirm) -> Result<()> {
    let text = format!(
        "Remove {} and its branch, whatever they hold? The work is saved to a rescue ref first.",
        checkout.path.display()
    );
    confirm(&Question { text, must_type: Some(must_type) })
}

pub fn remove_item(ctx: &Ctx, seen: &Item, is_forced: bool, confirm: Confirm) -> Result<()> {
    let ctx = &ctx.about(seen);
    let force = force_of(is_forced);
    let _lock = ctx.lock_item(seen)?;
    let item = sessions::settled(ctx, seen)?;
    let checkout = item.checkout.clone().unwrap_or_default();
    ctx.log.act(removal::record(&checkout, force).item(item.id), |detail| {
        if item.checkout.is_none() || item.cleanup_state() == Some(CleanupState::Done) {
            refuse!(AlreadyRemoved, "{item} has no worktree and no branch; `robot-army worktree list` shows what there is");
        }
        if is_forced {
            confirm_force(&checkout, item.id.to_string(), confirm)?;
        }
        let repo = removal::repo_of(ctx, &item)?;
        let removal = removal::remove(ctx, &repo, Some(&item), &checkout, force, detail)?;

        let (state, branch) = match &removal.kept_branch {
            Some(why) => (CleanupState::BranchRetained, why.as_str()),
            None => (CleanupState::Done, "its branch is gone too"),
        };
        ctx.store.write(|| {
            let item = ctx.store.change_item(item.id, CheckoutChange::WorktreeRemoved)?;
            if item.state.is_finished() {
                let reason = format!("removed by `robot-army worktree remove`; {branch}");
                ctx.store.change_item(item.id, CheckoutChange::CleanedByOperator(state, reason))?;
                detail["cleanup_state"] = json!(state);
            }
            Ok(())
        })
    })
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or(path.into())
}

/// Removes a worktree that no item claims.
pub fn remove_path(ctx: &Ctx, path: &Path, is_forced: bool, confirm: Confirm) -> Result<()> {
    let force = force_of(is_forced);
    let mut checkout = Checkout { path: resolved(path), ..Checkout::default() };
    let shown = checkout.path.display().to_string();
    let record = removal::record(&checkout, force).entity("worktree", shown.as_str());
    ctx.log.act(record.with(json!({"by": "path"})), |detail| {
        check_is_orphan(ctx, &checkout.path, detail)?;
        for repo in ctx.store.repos()? {
            let git = ctx.ports.git(&repo);
            if git.record_of(&checkout.path)?.is_none() {
                continue;
            }
            checkout.branch = git.within(&checkout.path).current_branch()?.unwrap_or_default();
            if is_forced {
                confirm_force(&checkout, files::name(&checkout.path).into(), confirm)?;
            }
            removal::remove(ctx, &repo, None, &checkout, force, detail)?;
            return Ok(());
        }
        refuse!(
            NotAWorktree,
            "{shown} is no worktree of an onboarded clone; look at it, and remove it by hand"
        )
    })
}

fn check_is_orphan(ctx: &Ctx, path: &Path, detail: &mut Value) -> Result<()> {
    let shown = path.display();
    let root = resolved(&ctx.config.paths.worktree_root);
    if !path.parent().is_some_and(|parent| parent.starts_with(root)) {
        refuse!(
            OutsideRoot,
            "{shown} is not under [paths] worktree_root, so it is not ours to remove"
        );
    }
    for (claimed, id) in ctx.store.claimed_worktrees()? {
        if resolved(&claimed) == path {
            detail["claimed_by_item"] = json!(id);
            let item = ctx.store.item(id)?;
            refuse!(Claimed, "{shown} belongs to {item}; use `robot-army worktree remove {id}`");
        }
    }
    if !path.is_dir() {
        refuse!(NotADirectory, "there is no folder at {shown}; see `robot-army worktree list`");
    }
    Ok(())
}

/// Forgets our worktrees whose folders were deleted by hand. Their branches stay.
pub fn prune(ctx: &Ctx) -> Result<()> {
    for item in ctx.store.items_on_disk()? {
        if let Some(checkout) = &item.checkout
            && item.should_have_worktree()
            && !checkout.path.exists()
        {
            ctx.for_item("worktree.prune", &item, |ctx| forget(ctx, &item, checkout))?;
        }
    }
    Ok(())
}

fn forget(ctx: &Ctx, item: &Item, checkout: &Checkout) -> Result<()> {
    let _lock = ctx.lock_item(item)?;
    let git = ctx.ports.git(&removal::repo_of(ctx, item)?);
    let record = Record::new("worktree.prune").item(item.id).target(checkout.path.display());
    ctx.log.act(record, |_| {
        guards::survey(&git, &checkout.path)?;
        git.forget_worktree(&checkout.path)
    })?;
    ctx.store.change_item(item.id, CheckoutChange::WorktreeRemoved)?;
    ctx.store.set_anomaly(AnomalyKind::PrunableWorktree, &item.id.to_string(), None)?;
    ctx.tell(format!("{} is forgotten; {} is kept", checkout.path.display(), checkout.branch));
    Ok(())
}
