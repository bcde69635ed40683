//! Learning from the forge whether the issues that other issues depend on have closed.

use std::collections::HashMap;

use anyhow::Result;

use crate::model::item::Item;
use crate::model::item::change::TrackerChange;
use crate::model::task::{Dependency, DependencyState};
use crate::ops::Ctx;
use crate::ports::forge::{Answer, Query};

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

/// `answers` are those to the queries of `asked`, in order.
pub fn apply(ctx: &Ctx, items: &[Item], asked: &[Dependency], answers: &[Answer]) -> Result<()> {
    let mut states = HashMap::new();
    for (dependency, answer) in asked.iter().zip(answers) {
        let is_closed = match answer {
            Answer::Found(progress) => progress.is_closed,
            Answer::Unseen => None,
            Answer::Denied(_) => continue,
        };
        let state = match is_closed {
            Some(true) => DependencyState::Met,
            Some(false) => DependencyState::Open,
            None => DependencyState::Missing,
        };
        states.insert(dependency.key(), state);
    }
    let has_changed = |on: &Dependency| states.get(&on.key()).is_some_and(|now| *now != on.state);
    for item in items {
        if item.dependencies.iter().any(has_changed) {
            ctx.store.change_item(item.id, TrackerChange::DependenciesRead(&states))?;
        }
    }
    Ok(())
}
