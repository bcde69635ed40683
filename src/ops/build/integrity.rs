//! The user's checkout: what agents plant there stops all merging, and what they leak is reported.

use anyhow::Result;

use super::Pipeline;
use crate::model::build::Mode;
use crate::model::item::Item;
use crate::model::level::Level;
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ports::git::Git;
use crate::store::anomalies::AnomalyKind::{CheckoutLeak, Compromised};
use crate::sys::lock::Lock;

const LEAKS: &str = "leaks";

/// Why the repository is compromised, if it is. Only `onboard --reapprove` ends that.
pub fn check(ctx: &Ctx, repo: &Repo, git: &Git) -> Result<Option<String>> {
    if let Some(known) = ctx.store.at(Level::Live).anomaly(Compromised, &repo.key)? {
        return Ok(Some(known.detail));
    }
    let changed = git.tampering()?;
    if changed.is_empty() {
        return Ok(None);
    }
    let reason = format!(
        "git hooks or settings changed while an agent ran ({}); check them, then run `robot-army \
         onboard --reapprove {}`",
        text::some_of(&changed),
        repo.key
    );
    raise(ctx, repo, &reason).map(|()| Some(reason))
}

pub fn raise(ctx: &Ctx, repo: &Repo, reason: &str) -> Result<()> {
    ctx.store.at(Level::Live).set_anomaly(Compromised, &repo.key, Some(reason)).map(drop)
}

/// Once a repository's last unattended session has closed, the user may change its hooks again.
pub fn release(ctx: &Ctx, item: &Item) -> Result<()> {
    let Some(repo) = ctx.store.find_repo(&item.repo_key)? else { return Ok(()) };
    let git = ctx.ports.git(&repo);
    if check(ctx, &repo, &git)?.is_some() {
        return Ok(());
    }
    // No session can be added while this looks.
    ctx.store.write(|| {
        for session in
            ctx.store.open_sessions()?.iter().filter(|session| session.mode == Mode::Unattended)
        {
            if ctx.store.item(session.item_id)?.repo_key == repo.key {
                return Ok(());
            }
        }
        git.unseal()
    })
}

/// Each uncommitted path of the checkout, with its time. Under bubblewrap nothing can leak.
pub(super) fn before_call(
    pipeline: &Pipeline,
) -> Result<Vec<(String, Option<std::time::SystemTime>)>> {
    if pipeline.ctx.ports.spawner().is_sandboxed() {
        return Ok(Vec::new());
    }
    let clone = &pipeline.repo.path;
    // Another item's merge would show as a change while it is under way.
    let _alone = Lock::take(&pipeline.ctx.config.state.merge_lock(&pipeline.repo.key))?;
    let dirty = pipeline.git.within(clone).dirty()?.into_iter();
    Ok(dirty
        .map(|path| {
            (path.clone(), clone.join(path).metadata().and_then(|meta| meta.modified()).ok())
        })
        .collect())
}

pub(super) fn report_leaks(
    pipeline: &Pipeline,
    before: Vec<(String, Option<std::time::SystemTime>)>,
) -> Result<()> {
    let leaked: Vec<String> = before_call(pipeline)?
        .into_iter()
        .filter(|entry| !before.contains(entry))
        .map(|(path, _)| path)
        .collect();
    if leaked.is_empty() {
        return Ok(());
    }
    let store = pipeline.ctx.store.at(Level::Live);
    let key = &pipeline.repo.key;
    let detail = format!(
        "your checkout changed while an agent worked on {}: {}. If that was not you, look at it; \
         nothing is reverted",
        pipeline.item,
        text::some_of(&leaked)
    );
    (pipeline.show)(&detail);
    pipeline.update_cycle(|cycle| cycle.alerts.push("checkout_leak".into()))?;
    store.set_note(LEAKS, key, &leaked)?;
    store.set_anomaly(CheckoutLeak, key, Some(&detail)).map(drop)
}

/// A leak is over once none of its files is uncommitted.
pub fn resolve_leaks(ctx: &Ctx) -> Result<()> {
    let store = ctx.store.at(Level::Live);
    for (key, leaked) in store.notes::<Vec<String>>(LEAKS)? {
        if !ctx.ports.git(&store.repo(&key)?).dirty()?.iter().any(|path| leaked.contains(path)) {
            store.set_anomaly(CheckoutLeak, &key, None)?;
            store.delete_note(LEAKS, &key)?;
        }
    }
    Ok(())
}
