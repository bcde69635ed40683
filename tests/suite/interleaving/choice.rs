//! Choosing the next step.
//!
//! The weights keep items moving, so that merges meet what people do. Most steps are people's,
//! which cost far less than ours.

use std::path::Path;

use fastrand::Rng;

use super::checkout::{Act, Operation};
use super::processes::{Role, Trap, Waiter};
use super::setup::BASE;
use super::step::Step;
use super::verb::{Verb, has_worktree};
use crate::support::*;

/// What there is to choose from.
pub struct Scene<'a> {
    pub clone: &'a Path,
    pub items: &'a [Item],
    /// The names of the items whose work has been discarded, and not restored.
    pub discarded: &'a [String],
    pub is_paused: bool,
    pub waiters: &'a [Waiter],
    /// The agents that have done nothing yet.
    pub idle_agents: Vec<&'a Waiter>,
}

/// Choices, each with its weight.
type Menu<T> = Vec<(usize, T)>;

fn pick<T>(random: &mut Rng, menu: Menu<T>) -> T {
    let mut left = random.usize(..menu.iter().map(|(weight, _)| weight).sum::<usize>());
    for (weight, choice) in menu {
        if left < weight {
            return choice;
        }
        left -= weight;
    }
    unreachable!()
}

impl Scene<'_> {
    pub fn choose(&self, random: &mut Rng) -> Step {
        let mut menu = vec![(50, Step::User(self.act_in_clone(random)))];
        let visits_done_items = random.usize(..4) == 0;
        let is_visitable =
            |item: &&Item| has_worktree(item) && (visits_done_items || item["state"] != "done");
        let visitable: Vec<&Item> = self.items.iter().filter(is_visitable).collect();
        if let Some(item) = random.choice(visitable) {
            let act = act_in_worktree(random, &item.worktree());
            menu.push((30, Step::Visit(text(&item["ref"]).to_owned(), act)));
        }
        self.add_kills(random, &mut menu);
        if let Some(gate) = random.choice(self.waiting_as(Role::Gate)) {
            // A gate that stands while agents finish is what makes a queue.
            let weight = if self.waiting_as(Role::Agent).is_empty() { 40 } else { 8 };
            menu.push((weight, Step::GateEnds(gate.clone(), kill_trap(random, 16))));
        }
        self.add_agents(random, &mut menu);
        self.add_verbs(random, &mut menu);
        pick(random, menu)
    }

    fn waiting_as(&self, role: Role) -> Vec<&Waiter> {
        self.waiters.iter().filter(|waiter| waiter.role == role).collect()
    }

    fn add_kills(&self, random: &mut Rng, menu: &mut Menu<Step>) {
        let Some(waiter) = random.choice(self.waiters) else { return };
        menu.push((1, Step::PowerLoss));
        for program in ["ra-session", "ra-build"] {
            if let Some(process) = waiter.lineage().into_iter().find(|above| above.runs(program)) {
                menu.push((1, Step::Kill(format!("{program} of {}", waiter.item), process)));
            }
        }
    }

    fn add_agents(&self, random: &mut Rng, menu: &mut Menu<Step>) {
        let agents = self.waiting_as(Role::Agent);
        let Some(&agent) = random.choice(&agents) else { return };
        let is_idle = self.idle_agents.contains(&agent);
        if is_idle {
            menu.push((70, Step::Agent(agent.clone(), Act::CommitProperly)));
        }
        menu.push((25, Step::Agent(agent.clone(), act_of_agent(random, &agent.folder))));
        let code = pick(random, vec![(15, 0), (1, 1)]);
        let stop_gate = |skip| Some(Trap::Gate { skip });
        // The second gate of an item is the one in the queue.
        let to_queue_others = if agents.len() > 1 { 8 } else { 1 };
        let traps =
            vec![(1, stop_gate(0)), (to_queue_others, stop_gate(1)), (8, kill_trap(random, 30))];
        let ends = Step::AgentEnds(agent.clone(), code, pick(random, traps));
        menu.push((if is_idle { 2 } else { 45 }, ends));
    }

    fn add_verbs(&self, random: &mut Rng, menu: &mut Menu<Step>) {
        let is_quiet = self.waiters.is_empty();
        let passes = if is_quiet { 30 } else { 4 };
        menu.push((passes, Step::Verb(Verb::EveryPass, None, kill_trap(random, 12))));
        for pass in [Verb::Poll, Verb::Dispatch, Verb::Reconcile, Verb::Cleanup] {
            menu.push((1, Step::Verb(pass, None, kill_trap(random, 8))));
        }
        if self.is_paused {
            menu.push((40, Step::Verb(Verb::Unpause, None, None)));
        }
        let queued = self.items.iter().find(|item| item["state"] == "ready");
        if is_quiet && let Some(item) = queued {
            menu.push((3, Step::Go(text(&item["ref"]).to_owned())));
        }
        for (verb, weight) in Verb::FOR_ITEMS {
            let tries_any_item = random.usize(..16) == 0;
            let fits = |item: &&Item| tries_any_item || verb.suits(item, self.discarded);
            let items: Vec<&Item> = self.begun().filter(fits).collect();
            if let Some(item) = random.choice(items) {
                menu.push((weight, Step::Verb(verb, Some(item.name()), kill_trap(random, 8))));
            }
        }
    }

    /// The items that have, or have had, a branch.
    fn begun(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item["branch"].is_string())
    }

    fn act_in_clone(&self, random: &mut Rng) -> Act {
        let mut menu = vec![
            (12, Act::CommitProperly),
            (6, Act::Edit),
            (2, Act::AddUntracked),
            (1, Act::Rename),
            (3, Act::EditBacklog),
        ];
        if Operation::in_checkout(self.clone).is_some() {
            menu.extend([(15, Act::Continue), (15, Act::Abort)]);
            return pick(random, menu);
        }
        let is_on_base = read(self.clone.join(".git/HEAD")).trim().ends_with(BASE);
        menu.extend([
            (if is_on_base { 0 } else { 20 }, Act::SwitchToBase),
            (1, Act::Detach("HEAD")),
            (1, Act::NewBranch),
            (3, Act::Stash),
            (1, Act::Pop),
            (3, Act::RebaseAndStop),
            (1, Act::Conflict),
            (1, Act::Bisect),
        ]);
        if let Some(item) = random.choice(self.begun().collect::<Vec<_>>()) {
            let branch = item.branch().to_owned();
            menu.extend([(1, Act::Merge(branch.clone())), (1, Act::Squash(branch))]);
        }
        pick(random, menu)
    }
}

