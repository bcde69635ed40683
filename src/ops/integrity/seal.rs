//! A hook or a git setting that an agent plants in the user's clone makes the repository
//! compromised. That stops all merging there, and only `onboard --reapprove` ends it.

use anyhow::Result;

use crate::model::level::Level;
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ports::git::Git;
use crate::store::anomalies::AnomalyKind::Compromised;

/// Why the repository is already known to be compromised, if it is.
pub fn known_compromise(ctx: &Ctx, repo_key: &str) -> Result<Option<String>> {
    Ok(ctx.store.at(Level::Live).anomaly(Compromised, repo_key)?.map(|anomaly| anomaly.detail))
}

/// Looks at the clone. Gives why it is compromised, if it is.
pub fn check(ctx: &Ctx, repo: &Repo, git: &Git) -> Result<Option<String>> {
    if let Some(reason) = known_compromise(ctx, &repo.key)? {
        return Ok(Some(reason));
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
    mark_compromised(ctx, repo, &reason)?;
    Ok(Some(reason))
}

pub fn mark_compromised(ctx: &Ctx, repo: &Repo, reason: &str) -> Result<()> {
    ctx.store.at(Level::Live).set_anomaly(Compromised, &repo.key, Some(reason))?;
    Ok(())
}

/// Once a repository's last unattended session has closed, the user may change its hooks again.
pub fn release(ctx: &Ctx, repo_key: &str) -> Result<()> {
    let Some(repo) = ctx.store.find_repo(repo_key)? else { return Ok(()) };
    let git = ctx.ports.git(&repo);
    if check(ctx, &repo, &git)?.is_some() {
        return Ok(());
    }
    // No session can be added while this looks.
    ctx.store.write(|| {
        if !ctx.store.has_open_pipeline(&repo.key)? {
            git.unseal()?;
        }
        Ok(())
    })
}
