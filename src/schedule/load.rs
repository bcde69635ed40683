//! The caps, and the holds that follow from them and from the other facts.
//!
//! An item shows one hold: the operator's comes first, then what holds new work, then what it
//! lacks, then a trouble, then an overlap, then the caps.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::budget::Budgets;
use super::scopes::Occupied;
use super::{Facts, dependencies, mode_of};
use crate::config::Config;
use crate::model::build::{Mode, RunMembership};
use crate::model::hold::{Hold, HoldReason, Pause};
use crate::model::id::ItemId;
use crate::model::item::{Item, State};
use crate::model::text;
use crate::model::time::Time;
use crate::model::trouble::Trouble;

/// What is in use against each cap, and what each item waits for.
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
    pub lacks: HashMap<ItemId, HoldReason>,
    /// The troubles of what each item needs.
    pub troubles: HashMap<ItemId, Vec<Rc<Trouble>>>,
    /// Those that an item ahead in the queue is about to probe.
    pub being_probed: Vec<Rc<Trouble>>,
    /// Items that `go` was asked for by name, since the pause began.
    pub exempt_from_pause: HashSet<ItemId>,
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
    pub occupied: Occupied,
}

impl Load {
    /// `facts` must have been gathered for these items.
    pub fn new(config: &Config, facts: &Facts, items: &[Item]) -> Load {
        let mut load = Load {
            now: facts.now,
            paused: facts.pause.is_some(),
            running: facts.slots_in_use.len() + facts.by_hand,
            by_hand: facts.by_hand,
            cap: *config.daemon.max_concurrent_sessions,
            awaiting_review: count_awaiting_review(facts),
            review_cap: config.dispatch.max_awaiting_review.as_deref().copied(),
            repos: repo_loads(config, facts),
            blockages: dependencies::blockages(items, &facts.done),
            ..Load::default()
        };
        for item in items {
            let live_run = item.build.run.as_ref().filter(|run| facts.live_runs.contains(&run.id));
            let mode = mode_of(item, live_run.is_some(), config.of(&item.repo_key).worker.mode);
            if let Some(lack) = lack_of(config, facts, item, mode) {
                load.lacks.insert(item.id, lack);
            }
            if !facts.troubles.is_empty() {
                load.troubles.insert(item.id, troubles_of(config, facts, item, mode));
            }
            if let (Some(run), Some(pause)) = (live_run, &facts.pause)
                && was_named_since(pause, run, item)
            {
                load.exempt_from_pause.insert(item.id);
            }
        }
        load
    }

    /// What holds a resume or a restart. No trouble does: a person may always try.
    pub fn hold_on_going_on(&self, item: &Item) -> Option<HoldReason> {
        self.operators_hold(item).or_else(|| self.lack(item)).or_else(|| self.want_of_room(item))
    }

    /// What holds the fix of a pull request, which is no new work.
    pub fn hold_on_fix(&self, item: &Item) -> Option<HoldReason> {
        unanswered(item)
            .or_else(|| self.hold_on_going_on(item))
            .or_else(|| Some(self.trouble_that_stops(item)?.hold()))
    }

    /// What holds a queued item whatever its troubles, its scope and the caps.
    pub fn own_hold(&self, item: &Item) -> Option<HoldReason> {
        self.operators_hold(item)
            .or_else(|| unanswered(item))
            .or_else(|| blocked_delivery(item))
            .or_else(|| self.hold_on_new_work(item))
            .or_else(|| self.lack(item))
    }

    /// If the item starts, it is the probe of all of these.
    pub fn troubles_of(&self, item: &Item) -> &[Rc<Trouble>] {
        self.troubles.get(&item.id).map_or(&[], Vec::as_slice)
    }

    /// The first of its troubles that it may not probe now.
    pub fn trouble_that_stops(&self, item: &Item) -> Option<&Rc<Trouble>> {
        self.troubles_of(item).iter().find(|trouble| {
            let is_taken = self.being_probed.iter().any(|taken| taken.subject == trouble.subject);
            is_taken || !trouble.admits(item.id, self.now)
        })
    }

