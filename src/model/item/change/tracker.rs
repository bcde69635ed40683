//! What an item learns from its tracker.

use std::collections::HashMap;

use super::ItemChange;
use crate::model::item::Item;
use crate::model::task::{Dependency, DependencyState, Eligibility, Task};
use crate::model::time::Time;

pub enum TrackerChange<'a> {
    /// Its task has been read. `title` is the task's, without secrets.
    Read { task: &'a Task, title: String },
    /// Whether the tracker still lists it, where nothing else is known.
    Listed(bool),
    /// It stays in its state, but for another reason.
    ReasonChanged(&'a str),
    /// Its place on the project board, or else the column in which it is parked.
    PlacedOnBoard { position: Option<i64>, parked_in: Option<String> },
    /// The state of some dependencies, by `Dependency::key`.
    DependenciesRead(&'a HashMap<String, DependencyState>),
}

impl ItemChange for TrackerChange<'_> {
    fn apply(self, item: &mut Item, _: Time) {
        match self {
            TrackerChange::Read { task, title } => {
                item.title = title;
                copy_task(item, task);
            }
            TrackerChange::Listed(is_listed) => item.listed = is_listed,
            TrackerChange::ReasonChanged(reason) => item.reason = Some(reason.into()),
            TrackerChange::PlacedOnBoard { position, parked_in } => {
                item.position = position;
                item.parked_in = parked_in;
            }
            TrackerChange::DependenciesRead(states) => {
                for dependency in &mut item.dependencies {
                    if let Some(&state) = states.get(&dependency.key()) {
                        dependency.state = state;
                    }
                }
            }
        }
    }
}

fn copy_task(item: &mut Item, task: &Task) {
    if task.url.is_some() {
        item.url = task.url.clone();
    }
    item.listed = task.eligibility != Eligibility::Unlabelled;
    let is_tainted = matches!(task.eligibility, Eligibility::Tainted(_));
    item.tainted_wording = is_tainted.then(|| task.wording());
    item.tags = task.tags.clone();
    if item.source.is_issue() {
        // An issue's position comes from its project board.
        item.dependencies = issue_dependencies(&item.dependencies, task);
    } else {
        item.dependencies = task.dependencies.clone();
        item.position = task.position;
    }
}

/// An issue's text names dependencies without saying how they stand, so what was learnt of those
/// is kept. So are the forge's own links, where only the text was read.
fn issue_dependencies(known: &[Dependency], task: &Task) -> Vec<Dependency> {
    let mut dependencies = task.dependencies.clone();
    for named in dependencies.iter_mut().filter(|dependency| !dependency.linked) {
        if let Some(known) = known.iter().find(|known| known.key() == named.key()) {
            named.state = known.state;
        }
    }
    if !task.knows_links {
        dependencies.extend(known.iter().filter(|known| known.linked).cloned());
    }
    dependencies
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(reference: &str, state: DependencyState, linked: bool) -> Dependency {
        Dependency { repo_key: "a/b".into(), reference: reference.into(), state, linked }
    }

    #[test]
    fn reading_an_issues_text_keeps_what_was_learnt_of_its_dependencies() {
        let known =
            vec![on("1", DependencyState::Met, false), on("2", DependencyState::Open, true)];
        let issue = Item { dependencies: known.clone(), position: Some(4), ..Item::default() };
        let named = vec![on("1", DependencyState::Open, false)];
        let text = Task { dependencies: named, ..Task::default() };

        let read = issue.clone().after(TrackerChange::Read { task: &text, title: "T".into() });
        assert_eq!(read.dependencies, known);
        assert_eq!(read.position, Some(4));

        let whole = Task { knows_links: true, ..text };
        let read = issue.after(TrackerChange::Read { task: &whole, title: "T".into() });
        assert_eq!(read.dependencies, known[..1]);
    }
}
