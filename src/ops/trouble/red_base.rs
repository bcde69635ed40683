//! A base whose head has failed its checks holds new unattended work. The count of tries at mending
//! it lasts until the base has passed.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::follow::{self, CheckState};
use crate::model::item::State;
use crate::model::notes::RedBase;
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::{Ctx, lifecycle};
use crate::ports::forge::{Answer, CheckedCommit, Query};

/// Asks the forge about the base alone. Gives why it holds new work, if it does.
pub fn ask(ctx: &Ctx, repo: &Repo) -> Result<Option<String>> {
    let query = Query { base: Some(ctx.config.base(repo).0), ..Query::about(&repo.key) };
    let progress = match ctx.ports.progress(&[query])?.pop() {
        Some(Answer::Denied(denial)) => return Err(denial.into()),
        answer => answer.and_then(Answer::found),
    };
    if let Some(head) = progress.and_then(|progress| progress.base) {
        note(ctx, repo, &head)?;
    }
    Ok(ctx.store.note_on::<RedBase>(&repo.key)?.and_then(|base| base.reason))
}

/// Keeps what has been learnt of the base's head. Gives how the base stands now.
pub fn note(ctx: &Ctx, repo: &Repo, head: &CheckedCommit) -> Result<RedBase> {
    let failed = head.checks.iter().filter(|check| check.state == CheckState::Failed);
    let failed: Vec<String> = failed.map(|check| text::one_line(&check.name)).collect();
    let reason = (!failed.is_empty()).then(|| {
        format!(
            "{} has failed its checks at {} ({}); mend it, or set heal_base",
            ctx.config.base(repo).0,
            text::head(&head.commit, 8),
            text::some_of(&failed)
        )
    });
    let known: RedBase = ctx.store.note_on(&repo.key)?.unwrap_or_default();
    if known.reason != reason {
        let detail = json!({"head": head.commit, "failed": failed});
        ctx.log.event(Record::new("base.checks").repo(&repo.key).with(detail))?;
    }

    if follow::are_green(&head.checks) == Some(true) {
        abandon_queued_heals(ctx, repo, &known)?;
    } else if reason.is_some() || !known.heals.is_empty() {
        let base = RedBase { reason, ..known };
        ctx.store.set_note_on(&repo.key, &base)?;
        return Ok(base);
    }
    ctx.store.delete_note_on::<RedBase>(&repo.key)?;
    Ok(RedBase::default())
}

fn abandon_queued_heals(ctx: &Ctx, repo: &Repo, base: &RedBase) -> Result<()> {
    for (reference, _) in &base.heals {
        if let Some(heal) = ctx.store.find_item(&repo.key, reference)?
            && heal.state == State::Ready
        {
            let reason = "the base has passed its checks without it";
            lifecycle::advance(ctx, &heal, State::Abandoned, reason)?;
        }
    }
    Ok(())
}
