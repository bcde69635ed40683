//! `heal_base`: making an item to mend a base whose checks have failed. There is one such item at a
//! time, and after two have missed, the user is told once.

use anyhow::Result;

use super::feedback;
use crate::audit::Record;
use crate::model::build::Build;
use crate::model::follow::{Check, CheckState};
use crate::model::item::{NewItem, State};
use crate::model::message::{Notice, NoticeKind};
use crate::model::notes::RedBase;
use crate::model::repo::Repo;
use crate::model::text;
use crate::ops::intake::made;
use crate::ops::trouble::red_base;
use crate::ops::{Ctx, lifecycle};
use crate::ports::forge::CheckedCommit;

const MOST_HEALS: usize = 2;

/// Notes how the base stands, whether or not it is to be healed.
pub fn heal_if_wanted(ctx: &Ctx, repo: &Repo, head: &CheckedCommit) -> Result<()> {
    let base = red_base::note(ctx, repo, head)?;
    let Some(reason) = base.reason.clone() else { return Ok(()) };
    if !ctx.config.of(&repo.key).follow_up.heal_base
        || base.has_told
        || is_being_healed(ctx, repo, &base, head)?
    {
        return Ok(());
    }
    if base.heals.len() >= MOST_HEALS {
        give_up(ctx, repo, base, &reason)
    } else {
        make_heal(ctx, repo, base, head)
    }
}

/// One that is done still counts until the base has moved on from the head that it was made for.
fn is_being_healed(ctx: &Ctx, repo: &Repo, base: &RedBase, head: &CheckedCommit) -> Result<bool> {
    let Some((reference, made_for)) = base.heals.last() else { return Ok(false) };
    let Some(heal) = ctx.store.find_item(&repo.key, reference)? else { return Ok(false) };
    Ok(match heal.state {
        State::Failed | State::Abandoned => false,
        State::Done => *made_for == head.commit,
        _ => true,
    })
}

fn give_up(ctx: &Ctx, repo: &Repo, base: RedBase, reason: &str) -> Result<()> {
    let detail = format!("Two tries have not mended it: {reason}");
    ctx.store.write(|| {
        ctx.store.set_note_on(&repo.key, &RedBase { has_told: true, ..base })?;
        ctx.tell(format!("{}: {detail}", repo.key));
        ctx.log.event(Record::new("base.gave_up").repo(&repo.key))?;
        let notice = Notice {
            kind: NoticeKind::Failure,
            repo_key: Some(repo.key.clone()),
            title: "The base is still red".into(),
            detail,
            ..Notice::default()
        };
        lifecycle::notify(ctx, notice)
    })
}

fn make_heal(ctx: &Ctx, repo: &Repo, mut base: RedBase, head: &CheckedCommit) -> Result<()> {
    let commit = &head.commit;
    let failed: Vec<&Check> =
        head.checks.iter().filter(|check| check.state == CheckState::Failed).collect();
    let failures = feedback::describe_failures(ctx, &repo.key, &failed)?;
    let reference = format!("HEAL-{}-{}", text::head(commit, 8), base.heals.len() + 1);
    let heal = NewItem {
        repo_key: repo.key.clone(),
        reference: reference.clone(),
        title: format!("Make the checks of {} pass again", ctx.config.base(repo).0),
        text: Some(format!(
            "The checks fail at {commit}. Find the cause and mend it; do not weaken or skip a \
             check.\n\n{failures}"
        )),
        build: Build { heals_base: true, ..Build::default() },
        ..NewItem::default()
    };
    base.heals.push((reference, commit.clone()));
    ctx.store.write(|| {
        ctx.store.set_note_on(&repo.key, &base)?;
        made::make(ctx, heal, "the base has failed its checks")?;
        Ok(())
    })
}
