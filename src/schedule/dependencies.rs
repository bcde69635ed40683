//! Why an item's dependencies keep it waiting. The cost is linear in items and dependencies.

use std::collections::{HashMap, HashSet};

use crate::model::id::ItemId;
use crate::model::item::Item;
use crate::model::task::{Dependency, DependencyState};
use crate::model::text;

/// How many members of a cycle are kept for naming it. One more than is shown, so that the
/// sentence says there are more.
const MEMBERS_KEPT: usize = 6;

/// What the item waits for as far as its tracker says: its dependencies, and its own parts.
pub fn awaited_by(item: &Item) -> impl Iterator<Item = Dependency> {
    let unmet = item.dependencies.iter().filter(|on| on.state != DependencyState::Met).cloned();
    unmet.chain(item.build.children.iter().map(|child| Dependency::on(&item.repo_key, child)))
}

/// Why each blocked item waits. A dependency is also met if its key is among `done`.
pub fn blockages(items: &[Item], done: &HashSet<String>) -> HashMap<ItemId, String> {
    let mut blocked = Vec::new();
    for item in items {
        let unmet: Vec<Dependency> =
            awaited_by(item).filter(|on| !done.contains(&on.key())).collect();
        if !unmet.is_empty() {
            blocked.push((item, unmet));
        }
    }
    let mut places = HashMap::new();
    for (place, (item, _)) in blocked.iter().enumerate() {
        places.insert(item.to_string().to_lowercase(), place);
    }
    let edges: Vec<Vec<usize>> = blocked
        .iter()
        .map(|(_, unmet)| unmet.iter().filter_map(|on| places.get(&on.key()).copied()).collect())
        .collect();
    let cycles = cycles(&edges);

    let mut reasons = HashMap::new();
    for (place, (item, unmet)) in blocked.iter().enumerate() {
        let reason = match cycles.get(&place) {
            Some(cycle) => {
                let members: Vec<String> =
                    cycle.iter().map(|&member| blocked[member].0.reference.clone()).collect();
                format!(
                    "it is in a dependency cycle of {}; remove one of those dependencies",
                    text::some_of(&members)
                )
            }
            None => reason_to_wait(item, unmet),
        };
        reasons.insert(item.id, reason);
    }
    reasons
}

fn reason_to_wait(item: &Item, unmet: &[Dependency]) -> String {
    let names = |state| -> Vec<String> {
        unmet.iter().filter(|on| on.state == state).map(|on| name_from(item, on)).collect()
    };
    let missing = names(DependencyState::Missing);
    if missing.is_empty() {
        format!("it waits for {} to be done", text::some_of(&names(DependencyState::Open)))
    } else {
        format!(
            "it depends on {}, which does not exist; mend that dependency",
            text::some_of(&missing)
        )
    }
}

/// The dependency as one would write it in that item.
fn name_from(item: &Item, on: &Dependency) -> String {
    if !on.repo_key.eq_ignore_ascii_case(&item.repo_key) {
        return format!("{}#{}", on.repo_key, on.reference);
    }
    match on.reference.parse::<u64>() {
        Ok(number) => format!("#{number}"),
        Err(_) => on.reference.clone(),
    }
}

/// Each node that lies on a cycle, with some of the others there (Kosaraju's two walks).
fn cycles(edges: &[Vec<usize>]) -> HashMap<usize, Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        for &to in targets {
            reversed[to].push(from);
        }
    }
    let mut seen = vec![false; edges.len()];
    let mut order = Vec::new();
    for node in 0..edges.len() {
        order.extend(walk(edges, node, &mut seen));
    }

    seen.fill(false);
    let mut cycles = HashMap::new();
    for node in order.into_iter().rev() {
        let group = walk(&reversed, node, &mut seen);
        let is_cycle = group.len() > 1 || edges[node].contains(&node);
        if is_cycle {
            for &member in &group {
                cycles.insert(member, group[..group.len().min(MEMBERS_KEPT)].to_vec());
            }
        }
    }
    cycles
}

/// The unseen nodes that `start` reaches, each after all that it leads to.
fn walk(edges: &[Vec<usize>], start: usize, seen: &mut [bool]) -> Vec<usize> {
    let mut finished = Vec::new();
    let mut stack = vec![(start, false)];
    while let Some((node, is_finished)) = stack.pop() {
        if is_finished {
            finished.push(node);
        } else if !seen[node] {
            seen[node] = true;
            stack.push((node, true));
            stack.extend(edges[node].iter().map(|&next| (next, false)));
        }
    }
    finished
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_blocked_item_is_told_why_and_a_done_dependency_blocks_nothing() {
        let item = |id: i64, on: &str| Item {
            id: ItemId(id),
            repo_key: "a/b".into(),
            reference: id.to_string(),
            dependencies: vec![Dependency::on("a/b", on)],
            ..Item::default()
        };
        let items = [item(1, "1"), item(2, "1"), item(3, "9")];
        let reasons = blockages(&items, &HashSet::from(["a/b#9".to_owned()]));
        assert!(reasons[&ItemId(1)].starts_with("it is in a dependency cycle of 1;"));
        assert_eq!(reasons[&ItemId(2)], "it waits for #1 to be done");
        assert_eq!(reasons.len(), 2);
    }

    #[test]
    fn a_node_is_on_a_cycle_exactly_when_it_reaches_itself() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let size = random.usize(1..9);
            let edges: Vec<Vec<usize>> = (0..size)
                .map(|_| (0..random.usize(..3)).map(|_| random.usize(..size)).collect())
                .collect();
            for node in 0..size {
                let returns = edges[node]
                    .iter()
                    .any(|&next| walk(&edges, next, &mut vec![false; size]).contains(&node));
                assert_eq!(cycles(&edges).contains_key(&node), returns, "{edges:?}");
            }
        }
    }
}
