//! Learning whether the issues that queued items depend on have closed.

use anyhow::Result;

use super::Ctx;
use crate::model::item::{Item, Source};
use crate::model::task::{Dependency, DependencyState};
use crate::ports::github::progress::{Progress, Subject};

/// Each dependency of these items that GitHub must be asked about, once.
pub fn unmet(items: &[Item]) -> Vec<Dependency> {
    let of_issues = items
        .iter()
        .filter(|item| item.source == Source::GitHub)
        .flat_map(|item| &item.dependencies);
    let mut unmet: Vec<Dependency> =
        of_issues.filter(|on| on.state != DependencyState::Met).cloned().collect();
    unmet.sort_by_key(Dependency::key);
    unmet.dedup_by_key(|on| on.key());
    unmet
}

pub fn subject(on: &Dependency) -> Subject<'_> {
    Subject { repo_key: &on.repo_key, issue: on.reference.parse().ok(), ..Subject::default() }
}

pub fn apply(
    ctx: &Ctx,
    items: &[Item],
    asked: &[Dependency],
    answers: &[Option<Progress>],
) -> Result<()> {
    let state =
        |answer: &Option<Progress>| match answer.as_ref().and_then(|progress| progress.is_closed) {
            Some(true) => DependencyState::Met,
            Some(false) => DependencyState::Open,
            None => DependencyState::Missing,
        };
    let states: std::collections::HashMap<String, DependencyState> =
        asked.iter().map(Dependency::key).zip(answers.iter().map(state)).collect();
    let learnt = |on: &Dependency| states.get(&on.key()).copied().unwrap_or(on.state);
    for item in
        items.iter().filter(|item| item.dependencies.iter().any(|on| learnt(on) != on.state))
    {
        ctx.store.update_item(item.id, |item| {
            item.dependencies.iter_mut().for_each(|on| on.state = learnt(on))
        })?;
    }
    Ok(())
}
