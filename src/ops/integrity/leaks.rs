//! Noticing that the user's own checkout changed while an agent worked. It may have been the user,
//! so it is reported and never reverted.

use std::time::SystemTime;

use anyhow::Result;

use crate::model::item::Item;
use crate::model::level::Level;
use crate::model::notes::LeakedPaths;
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::store::anomalies::AnomalyKind::CheckoutLeak;
use crate::sys::lock::Lock;

/// Each uncommitted path of the user's checkout, with the time of its last change.
pub struct Snapshot(Vec<(String, Option<SystemTime>)>);

impl Snapshot {
    pub fn take(ctx: &Ctx, repo: &Repo) -> Result<Snapshot> {
        // Under bubblewrap nothing can leak, and a bare clone has no files to leak into.
        if ctx.ports.spawner().is_sandboxed(&repo.key) || ctx.ports.git(repo).is_bare()? {
            return Ok(Snapshot(Vec::new()));
        }
        // Another item's merge would show as a change while it is under way.
        let _alone = Lock::take(&ctx.config.state.merge_lock(&repo.key))?;
        let mut entries = Vec::new();
        for path in ctx.ports.git(repo).dirty()? {
            let changed_at = repo.path.join(&path).metadata().and_then(|meta| meta.modified());
            entries.push((path, changed_at.ok()));
        }
        Ok(Snapshot(entries))
    }
}

/// Raises an anomaly if the checkout has changed since `before`, and gives its words.
pub fn report(ctx: &Ctx, repo: &Repo, item: &Item, before: &Snapshot) -> Result<Option<String>> {
    let now = Snapshot::take(ctx, repo)?;
    let changed = now.0.into_iter().filter(|entry| !before.0.contains(entry));
    let leaked: Vec<String> = changed.map(|(path, _)| path).collect();
    if leaked.is_empty() {
        return Ok(None);
    }
    let detail = format!(
        "your checkout changed while an agent worked on {item}: {}. If that was not you, look at \
         it; nothing is reverted",
        text::some_of(&leaked)
    );
    ctx.store.set_note_on(&repo.key, &LeakedPaths(leaked))?;
    ctx.store.at(Level::Live).set_anomaly(CheckoutLeak, &repo.key, Some(&detail))?;
    Ok(Some(detail))
}

/// A leak is over once none of its files is uncommitted.
pub fn resolve_all(ctx: &Ctx) -> Result<()> {
    for (key, LeakedPaths(leaked)) in ctx.store.notes()? {
        let git = ctx.ports.git(&ctx.store.repo(&key)?);
        let uncommitted = if git.is_bare()? { Vec::new() } else { git.dirty()? };
        if !uncommitted.iter().any(|path| leaked.contains(path)) {
            ctx.store.at(Level::Live).set_anomaly(CheckoutLeak, &key, None)?;
            ctx.store.delete_note_on::<LeakedPaths>(&key)?;
        }
    }
    Ok(())
}
