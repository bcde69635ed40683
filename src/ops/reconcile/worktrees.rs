//! Worktrees that no item claims, and claimed ones that have gone. A repository's folder is looked
//! into only when it has changed, or while something is wrong there.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::model::level::Level;
use crate::model::naming;
use crate::model::notes::WorktreesChecked;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::{Ctx, workspace};
use crate::store::anomalies::AnomalyKind::{self, OrphanWorktree, PrunableWorktree};
use crate::sys::lock::Lock;

/// The detail of each anomaly that should be open, by its level, its kind and its entity.
type Found = HashMap<(Level, AnomalyKind, String), String>;

pub fn check_all(ctx: &Ctx) -> Result<()> {
    let store = &ctx.store;
    let mut open = store.anomalies()?;
    open.retain(|anomaly| matches!(anomaly.kind, OrphanWorktree | PrunableWorktree));
    let checked = store.notes::<WorktreesChecked>()?;
    let mut to_check = BTreeMap::new();
    for repo in store.repos()? {
        let changed_at = changed_at(ctx, &repo.key);
        let was = checked.get(&repo.key).map_or(Time::default(), |checked| Time(checked.0));
        if !open.is_empty() || changed_at != was {
            to_check.insert(repo.key, WorktreesChecked(changed_at.0));
        }
    }
    if to_check.is_empty() && open.is_empty() {
        return Ok(());
    }

    let mut found = Found::new();
    for key in to_check.keys() {
        for path in workspace::orphans(ctx, key)? {
            found.insert(
                (Level::Live, OrphanWorktree, path.display().to_string()),
                advice_on(&path),
            );
        }
    }
    for key in find_deleted(ctx, &mut found)? {
        to_check.remove(&key);
    }

    for anomaly in open {
        if !found.contains_key(&(anomaly.level, anomaly.kind, anomaly.entity_id.clone())) {
            store.at(anomaly.level).set_anomaly(anomaly.kind, &anomaly.entity_id, None)?;
        }
    }
    for ((level, kind, entity), detail) in &found {
        store.at(*level).set_anomaly(*kind, entity, Some(detail))?;
    }
    for (key, checked) in &to_check {
        store.set_note_on(key, checked)?;
    }
    Ok(())
}

/// When the repository's folder of worktrees last changed. One that is not there never has.
fn changed_at(ctx: &Ctx, repo_key: &str) -> Time {
    let folder = naming::worktrees_of(&ctx.config.paths.worktree_root, repo_key);
    fs::metadata(folder).and_then(|meta| meta.modified()).map(Time::from).unwrap_or_default()
}

fn advice_on(orphan: &Path) -> String {
    let step = if orphan.join(".git").is_file() {
        format!(
            "run `robot-army worktree remove {}`",
            text::command_line(&[orphan.to_string_lossy()])
        )
    } else {
        "remove it by hand".into()
    };
    format!("no item claims it; look at it, then {step}")
}

/// Adds the worktrees that should be there and are not. Gives the repositories in which one is being
/// changed at this moment, and which must be looked at again.
fn find_deleted(ctx: &Ctx, found: &mut Found) -> Result<Vec<String>> {
    let mut in_flux = Vec::new();
    for item in ctx.store.items_on_disk()? {
        let Some(checkout) = &item.checkout else { continue };
        if !item.should_have_worktree() || checkout.path.exists() {
            continue;
        }
        if Lock::is_held(&ctx.config.state.item_lock(item.id))? || ctx.store.item(item.id)? != item
        {
            in_flux.push(item.repo_key);
            continue;
        }
        let detail = format!(
            "the worktree of {item}, {}, has been deleted; `robot-army worktree prune` forgets \
             it, and keeps its branch",
            checkout.path.display()
        );
        found.insert((item.level, PrunableWorktree, item.id.to_string()), detail);
    }
    Ok(in_flux)
}
