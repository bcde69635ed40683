//! The order of the queue, and what holds each item in it.

use std::collections::{HashMap, HashSet};

use super::item::{HoldReason, Item, ItemId, Source};
use super::time::Time;

names! {
    Hold {
        Paused = "paused",
        Held = "held",
        RepoHeld = "repo_held",
        NotLabelled = "not_labelled",
        GlobalCap = "global_cap",
        RepoCap = "repo_cap",
        WaitForMerge = "wait_for_merge",
        ReviewCap = "review_cap",
        BlockedBy = "blocked_by",
        OffColumn = "off_column",
        Unreachable = "unreachable",
        NoAgent = "no_agent",
        BaseRed = "base_red",
        Budget = "budget",
        ClaimedElsewhere = "claimed_elsewhere",
    }
}

impl Hold {
    /// Whether its name alone leaves the reader wondering.
    pub fn is_unusual(self) -> bool {
        !matches!(
            self,
            Hold::Paused | Hold::Held | Hold::RepoHeld | Hold::GlobalCap | Hold::RepoCap
        )
    }
}

names! { Order { OldestFirst = "oldest-first", RepoPriority = "repo-priority" } }

/// Everything that the holds depend on.
#[derive(Default)]
pub struct Load {
    pub now: Time,
    pub paused: bool,
    pub running: usize,
    /// How many of those the user started by hand.
    pub by_hand: usize,
    pub cap: usize,
    pub awaiting_review: usize,
    pub review_cap: Option<usize>,
    pub repos: HashMap<String, RepoLoad>,
    /// Why each blocked item waits.
    pub blockages: HashMap<ItemId, String>,
    /// What each item lacks: an agent, a budget, a sound base.
    pub wants: HashMap<ItemId, HoldReason>,
    /// Items that `go` was asked for by name, since the pause began.
    pub exempt: HashSet<ItemId>,
}

#[derive(Default)]
pub struct RepoLoad {
    pub held: bool,
    pub running: usize,
    pub cap: usize,
    pub priority: i64,
    pub waits_for_merge: bool,
    /// An item of this repository that has started and not merged.
    pub unmerged: Option<String>,
}

pub struct Place {
    pub item: Item,
    pub hold: Option<HoldReason>,
    /// An item that shows a setback is still tried again once its back-off is over.
    pub may_start: bool,
}

fn hold(hold: Hold, reason: impl Into<String>) -> Option<HoldReason> {
    Some(HoldReason { hold, reason: reason.into() })
}

impl Load {
    /// What the operator has asked for: it holds any start, and only `--force` overrides it.
    pub fn operators_hold(&self, item: &Item) -> Option<HoldReason> {
        if self.paused && !self.exempt.contains(&item.id) {
            hold(Hold::Paused, "dispatch is paused")
        } else if item.held {
            hold(Hold::Held, "it is on hold")
        } else if self.repos.get(&item.repo_key).is_some_and(|repo| repo.held) {
            hold(Hold::RepoHeld, format!("{} is on hold", item.repo_key))
        } else {
            None
        }
    }

    pub fn cap_hold(&self, item: &Item) -> Option<HoldReason> {
        match self.repos.get(&item.repo_key) {
            _ if self.wants.contains_key(&item.id) => self.wants.get(&item.id).cloned(),
            _ if self.running >= self.cap => hold(
                Hold::GlobalCap,
                format!(
                    "{} of {} sessions are in use (max_concurrent_sessions)",
                    self.running, self.cap
                ),
            ),
            Some(repo) if repo.running >= repo.cap => hold(
                Hold::RepoCap,
                format!(
                    "{} is using {} of its {} sessions (max_sessions)",
                    item.repo_key, repo.running, repo.cap
                ),
            ),
            _ => None,
        }
    }

    /// What holds new work alone.
    fn intake_hold(&self, item: &Item) -> Option<HoldReason> {
        let repo = self.repos.get(&item.repo_key);
        if (item.build.attempt.is_some() && item.build.children.is_empty()) || item.build.heals_base
        {
            // Work that is under way is not new.
            None
        } else if !item.listed {
            hold(
                Hold::NotLabelled,
                "its issue no longer carries the label; label it again, or give it up",
            )
        } else if let Some(column) = &item.parked_in {
            hold(
                Hold::OffColumn,
                format!(
                    "its card is in the column \"{column}\" of the project board; move it to \
                     start it"
                ),
            )
        } else if let Some(why) = self.blockages.get(&item.id) {
            hold(Hold::BlockedBy, why)
        } else if let Some(other) =
            repo.filter(|repo| repo.waits_for_merge).and_then(|repo| repo.unmerged.as_ref())
        {
            hold(Hold::WaitForMerge, format!("{other} has not merged yet"))
        } else if self.review_cap.is_some_and(|cap| self.awaiting_review >= cap) {
            hold(
                Hold::ReviewCap,
                format!("{} items are waiting for your review", self.awaiting_review),
            )
        } else {
            None
        }
    }

    pub fn place(&self, item: Item) -> Place {
        let firm = self
            .operators_hold(&item)
            .or_else(|| self.intake_hold(&item))
            .or_else(|| self.cap_hold(&item));
        // Only reconcile finds that another machine has let go.
        let may_start = firm.is_none()
            && !item.is_set_back_by(Hold::ClaimedElsewhere)
            && item.backoff.is_over(self.now);
        let elsewhere =
            item.setback.clone().filter(|setback| setback.hold == Hold::ClaimedElsewhere);
        Place { hold: elsewhere.or(firm).or_else(|| item.setback.clone()), may_start, item }
    }

    /// The ready items in order, each held as if all that may start before it had started.
    pub fn queue(mut self, ready: Vec<Item>, order: Order) -> Vec<Place> {
        let mut places = Vec::new();
        for item in self.arrange(ready, order) {
            let place = self.place(item);
            if place.hold.is_none() {
                self.running += 1;
                let repo = self.repos.entry(place.item.repo_key.clone()).or_default();
                repo.running += 1;
                repo.unmerged = Some(place.item.to_string());
            }
            places.push(place);
        }
        places
    }

    /// Age gives each repository its turns; its backlog or its board says which item takes each.
    fn arrange(&self, mut items: Vec<Item>, order: Order) -> Vec<Item> {
        let priority = |item: &Item| match order {
            Order::OldestFirst => 0,
            Order::RepoPriority => self.repos.get(&item.repo_key).map_or(0, |repo| repo.priority),
        };
        items.sort_by_key(|item| {
            (std::cmp::Reverse(priority(item)), item.opened_at, item.issue_number(), item.id)
        });
        let turns: Vec<(String, Source)> =
            items.iter().map(|item| (item.repo_key.clone(), item.source)).collect();
        items.sort_by_key(|item| item.position.unwrap_or(i64::MAX));
        let mut lines: HashMap<_, Vec<Item>> = HashMap::new();
        for item in items.into_iter().rev() {
            lines.entry((item.repo_key.clone(), item.source)).or_default().push(item);
        }
        turns.iter().filter_map(|turn| lines.get_mut(turn)?.pop()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(id: i64, repo: usize, opened_at: i64) -> Item {
        Item {
            id,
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
            Load::default().queue(items, Order::OldestFirst).iter().map(|p| p.item.id).collect();
        assert_eq!(order, [4, 2, 3, 1]);
    }
}
