//! What an open pull request's head does to the tests, whoever pushed it. Each head is read once.

use anyhow::Result;

use crate::model::build::evidence::Weakening;
use crate::model::follow::{PullStatus, TestsAtHead};
use crate::model::item::Item;
use crate::model::item::change::PullChange;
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
    if at_head(&item, pull).is_some() {
        return Ok(item);
    }
    match read(ctx, &item, pull) {
        Ok(Some(tests)) => return ctx.store.change_item(item.id, PullChange::TestsRead(tests)),
        Ok(None) => {}
        Err(error) => ctx.warn(format!(
            "{item} is not merged until its pull request can be fetched and read: {error:#}"
        )),
    }
    Ok(item)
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
