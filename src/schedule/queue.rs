//! The order of the queue, and which of its items may start now.
//!
//! Starting all that have no hold passes no cap, and runs no two items whose scopes overlap. One that
//! is only tried again takes no slot here, and its preparer checks the caps.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use super::load::Load;
use super::scopes::Occupied;
use crate::model::hold::{Hold, HoldReason, Order};
use crate::model::item::{Item, Turn};
use crate::model::trouble::{PROBES_REMEMBERED, Trouble};

/// An item in the queue.
pub struct Place {
    pub item: Item,
    pub hold: Option<HoldReason>,
    /// It may although it shows a hold: as the probe of its troubles, or once the delay after its
    /// last start is over.
    pub may_start: bool,
    /// The troubles that it waits behind.
    pub troubles: Vec<Rc<Trouble>>,
}

impl Load {
    pub fn place(&self, item: Item) -> Place {
        // Only reconcile finds that another machine has let go.
        if item.is_set_back_by(Hold::ClaimedElsewhere) {
            return Place {
                hold: item.setback.clone(),
                may_start: false,
                troubles: Vec::new(),
                item,
            };
        }
        let mut troubles = self.troubles_of(&item).to_vec();
        if let Some(hold) = self.own_hold(&item) {
            if hold.hold != Hold::NoAgent {
                troubles.clear();
            }
            return Place { hold: Some(hold), may_start: false, troubles, item };
        }
        let stopper = self.trouble_that_stops(&item);
        let want_of_room = self.want_of_room(&item);
        let may_start =
            stopper.is_none() && want_of_room.is_none() && item.start_delay.is_over(self.now);
        let trouble_hold = stopper.or(troubles.first()).map(|trouble| trouble.hold());
        let hold = trouble_hold.or(want_of_room).or_else(|| item.setback.clone());
        Place { hold, may_start, troubles, item }
    }

    /// At most how many items could start that are like this one, whatever their dependencies and
    /// their scopes.
    pub fn room_for_the_like_of(&mut self, item: &Item) -> usize {
        let blockage = self.blockages.remove_entry(&item.id);
        let own_hold = self.own_hold(item).map(|held| held.hold);
        self.blockages.extend(blockage);
        let troubles = self.troubles_of(item);
        if self.cap_hold(item).is_some() {
            return 0;
        }
        if !troubles.is_empty() && own_hold.is_none_or(|hold| hold == Hold::NoAgent) {
            // Those that have met a trouble may have to let another probe it.
            let is_due = troubles.iter().any(|trouble| trouble.wants_a_probe(self.now));
            return if is_due { PROBES_REMEMBERED } else { 0 };
        }
        if own_hold.is_some() {
            return 0;
        }
        let repo = self.repos.get(&item.repo_key);
        let in_repo = repo.map_or(usize::MAX, |repo| repo.cap.saturating_sub(repo.running));
        in_repo.min(self.cap.saturating_sub(self.running))
    }

    /// The scopes that are closed to the items behind this one, its own among them if it may start.
    pub fn occupied_behind(&self, item: &Item) -> Occupied {
        let repo = self.repos.get(&item.repo_key);
        let mut occupied = repo.map(|repo| repo.occupied.clone()).unwrap_or_default();
        if self.place(item.clone()).may_start {
            occupied.add(item);
        }
        occupied
    }

    /// The ready items in order, each held as if all that may start before it had started.
    pub fn queue(self, ready: Vec<Item>, order: Order) -> Vec<Place> {
        let turns = ready.iter().map(Item::turn).collect();
        self.queue_in_turns(ready, turns, order)
    }

    /// The same for some of the ready items, given the turns that they take among all.
    pub fn queue_in_turns(
        mut self,
        ready: Vec<Item>,
        turns: Vec<Turn>,
        order: Order,
    ) -> Vec<Place> {
        let mut places = Vec::new();
        for item in self.arrange(ready, turns, order) {
            let place = self.place(item);
            let is_probe = place.may_start && !place.troubles.is_empty();
            if place.hold.is_none() || is_probe {
                self.take_slot(&place.item);
            }
            places.push(place);
        }
        places
    }

    /// Age gives each tracker of each repository its turns. Its backlog or its project board says
    /// which item takes each.
    fn arrange(&self, mut items: Vec<Item>, mut turns: Vec<Turn>, order: Order) -> Vec<Item> {
        let priority = |turn: &Turn| match order {
            Order::OldestFirst => 0,
            Order::RepoPriority => self.repos.get(&turn.repo_key).map_or(0, |repo| repo.priority),
        };
        turns.sort_by_key(|turn| {
            (Reverse(priority(turn)), turn.opened_at, turn.issue_number, turn.id)
        });
        items.sort_by_cached_key(|item| {
            (item.position.unwrap_or(i64::MAX), item.opened_at, item.issue_number(), item.id)
        });

        let mut by_tracker: HashMap<_, VecDeque<Item>> = HashMap::new();
        for item in items {
            by_tracker.entry((item.repo_key.clone(), item.source)).or_default().push_back(item);
        }
        let mut arranged = Vec::new();
        for turn in turns {
            let takers = by_tracker.get_mut(&(turn.repo_key, turn.source));
            arranged.extend(takers.and_then(VecDeque::pop_front));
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
