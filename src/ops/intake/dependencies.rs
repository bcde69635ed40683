//! Learning from the forge whether the issues that other issues depend on have closed.

use std::collections::HashMap;

use anyhow::Result;

use crate::model::id::ItemId;
use crate::model::item::Item;
use crate::model::item::change::TrackerChange;
use crate::model::task::{Dependency, DependencyState};
use crate::ops::Ctx;
use crate::ports::forge::{Answer, Query};
use crate::store::Awaiting;
use crate::sys::files;

/// How many issues' dependencies one pass asks about.
const MOST_IN_TURN: usize = 50;

/// Issues that wait for others: all of them, or if they are many, the next in a rotation.
pub fn dependents_in_turn(ctx: &Ctx) -> Result<Vec<Item>> {
    // A file rather than a note, so that an idle pass does not write to the database.
    let file = ctx.config.state.turn("dependents", ctx.store.level);
    let last = files::read_text(&file)?.and_then(|id| id.parse().ok()).unwrap_or(ItemId(0));
    let mut items = ctx.store.some_items_awaiting(Awaiting::Issue, last, MOST_IN_TURN)?;
    let room = MOST_IN_TURN - items.len();
    let from_start = ctx.store.some_items_awaiting(Awaiting::Issue, ItemId(0), room)?;
    items.extend(from_start.into_iter().filter(|item| item.id <= last));
    if let Some(new_last) = items.get(MOST_IN_TURN - 1).filter(|item| item.id != last) {
        files::replace(&file, new_last.id.to_string())?;
    }
    Ok(items)
}

/// Each dependency of these items that a forge must be asked about, once.
pub fn unmet(items: &[Item]) -> Vec<Dependency> {
    let issues = items.iter().filter(|item| item.source.is_issue());
    let mut unmet: Vec<Dependency> = issues.flat_map(|item| item.dependencies.clone()).collect();
    unmet.retain(|on| on.state != DependencyState::Met);
    unmet.sort_by_key(Dependency::key);
    unmet.dedup_by_key(|on| on.key());
    unmet
}

pub fn query(on: &Dependency) -> Query<'_> {
    Query { issue: on.reference.parse().ok(), ..Query::about(&on.repo_key) }
}

/// `answers` are those to the queries of `asked`, in order. What is news to one of these items is
/// told to every issue that waits, so that the rotation never decides which starts first.
pub fn apply(ctx: &Ctx, items: &[Item], asked: &[Dependency], answers: &[Answer]) -> Result<()> {
    let mut states = HashMap::new();
    for (dependency, answer) in asked.iter().zip(answers) {
        let is_closed = match answer {
            Answer::Found(progress) => progress.is_closed,
            Answer::Unseen => None,
            Answer::Denied(_) | Answer::Unasked => continue,
        };
        let state = match is_closed {
            Some(true) => DependencyState::Met,
            Some(false) => DependencyState::Open,
            None => DependencyState::Missing,
        };
        states.insert(dependency.key(), state);
    }
    let has_changed = |on: &Dependency| states.get(&on.key()).is_some_and(|now| *now != on.state);
    let has_news = |item: &Item| item.dependencies.iter().any(has_changed);
    if !items.iter().any(has_news) {
        return Ok(());
    }
    ctx.store.write(|| {
        for item in ctx.store.items_awaiting(Awaiting::Issue)?.into_iter().filter(has_news) {
            ctx.store.change_item(item.id, TrackerChange::DependenciesRead(&states))?;
        }
        Ok(())
    })
}