    /// Counts the item as running, for the sake of those behind it.
    pub fn take_slot(&mut self, item: &Item) {
        self.running += 1;
        let repo = self.repos.entry(item.repo_key.clone()).or_default();
        repo.running += 1;
        repo.unmerged = Some(item.to_string());
        repo.occupied.add(item);
        self.being_probed.extend(self.troubles_of(item).to_vec());
    }

    fn lack(&self, item: &Item) -> Option<HoldReason> {
        self.lacks.get(&item.id).cloned()
    }

    fn operators_hold(&self, item: &Item) -> Option<HoldReason> {
        if self.paused && !self.exempt_from_pause.contains(&item.id) {
            return Some(Hold::Paused.because("dispatch is paused"));
        }
        if item.held {
            return Some(Hold::Held.because("it is on hold"));
        }
        let repo = self.repos.get(&item.repo_key)?;
        repo.held.then(|| Hold::RepoHeld.because(format!("{} is on hold", item.repo_key)))
    }

    fn hold_on_new_work(&self, item: &Item) -> Option<HoldReason> {
        let is_under_way = item.build.attempt.is_some() && item.build.children.is_empty();
        if is_under_way || item.build.heals_base {
            return None;
        }
        if !item.listed {
            let reason = "its issue no longer carries the label; label it again, or give it up";
            return Some(Hold::NotLabelled.because(reason));
        }
        if let Some(column) = &item.parked_in {
            return Some(Hold::OffColumn.because(format!(
                "its card is in the column \"{column}\" of the project board; move it to start it"
            )));
        }
        if let Some(reason) = self.blockages.get(&item.id) {
            return Some(Hold::BlockedBy.because(reason));
        }
        if let Some(repo) = self.repos.get(&item.repo_key)
            && repo.waits_for_merge
            && let Some(other) = &repo.unmerged
        {
            return Some(
                Hold::WaitForMerge
                    .because(format!("{other} has not merged yet, and wait_for_merge is on")),
            );
        }
        if self.review_cap.is_some_and(|cap| self.awaiting_review >= cap) {
            let reason = format!(
                "{} {} waiting for your review; max_awaiting_review under [dispatch] allows more",
                text::counted(self.awaiting_review, "item"),
                if self.awaiting_review == 1 { "is" } else { "are" }
            );
            return Some(Hold::ReviewCap.because(reason));
        }
        None
    }

    /// What holds it only for as long as other items run.
    pub fn want_of_room(&self, item: &Item) -> Option<HoldReason> {
        let overlap = self.repos.get(&item.repo_key).and_then(|repo| repo.occupied.hold_on(item));
        overlap.or_else(|| self.cap_hold(item))
    }

    pub fn cap_hold(&self, item: &Item) -> Option<HoldReason> {
        if self.running >= self.cap {
            return Some(Hold::GlobalCap.because(format!(
                "{} of {} sessions are in use; max_concurrent_sessions under [daemon] allows more",
                self.running, self.cap
            )));
        }
        let repo = self.repos.get(&item.repo_key)?;
        if repo.running >= repo.cap {
            return Some(Hold::RepoCap.because(format!(
                "{} of its repository's {} sessions are in use; max_sessions under [repos.\"{}\"] \
                 allows more",
                repo.running, repo.cap, item.repo_key
            )));
        }
        None
    }
}

fn count_awaiting_review(facts: &Facts) -> usize {
    let readable = facts.started.iter().filter(|item| item.state == State::AwaitingReview);
    let unreadable = facts.unreadable.iter().filter(|item| item.may_await_review);
    readable.count() + unreadable.count()
}

pub fn unanswered(item: &Item) -> Option<HoldReason> {
    Some(Hold::NeedsAnswer.because(item.question()?.as_reason()))
}

fn blocked_delivery(item: &Item) -> Option<HoldReason> {
    let reason = &item.build.blocked.as_ref()?.reason;
    Some(Hold::DeliveryBlocked.because(format!("its work is finished, but {reason}")))
}

