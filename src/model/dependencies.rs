//! What an item depends on, and why that keeps it waiting.

use std::collections::HashMap;

use super::item::{Item, ItemId};
use super::repo::is_key;
use super::task::{Dependency, DependencyState};
use super::text;

/// The issues that `Depends on #12, other/repo#3` lines name, outside code fences.
pub fn named_in(body: &str, repo_key: &str) -> Vec<Dependency> {
    let lowered = body.to_lowercase();
    let prose = lowered.split("```").step_by(2).flat_map(str::lines);
    let lists = prose.filter_map(|line| {
        let line = line.trim_start_matches([' ', '\t', '-', '*', '_']);
        line.strip_prefix("depends on").or(line.strip_prefix("depends-on"))
    });
    let dependency = |word: &str| {
        let word = word.trim_matches(['.', '(', ')', '*', '_', ':', '<', '>']);
        let in_url = word
            .rsplit_once("/issues/")
            .and_then(|(site, number)| Some((site.splitn(4, '/').nth(3)?, number)));
        let (key, number) =
            in_url.or(word.split_once('#')).filter(|(key, _)| key.is_empty() || is_key(key))?;
        let repo_key =
            if key.is_empty() || key.eq_ignore_ascii_case(repo_key) { repo_key } else { key }
                .into();
        Some(Dependency {
            repo_key,
            reference: number.parse::<i32>().ok().filter(|n| *n > 0)?.to_string(),
            ..Dependency::default()
        })
    };
    lists.flat_map(|list| list.split([' ', ',', ';', '\t'])).filter_map(dependency).collect()
}

impl Dependency {
    pub fn key(&self) -> String {
        format!("{}#{}", self.repo_key, self.reference).to_lowercase()
    }

    fn name(&self, from: &Item) -> String {
        match self.reference.parse::<u64>() {
            _ if !self.repo_key.eq_ignore_ascii_case(&from.repo_key) => {
                format!("{}#{}", self.repo_key, self.reference)
            }
            Ok(number) => format!("#{number}"),
            Err(_) => self.reference.clone(),
        }
    }
}

/// Why each blocked item waits. The items' dependencies are those that are not met.
pub fn blockages(items: &[Item]) -> HashMap<ItemId, String> {
    let places: HashMap<String, usize> = items
        .iter()
        .enumerate()
        .map(|(place, item)| (item.to_string().to_lowercase(), place))
        .collect();
    let edges: Vec<Vec<usize>> = items
        .iter()
        .map(|item| {
            item.dependencies.iter().filter_map(|on| places.get(&on.key()).copied()).collect()
        })
        .collect();
    let cycles = cycles(&edges);
    let reason = |place: usize, item: &Item| {
        let names = |state| {
            item.dependencies
                .iter()
                .filter(|on| on.state == state)
                .map(|on| on.name(item))
                .collect::<Vec<_>>()
        };
        match (cycles.get(&place), names(DependencyState::Missing)) {
            (Some(cycle), _) => {
                let names: Vec<String> =
                    cycle.iter().map(|&member| items[member].reference.clone()).collect();
                format!(
                    "it is in a dependency cycle of {}; remove one of those dependencies",
                    text::some_of(&names)
                )
            }
            (None, missing) if !missing.is_empty() => format!(
                "it depends on {}, which does not exist; mend that dependency",
                text::some_of(&missing)
            ),
            _ => {
                format!("it waits for {} to be done", text::some_of(&names(DependencyState::Open)))
            }
        }
    };
    items
        .iter()
        .enumerate()
        .filter(|(_, item)| !item.dependencies.is_empty())
        .map(|(place, item)| (item.id, reason(place, item)))
        .collect()
}

/// Each node that lies on a cycle, with some of the others there (Kosaraju's two walks).
fn cycles(edges: &[Vec<usize>]) -> HashMap<usize, Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    edges
        .iter()
        .enumerate()
        .for_each(|(from, targets)| targets.iter().for_each(|&to| reversed[to].push(from)));
    let mut seen = vec![false; edges.len()];
    let order: Vec<usize> =
        (0..edges.len()).flat_map(|node| walk(edges, node, &mut seen)).collect();
    seen.fill(false);
    let groups = order.into_iter().rev().map(|node| walk(&reversed, node, &mut seen));
    let cycles = groups
        .filter(|group| group.len() > 1 || group.iter().any(|node| edges[*node].contains(node)));
    cycles
        .flat_map(|cycle| {
            cycle
                .iter()
                .map(|&node| (node, cycle[..cycle.len().min(6)].to_vec()))
                .collect::<Vec<_>>()
        })
        .collect()
}

/// The unseen nodes that `start` reaches, each after all that it leads to.
fn walk(edges: &[Vec<usize>], start: usize, seen: &mut [bool]) -> Vec<usize> {
    let mut finished = Vec::new();
    let mut stack = vec![(start, false)];
    while let Some((node, is_finished)) = stack.pop() {
        if is_finished {
            finished.push(node);
        } else if !std::mem::replace(&mut seen[node], true) {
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
    fn only_a_line_that_says_so_is_a_dependency() {
        let body = "See #1.\r\n**Depends on:** #2, #3 and Other/Repo#4.\n```\nDepends on #5\n```\n- depends on https://h/a/b/issues/6\nIt depends on #7";
        let found: Vec<String> = named_in(body, "a/b").iter().map(Dependency::key).collect();
        assert_eq!(found, ["a/b#2", "a/b#3", "other/repo#4", "a/b#6"]);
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
