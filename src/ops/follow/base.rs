//! A base whose head has failed its checks holds unattended work, and may get an item to mend it.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::build::Build;
use crate::model::follow::{Check, CheckState};
use crate::model::item::{Item, State};
use crate::model::message::{Notice, NoticeKind};
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::Ctx;
use crate::ops::build::made;
use crate::ports::github::progress::Subject;
use crate::view::agents::{BASES, RedBase};

const MOST_HEALS: usize = 2;

/// Asks about the base alone. Gives why it holds new work, if it does.
pub fn ask(ctx: &Ctx, repo: &Repo) -> Result<Option<String>> {
    let subject =
        Subject { repo_key: &repo.key, base: Some(ctx.config.base(repo).0), ..Subject::default() };
    if let Some((head, checks)) =
        ctx.ports.github()?.progress(&[subject])?.pop().flatten().and_then(|progress| progress.base)
    {
        note(ctx, repo, &head, &checks)?;
    }
    Ok(ctx.store.note::<RedBase>(BASES, &repo.key)?.and_then(|base| base.reason))
}

/// Keeps what was learnt. The count of heals lasts until the base has passed.
pub fn note(ctx: &Ctx, repo: &Repo, head: &str, checks: &[Check]) -> Result<RedBase> {
    let failed: Vec<String> = checks
        .iter()
        .filter(|check| check.state == CheckState::Failed)
        .map(|check| text::one_line(&check.name))
        .collect();
    let reason = (!failed.is_empty()).then(|| {
        format!(
            "{} has failed its checks at {} ({}); mend it, or set heal_base",
            ctx.config.base(repo).0,
            text::head(head, 8),
            text::some_of(&failed)
        )
    });
    let known: RedBase = ctx.store.note(BASES, &repo.key)?.unwrap_or_default();
    if known.reason != reason {
        let record = Record::new("base.checks")
            .repo(&repo.key)
            .with(json!({"head": head, "failed": failed}));
        ctx.log.event(record)?;
    }
    if checks.is_empty() || checks.iter().any(|check| check.state != CheckState::Passed) {
        let base = RedBase { reason, ..known };
        if base.reason.is_some() || !base.heals.is_empty() {
            return ctx.store.set_note(BASES, &repo.key, &base).map(|_| base);
        }
    } else {
        for (reference, _) in &known.heals {
            if let Some(unneeded) =
                ctx.store.find_item(&repo.key, reference)?.filter(|item| item.state == State::Ready)
            {
                ctx.advance(
                    &unneeded,
                    State::Abandoned,
                    "the base has passed its checks without it",
                )?;
            }
        }
    }
    ctx.store.delete_note(BASES, &repo.key).map(|_| RedBase::default())
}

pub fn heal_if_wanted(ctx: &Ctx, repo: &Repo, head: &str, checks: &[Check]) -> Result<()> {
    let mut base = note(ctx, repo, head, checks)?;
    let Some(reason) = base
        .reason
        .clone()
        .filter(|_| ctx.config.of(&repo.key).follow_up.heal_base && !base.has_told)
    else {
        return Ok(());
    };
    if let Some((reference, red_head)) = base.heals.last()
        && let Some(last) = ctx.store.find_item(&repo.key, reference)?
    {
        let has_missed = matches!(last.state, State::Failed | State::Abandoned)
            || (last.state == State::Done && red_head != head);
        if !has_missed {
            return Ok(());
        }
    }
    if base.heals.len() >= MOST_HEALS {
        base.has_told = true;
        let title = "The base is still red".into();
        let detail = format!("Two tries have not mended it: {reason}");
        return ctx.store.write(|| {
            ctx.store.set_note(BASES, &repo.key, &base)?;
            ctx.tell(format!("{}: {detail}", repo.key));
            ctx.log.event(Record::new("base.gave_up").repo(&repo.key))?;
            ctx.notify(Notice {
                kind: NoticeKind::Failure,
                repo_key: Some(repo.key.clone()),
                title,
                detail,
                ..Notice::default()
            })
        });
    }
    let failed: Vec<&Check> =
        checks.iter().filter(|check| check.state == CheckState::Failed).collect();
    let branch = ctx.config.base(repo).0;
    let reference = format!("HEAL-{}-{}", text::head(head, 8), base.heals.len() + 1);
    let item = Item {
        repo_key: repo.key.clone(),
        reference: reference.clone(),
        title: format!("Make the checks of {branch} pass again"),
        text: Some(format!(
            "The checks fail at {head}. Find the cause and mend it; do not weaken or skip a \
             check.\n\n{}",
            super::failures(ctx, &repo.key, &failed)?
        )),
        build: Build { heals_base: true, ..Build::default() },
        ..Item::default()
    };
    base.heals.push((reference, head.into()));
    ctx.store.write(|| {
        ctx.store
            .set_note(BASES, &repo.key, &base)
            .and_then(|_| made::make(ctx, item, "the base has failed its checks"))
            .map(drop)
    })
}
