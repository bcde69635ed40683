//! Which of a repository's committed agent settings are not as the user approved them.

use anyhow::Result;

use crate::model::item::State;
use crate::model::notes::ApprovesAcpSettings;
use crate::model::repo::{Fingerprint, Repo};
use crate::ops::Ctx;
use crate::ports::agent;

/// The kinds whose files were approved in a repository that has no `ApprovesAcpSettings`.
const FIRST_KINDS: [&str; 3] = ["claude", "codex", "gemini"];

/// So that an upgrade holds nothing up, the files of later kinds count there only once it uses one.
pub fn changed(ctx: &Ctx, repo: &Repo, now: &Fingerprint) -> Result<Vec<String>> {
    let mut changed = repo.changed_settings(now);
    if changed.is_empty() || ctx.store.note_on::<ApprovesAcpSettings>(&repo.key)?.is_some() {
        return Ok(changed);
    }
    let mut kinds = kinds_in_use(ctx, repo)?;
    kinds.extend(FIRST_KINDS.map(String::from));
    changed.retain(|path| kinds.iter().any(|kind| agent::is_settings_file_of(kind, path)));
    Ok(changed)
}

fn kinds_in_use(ctx: &Ctx, repo: &Repo) -> Result<Vec<String>> {
    let config = &ctx.config;
    let settings = config.of(&repo.key);
    let mut names = vec![settings.worker.agent.clone()];
    for role in [&config.roles.build, &config.roles.review, &config.roles.design] {
        names.extend(role.iter().cloned());
    }
    for item in
        ctx.store.items(&State::unfinished())?.into_iter().filter(|item| item.repo_key == repo.key)
    {
        names.extend(item.build.choices.agent);
    }
    Ok(names.iter().map(|name| agent::program_kind(&config.agent(name, settings)).into()).collect())
}