fn repo_loads(config: &Config, facts: &Facts) -> HashMap<String, RepoLoad> {
    let usual = &config.dispatch;
    let mut loads = HashMap::new();
    for (key, repo) in &facts.repos {
        let own = &config.of(key).repo;
        let load = RepoLoad {
            held: repo.held,
            cap: **own.max_sessions.as_ref().unwrap_or(&usual.default_repo_max_sessions),
            priority: own.priority,
            waits_for_merge: own.wait_for_merge.unwrap_or(usual.wait_for_merge),
            ..RepoLoad::default()
        };
        loads.insert(key.clone(), load);
    }
    for key in &facts.slots_in_use {
        if let Some(load) = loads.get_mut(key) {
            load.running += 1;
        }
    }
    for item in &facts.started {
        let Some(load) = loads.get_mut(&item.repo_key) else { continue };
        let has_begun = item.attempts > 0 || item.state == State::Dispatching;
        if has_begun && !item.has_merged() {
            load.unmerged = Some(item.to_string());
        }
        if matches!(item.state, State::Dispatching | State::Active) {
            load.occupied.add(item);
        }
    }
    for item in &facts.unreadable {
        if let Some(load) = loads.get_mut(&item.repo_key) {
            load.unmerged = Some(item.name.clone());
        }
    }
    loads
}

/// Times are stored in whole seconds. Within one, an item that has failed is what caused the pause.
fn was_named_since(pause: &Pause, run: &RunMembership, item: &Item) -> bool {
    match run.named_at {
        Some(at) if at == pause.since => item.build.outside_failures == 0,
        Some(at) => at > pause.since,
        None => false,
    }
}

fn troubles_of(config: &Config, facts: &Facts, item: &Item, mode: Mode) -> Vec<Rc<Trouble>> {
    let agents = facts.agents.awaited_by(config, item, mode);
    let is_needed = |trouble: &&Rc<Trouble>| trouble.subject.is_needed_by(item, mode, &agents);
    facts.troubles.iter().filter(is_needed).cloned().collect()
}

/// What holds an item for want of trust, a sound base, money or an agent.
fn lack_of(config: &Config, facts: &Facts, item: &Item, mode: Mode) -> Option<HoldReason> {
    if mode == Mode::Unattended
        && let Some(lack) = unattended_lack_of(config, facts, item)
    {
        return Some(lack);
    }
    let reason = facts.agents.builder_for(config, item, mode).err()?;
    Some(Hold::NoAgent.because(reason))
}

/// These hold only work that nobody watches.
fn unattended_lack_of(config: &Config, facts: &Facts, item: &Item) -> Option<HoldReason> {
    let repo = facts.repos.get(&item.repo_key)?;
    if let Some(reason) = &repo.compromised {
        return Some(Hold::RepoHeld.because(reason));
    }
    if let Some(reason) = &repo.red_base
        && item.is_new_work()
    {
        return Some(Hold::BaseRed.because(reason));
    }
    let needs_agent = item.build.next_role().is_some();
    if !needs_agent {
        return None;
    }
    let budgets = Budgets::of(config, &item.repo_key);
    let reason = budgets.overspend(&facts.spending, &item.repo_key, Some(item.id))?;
    Some(Hold::Budget.because(reason))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::build::Attempt;

    #[test]
    fn the_operators_hold_comes_first_and_work_under_way_is_not_new() {
        let mut item = Item { held: true, listed: false, ..Item::default() };
        let mut load = Load { paused: true, running: 1, cap: 1, ..Load::default() };
        let hold = |load: &Load, item: &Item| load.place(item.clone()).hold.map(|held| held.hold);

        assert_eq!(hold(&load, &item), Some(Hold::Paused));
        load.exempt_from_pause.insert(item.id);
        assert_eq!(hold(&load, &item), Some(Hold::Held));
        item.held = false;
        assert_eq!(hold(&load, &item), Some(Hold::NotLabelled));
        item.build.attempt = Some(Attempt::default());
        assert_eq!(hold(&load, &item), Some(Hold::GlobalCap));
        load.running = 0;
        assert_eq!(hold(&load, &item), None);
    }
}
