//! What an open pull request's head does to the tests, whoever pushed it. Each head is read once,
//! and the pull request says at its top what was found.

use anyhow::Result;

use super::merge;
use crate::model::build::evidence::Weakening;
use crate::model::follow::{PullStatus, TestsAtHead};
use crate::model::item::Item;
use crate::model::item::change::PullChange;
use crate::model::message::Message;
use crate::model::text;
use crate::ops::land::description;
use crate::ops::{Ctx, judge};

/// `None` until it has been read.
pub fn at_head<'a>(item: &'a Item, pull: &PullStatus) -> Option<&'a [Weakening]> {
    let is_ours = item.build.delivered.as_ref().is_some_and(|range| range.to == pull.head);
    match (&item.build.evidence, &item.follow_up.tests) {
        (_, Some(read)) if read.head == pull.head => Some(&read.weakened),
        (Some(evidence), _) if is_ours && item.build.attempt.is_none() => {
            Some(&evidence.tests.weakened)
        }
        _ => None,
    }
}

/// Gives the item as that leaves it. A head that cannot be read is tried again in the next pass.
pub fn read_if_new(ctx: &Ctx, item: Item, pull: &PullStatus) -> Result<Item> {
    let is_of_use = || anyhow::Ok(merge::is_wanted(ctx, &item, pull)? || is_recent(ctx, &item)?);
    if at_head(&item, pull).is_some() || !is_of_use()? {
        return Ok(item);
    }
    match read(ctx, &item, pull) {
        Ok(Some(tests)) => return ctx.store.change_item(item.id, PullChange::TestsRead(tests)),
        Ok(None) => {}
        Err(error) => ctx.warn(format!(
            "the tests in the pull request of {item} cannot be read, and are tried again later: {error:#}"
        )),
    }
    Ok(item)
}

/// An upgrade by itself writes nothing into the pull requests that were there before it.
fn is_recent(ctx: &Ctx, item: &Item) -> Result<bool> {
    Ok(item.build.evidence.is_some() || item.created_at >= ctx.store.obeyed_from()?)
}

/// Brings the warning at the top of the pull request up to date with its head.
pub fn warn(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<()> {
    let Some(weakened) = at_head(item, pull) else { return Ok(()) };
    let evidence = item.build.evidence.clone().unwrap_or_default();
    let warning = description::warning(ctx, item, &evidence, weakened);
    let digest = (!warning.is_empty()).then(|| text::digest(&warning));
    if digest == item.follow_up.warning || !is_recent(ctx, item)? {
        return Ok(());
    }
    ctx.store.write(|| {
        ctx.store.change_item(item.id, PullChange::Warned(digest))?;
        let repo_key = item.repo_key.clone();
        ctx.store
            .post(Some(item.id), Message::PullWarning { repo_key, number: pull.number, warning })
    })
}

/// `None` if the head has been replaced meanwhile.
fn read(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<Option<TestsAtHead>> {
    let git = ctx.ports.git(&ctx.store.repo(&item.repo_key)?);
    git.fetch_quietly(&pull.base)?;
    if git.commit_of(&pull.head)?.is_none() {
        git.at_push_remote().fetch_objects(&format!("refs/heads/{}", pull.branch))?;
    }
    let Some(head) = git.commit_of(&pull.head)? else { return Ok(None) };
    let tests = judge::tests_between(ctx, &item.repo_key, &git, &git.upstream(&pull.base), &head)?;
    Ok(Some(TestsAtHead { head, weakened: tests.weakened }))
}