fn act_in_worktree(random: &mut Rng, folder: &Path) -> Act {
    let mut menu = vec![
        (8, Act::Commit),
        (5, Act::Edit),
        (5, Act::AddUntracked),
        (2, Act::Rename),
        (1, Act::EditBacklog),
    ];
    if Operation::in_checkout(folder).is_some() {
        menu.extend([(6, Act::Continue), (6, Act::Abort)]);
    } else {
        menu.extend([
            (2, Act::Detach("HEAD")),
            (1, Act::Detach("HEAD~")),
            (1, Act::NewBranch),
            (1, Act::SwitchToBase),
            (1, Act::RebaseAndStop),
            (2, Act::Conflict),
            (2, Act::MergeBase),
        ]);
    }
    pick(random, menu)
}

fn act_of_agent(random: &mut Rng, folder: &Path) -> Act {
    let menu = vec![
        (12, act_in_worktree(random, folder)),
        (3, Act::StashAndPop),
        (2, Act::Conflict),
        (2, Act::BreakGate),
        (1, Act::AddBrought),
    ];
    pick(random, menu)
}

/// Mostly None. `moments` is about how many the step has, before and after git's writes.
fn kill_trap(random: &mut Rng, moments: usize) -> Option<Trap> {
    let skip = random.usize(..moments);
    let menu = vec![
        (15, None),
        (2, Some(Trap::KillAtGit { skip })),
        (1, Some(Trap::PowerAtGit { skip })),
        (2, Some(Trap::PowerInCheckout { skip: skip / 4 })),
    ];
    pick(random, menu)
}
