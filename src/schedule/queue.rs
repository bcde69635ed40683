//! The order of the queue, and which of its items may start now.
//!
//! Starting all that may start passes no cap.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use super::load::Load;
use crate::model::hold::{Hold, HoldReason, Order};
use crate::model::item::{Item, Source};

/// An item in the queue.
pub struct Place {
    pub item: Item,
    pub hold: Option<HoldReason>,
    /// An item that shows why its last start failed is still tried again once its delay is over.
    pub may_start: bool,
}

impl Load {
    pub fn place(&self, item: Item) -> Place {
        // Only reconcile finds that another machine has let go.
        if item.is_set_back_by(Hold::ClaimedElsewhere) {
            return Place { hold: item.setback.clone(), may_start: false, item };
        }
        if let Some(hold) = self.hold_in_queue(&item) {
            return Place { hold: Some(hold), may_start: false, item };
        }
        Place { hold: item.setback.clone(), may_start: item.start_delay.is_over(self.now), item }
    }

    /// The ready items in order, each held as if all that may start before it had started.
    pub fn queue(mut self, ready: Vec<Item>, order: Order) -> Vec<Place> {
        let mut places = Vec::new();
        for item in self.arrange(ready, order) {
            let place = self.place(item);
            if place.hold.is_none() {
                self.take_slot(&place.item);
            }
            places.push(place);
        }
        places
    }

    /// Age gives each tracker of each repository its turns. Its backlog or its project board says
    /// which item takes each.
    fn arrange(&self, mut items: Vec<Item>, order: Order) -> Vec<Item> {
        let priority = |item: &Item| match order {
            Order::OldestFirst => 0,
            Order::RepoPriority => self.repos.get(&item.repo_key).map_or(0, |repo| repo.priority),
        };
        let tracker = |item: &Item| (item.repo_key.clone(), item.source);
        items.sort_by_key(|item| {
            (Reverse(priority(item)), item.opened_at, item.issue_number(), item.id)
        });
        let turns: Vec<(String, Source)> = items.iter().map(tracker).collect();

        items.sort_by_key(|item| item.position.unwrap_or(i64::MAX));
        let mut by_tracker: HashMap<_, VecDeque<Item>> = HashMap::new();
        for item in items {
            by_tracker.entry(tracker(&item)).or_default().push_back(item);
        }
        let mut arranged = Vec::new();
        for turn in &turns {
            arranged.extend(by_tracker.get_mut(turn).and_then(VecDeque::pop_front));
        }
        arranged
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::id::ItemId;
    use crate::model::time::Time;
    use crate::schedule::load::RepoLoad;

    fn item(id: i64, repo: usize, opened_at: i64) -> Item {
        Item {
            id: ItemId(id),
            repo_key: format!("a/{repo}"),
            opened_at: Time(opened_at),
            listed: true,
            ..Item::default()
        }
    }

    #[test]
    fn the_oldest_that_fit_start_and_no_cap_is_passed() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let cap = random.usize(1..6);
            let repo_cap = random.usize(1..4);
            let repos = (0..3)
                .map(|n| (format!("a/{n}"), RepoLoad { cap: repo_cap, ..RepoLoad::default() }))
                .collect();
            let items: Vec<Item> = (0..random.i64(0..15))
                .map(|id| item(id, random.usize(..3), random.i64(0..50)))
                .collect();
            let in_repo =
                |n: usize| items.iter().filter(|item| item.repo_key == format!("a/{n}")).count();
            let room: usize = (0..3).map(|n| in_repo(n).min(repo_cap)).sum();
            let queue =
                Load { cap, repos, ..Load::default() }.queue(items.clone(), Order::OldestFirst);
            assert_eq!(queue.len(), items.len());
            assert!(queue.is_sorted_by_key(|place| place.item.opened_at));
            assert_eq!(queue.iter().filter(|place| place.may_start).count(), room.min(cap));
            assert!(queue.iter().all(|place| place.may_start != place.hold.is_some()));
        }
    }

    #[test]
    fn a_position_reorders_only_its_own_repository() {
        let placed = |id, position| Item { position, ..item(id, 0, id) };
        let items = vec![placed(1, None), item(2, 1, 2), placed(3, Some(1)), placed(4, Some(0))];
        let order: Vec<i64> =
            Load::default().queue(items, Order::OldestFirst).iter().map(|p| p.item.id.0).collect();
        assert_eq!(order, [4, 2, 3, 1]);
    }
}
