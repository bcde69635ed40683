//! Worktrees that no item claims, and claimed ones that have gone. A repository's folder is looked
//! into only when it has changed, or while something is wrong there.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::Ctx;
use crate::model::level::Level;
use crate::model::naming;
use crate::model::time::Time;
use crate::store::anomalies::AnomalyKind::{OrphanWorktree, PrunableWorktree};
use crate::sys::lock::Lock;

const TOPIC: &str = "worktrees";

pub fn check_all(ctx: &Ctx) -> Result<()> {
    let store = ctx.store.at(Level::Live);
    let root = &ctx.config.paths.worktree_root;
    let known = store.notes::<i64>(TOPIC)?;
    let mut open = store.anomalies()?;
    open.retain(|anomaly| matches!(anomaly.kind, OrphanWorktree | PrunableWorktree));
    let mut stamps = Vec::new();
    for repo in store.repos()? {
        let stamp = fs::metadata(naming::worktrees_of(root, &repo.key))
            .and_then(|meta| meta.modified())
            .map_or(0, |at| Time::from(at).0);
        if !open.is_empty() || stamp != known.get(&repo.key).copied().unwrap_or(0) {
            stamps.push((repo.key, stamp));
        }
    }
    if stamps.is_empty() && open.is_empty() {
        return Ok(());
    }
    let mut troubles = HashMap::new();
    for (key, _) in &stamps {
        for path in ctx.view().orphan_worktrees(key, || store.items_on_disk())? {
            let shown = path.display().to_string();
            let step = if path.join(".git").is_file() {
                format!("run `robot-army worktree remove {shown}`")
            } else {
                "remove it by hand".into()
            };
            troubles.insert(
                (Level::Live, OrphanWorktree, shown),
                format!("no item claims it; look at it, then {step}"),
            );
        }
    }
    for item in store.items_on_disk()?.into_iter().filter(|item| item.should_have_worktree()) {
        let Some(path) = item
            .checkout
            .as_ref()
            .map(|checkout| Path::new(&checkout.path))
            .filter(|path| !path.exists())
        else {
            continue;
        };
        if Lock::is_held(&ctx.config.state.item_lock(item.id))? || store.item(item.id)? != item {
            stamps.retain(|(key, _)| *key != item.repo_key);
        } else {
            let detail = format!(
                "the worktree of {item}, {}, has been deleted; `robot-army worktree prune` \
                 forgets it, and keeps its branch",
                path.display()
            );
            troubles.insert((item.level, PrunableWorktree, item.id.to_string()), detail);
        }
    }
    for anomaly in open.into_iter().filter(|anomaly| {
        !troubles.contains_key(&(anomaly.level, anomaly.kind, anomaly.entity_id.clone()))
    }) {
        store.at(anomaly.level).set_anomaly(anomaly.kind, &anomaly.entity_id, None)?;
    }
    for ((level, kind, entity), detail) in &troubles {
        store.at(*level).set_anomaly(*kind, entity, Some(detail))?;
    }
    stamps.iter().try_for_each(|(key, stamp)| store.set_note(TOPIC, key, stamp).map(drop))
}
