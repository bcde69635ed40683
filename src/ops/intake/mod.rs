//! Between tasks and items: finding an item by name, reading its task again, and making items of
//! our own. An item's state never changes here, but for a made item being queued.

pub mod dependencies;
pub mod made;

use anyhow::Result;

use super::Ctx;
use crate::model::item::Item;
use crate::model::item::change::TrackerChange;
use crate::model::level::Level;
use crate::model::repo::{self, Repo};
use crate::model::source::Source;
use crate::model::task::{Eligibility, Task};
use crate::ports::tracker;

/// The item that a number, a ref or `REPO#REF` names. The last is looked for at this level, then at
/// each of `other_levels`.
pub fn find(ctx: &Ctx, name: &str, other_levels: &[Level]) -> Result<Item> {
    if let Ok(id) = name.parse() {
        return ctx.store.item(id);
    }
    if let [only] = &ctx.store.items_called(name)?[..] {
        return Ok(only.clone());
    }
    let Some((repo_key, reference)) = name.rsplit_once('#').filter(|(key, _)| repo::is_key(key))
    else {
        return Err(misuse!(
            "\"{name}\" names no item: give its number, or REPO#REF as in acme/shop#12"
        ));
    };
    for &level in [ctx.store.level].iter().chain(other_levels) {
        if let Some(item) = ctx.store.at(level).find_item(repo_key, reference)? {
            return Ok(item);
        }
    }
    refuse!(NoSuchWorkItem, "there is no item {name}; `robot-army status --all` lists them")
}

/// What that tracker says now, or `None` if it has no such task.
pub fn read(
    ctx: &Ctx,
    repo: &Repo,
    source: Source,
    reference: &str,
    base_commit: Option<&str>,
) -> Result<Option<Task>> {
    let task = tracker::of(source).read(&ctx.ports, repo, reference, base_commit)?;
    if let Some(warning) = task.as_ref().and_then(|task| task.warning.as_ref()) {
        ctx.warn(warning);
    }
    Ok(task)
}

/// What the item's tracker says now, with the base at this commit.
pub fn read_task_of(
    ctx: &Ctx,
    repo: &Repo,
    item: &Item,
    base_commit: &str,
) -> Result<Option<Task>> {
    read(ctx, repo, item.source, &item.reference, Some(base_commit))
}

/// What stands in for the task of an item whose tracker no longer has it.
pub fn gone(item: &Item) -> Task {
    let why = tracker::of(item.source).rules().why_gone;
    Task {
        title: item.title.clone(),
        eligibility: Eligibility::Ineligible(why.into()),
        ..Task::default()
    }
}

/// Copies what the tracker says into the item.
pub fn refresh(ctx: &Ctx, item: &Item, task: &Task) -> Result<Item> {
    ctx.store.change_item(item.id, TrackerChange::Read { task, title: ctx.log.scrub(&task.title) })
}
