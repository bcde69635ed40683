//! Gathers the facts that `schedule` judges. It only reads, and decides nothing itself.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::integrity::seal;
use super::{Ctx, runs, trouble};
use crate::model::build::{Mode, Role, Strategy};
use crate::model::id::{ItemId, RunId};
use crate::model::item::{Item, PullState, State, Turn};
use crate::model::notes::RedBase;
use crate::model::task::Tags;
use crate::model::time::Time;
use crate::model::trouble::{Part, Trouble};
use crate::ports::agent;
use crate::schedule::agents::{AgentLoad, Assignment, Candidate, RECENT_CYCLES, merit};
use crate::schedule::budget::{Budgets, Spending};
use crate::schedule::load::Load;
use crate::schedule::queue::Place;
use crate::schedule::scopes::Occupied;
use crate::schedule::{self, Facts, RepoFacts, UnreadableItem, dependencies};
use crate::store::queue::Sieve;
use crate::sys::process::Process;

/// All the ready items of this level, in order.
pub fn all(ctx: &Ctx) -> Result<Vec<Place>> {
    ctx.store.read(|| {
        let ready = ctx.store.items(&[State::Ready])?;
        if ready.is_empty() {
            return Ok(Vec::new());
        }
        Ok(load(ctx, &ready)?.queue(ready, ctx.config.dispatch.order))
    })
}

/// As much of the queue as a dispatcher needs, in the order of `all`: the leader of each group of
/// like items, and behind it those for which there may be room. It is that of one running `go`, or
/// else of the items in none: each has a dispatcher of its own.
pub fn front(ctx: &Ctx, run_id: Option<&RunId>) -> Result<Vec<Place>> {
    ctx.store.read(|| {
        let mut items = ctx.store.leaders()?;
        let live = live_runs(ctx, &items)?;
        items.retain(|item| item.run_id().filter(|id| live.contains(id)) == run_id);
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let mut loaded = load(ctx, &items)?;
        let mut followers = Vec::new();
        for leader in &items {
            let room = loaded.room_for_the_like_of(leader);
            if room > 0 {
                followers.extend(followers_of(ctx, &loaded, leader, room)?);
            }
        }
        if !followers.is_empty() {
            items.extend(followers);
            loaded = load(ctx, &items)?;
        }
        let turns = turns_of(ctx, &items)?;
        Ok(loaded.queue_in_turns(items, turns, ctx.config.dispatch.order))
    })
}

/// The first `room` of the leader's group that could start together. If overlaps hold them all, it
/// gives the first that is so held, which tells `go` that there is something to wait for.
fn followers_of(ctx: &Ctx, load: &Load, leader: &Item, room: usize) -> Result<Vec<Item>> {
    let mut sieve = Startable { ctx, occupied: load.occupied_behind(leader) };
    let followers = ctx.store.followers(leader, room, &mut sieve)?;
    if !followers.is_empty() || sieve.occupied.is_empty() {
        return Ok(followers);
    }
    ctx.store.followers(leader, 1, &mut Startable { ctx, occupied: Occupied::default() })
}

/// Takes the items that no dependency holds, and that overlap neither what runs nor each other.
struct Startable<'a> {
    ctx: &'a Ctx,
    occupied: Occupied,
}

impl Sieve for Startable<'_> {
    fn lets_through(&self, tags: &Tags) -> bool {
        self.occupied.has_room_for(&tags.scope)
    }

    fn takes(&mut self, item: &Item) -> Result<bool> {
        let is_free = is_free(self.ctx, item)?;
        if is_free {
            self.occupied.add(item);
        }
        Ok(is_free)
    }
}

/// Whether no dependency holds it.
fn is_free(ctx: &Ctx, item: &Item) -> Result<bool> {
    let alone = std::slice::from_ref(item);
    Ok(dependencies::blockages(alone, &done_dependencies(ctx, alone)?).is_empty())
}

fn turns_of(ctx: &Ctx, items: &[Item]) -> Result<Vec<Turn>> {
    let mut by_tracker: HashMap<_, Vec<ItemId>> = HashMap::new();
    for item in items {
        by_tracker.entry((&item.repo_key, item.source)).or_default().push(item.id);
    }
    // Turns only settle the order between trackers.
    if by_tracker.len() == 1 {
        return Ok(items.iter().map(Item::turn).collect());
    }
    let mut turns = Vec::new();
    for ((repo_key, source), ids) in by_tracker {
        turns.extend(ctx.store.turns_of(repo_key, source, &ids)?);
    }
    Ok(turns)
}

/// Items whose pull requests' feedback can be taken up now. They go before new work.
pub fn due_fixes(ctx: &Ctx) -> Result<Vec<Item>> {
    let mut items = ctx.store.items(&[State::AwaitingReview])?;
    items.retain(|item| item.awaits_fix() && item.start_delay.is_over(Time::now()));
    if !items.is_empty() {
        let load = load(ctx, &items)?;
        items.retain(|item| load.hold_on_fix(item).is_none());
    }
    Ok(items)
}

/// The caps, and what holds each of these items.
pub fn load(ctx: &Ctx, items: &[Item]) -> Result<Load> {
    let mut started = started(ctx)?;
    let unreadable = started_but_unreadable(ctx, &started)?;
    started.retain(|item| item.state != State::Done || item.own_pull(PullState::Open).is_some());
    let troubles = trouble::standing(ctx)?;
    let facts = Facts {
        now: Time::now(),
        pause: ctx.store.pause()?,
        slots_in_use: ctx.store.slots_in_use()?,
        by_hand: started_by_hand(ctx)?,
        started,
        unreadable,
        repos: repo_facts(ctx, items)?,
        live_runs: live_runs(ctx, items)?,
        done: done_dependencies(ctx, items)?,
        agents: agent_load_with(ctx, &troubles)?,
        troubles: troubles.into_iter().map(Rc::new).collect(),
        spending: spending(ctx, items.iter().map(|item| (item.repo_key.as_str(), Some(item.id))))?,
    };
    Ok(Load::new(&ctx.config, &facts, items))
}

/// The mode of the item's next session.
pub fn mode_of(ctx: &Ctx, item: &Item) -> Result<Mode> {
    let usual = ctx.config.of(&item.repo_key).worker.mode;
    Ok(schedule::mode_of(item, runs::is_in_live_run(ctx, item)?, usual))
}

pub fn agent_load(ctx: &Ctx) -> Result<AgentLoad> {
    agent_load_with(ctx, &trouble::standing(ctx)?)
}

fn agent_load_with(ctx: &Ctx, troubles: &[Trouble]) -> Result<AgentLoad> {
    let mut load = AgentLoad { now: Time::now(), ..AgentLoad::default() };
    for trouble in troubles.iter().filter(|trouble| trouble.subject.part == Part::Agent) {
        load.troubles.insert(trouble.subject.name.clone(), trouble.clone());
    }
    if ctx.config.agents.values().any(|agent| agent.max_sessions.is_some()) {
        load.sessions = sessions_by_agent(ctx)?;
    }
    if ctx.config.roles.strategy == Strategy::Best {
        for record in ctx.store.records(false, RECENT_CYCLES)? {
            load.merits.insert(record.agent, merit(record.merged, record.items));
        }
    }
    Ok(load)
}

pub fn sessions_by_agent(ctx: &Ctx) -> Result<HashMap<String, usize>> {
    let mut sessions = HashMap::new();
    for item in ctx.store.items_at_work()? {
        let usual = || ctx.config.of(&item.repo_key).worker.agent.clone();
        *sessions.entry(item.builder.unwrap_or_else(usual)).or_default() += 1;
    }
    Ok(sessions)
}

/// Who is asked to take a role, in order, whether or not they can now.
pub fn candidates(ctx: &Ctx, work: Assignment, role: Role) -> Result<Vec<Candidate>> {
    Ok(agent_load(ctx)?.candidates(&ctx.config, work, role))
}

/// Why no more may be spent in the repository, or on that item of it.
pub fn overspend(ctx: &Ctx, repo_key: &str, item: Option<ItemId>) -> Result<Option<String>> {
    let spending = spending(ctx, [(repo_key, item)])?;
    Ok(Budgets::of(&ctx.config, repo_key).overspend(&spending, repo_key, item))
}

/// Sums up only what a budget limits. `work` gives repositories, each with an item of it or none.
fn spending<'a>(
    ctx: &Ctx,
    work: impl IntoIterator<Item = (&'a str, Option<ItemId>)>,
) -> Result<Spending> {
    let midnight = Time::now().local_midnight();
    let mut spending = Spending::default();
    if ctx.config.usual.build.daily_budget_usd.is_some() {
        spending.today = ctx.store.spent_since(midnight, None)?;
    }
    for (repo_key, item) in work {
        let budgets = Budgets::of(&ctx.config, repo_key);
        if budgets.repo_daily.is_some() && !spending.today_by_repo.contains_key(repo_key) {
            let spent = ctx.store.spent_since(midnight, Some(repo_key))?;
            spending.today_by_repo.insert(repo_key.into(), spent);
        }
        if let (Some(id), Some(_)) = (item, budgets.each_item) {
            spending.by_item.insert(id, ctx.store.spent_on(id)?);
        }
    }
    Ok(spending)
}

fn started(ctx: &Ctx) -> Result<Vec<Item>> {
    let mut started = ctx.store.items(&[&[State::Dispatching][..], &State::IN_FLIGHT].concat())?;
    started.extend(ctx.store.finished_with_open_pull()?);
    Ok(started)
}

/// The started items that are not among `readable`.
fn started_but_unreadable(ctx: &Ctx, readable: &[Item]) -> Result<Vec<UnreadableItem>> {
    let readable: HashSet<ItemId> = readable.iter().map(|item| item.id).collect();
    let mut unreadable = Vec::new();
    for item in ctx.store.started_items()? {
        if !readable.contains(&item.id) {
            unreadable.push(UnreadableItem {
                name: format!("{}#{}", item.repo_key, item.reference),
                repo_key: item.repo_key,
                may_await_review: item.state.is_none_or(|state| state == State::AwaitingReview),
            });
        }
    }
    Ok(unreadable)
}

fn repo_facts(ctx: &Ctx, items: &[Item]) -> Result<HashMap<String, RepoFacts>> {
    let mut red_bases = ctx.store.notes::<RedBase>()?;
    let mut repos = HashMap::new();
    for key in items.iter().map(|item| &item.repo_key).collect::<HashSet<_>>() {
        let facts = RepoFacts {
            held: !ctx.store.takes_work(key)?,
            compromised: seal::known_compromise(ctx, key)?,
            red_base: red_bases.remove(key).and_then(|base| base.reason),
        };
        repos.insert(key.clone(), facts);
    }
    Ok(repos)
}

fn live_runs(ctx: &Ctx, items: &[Item]) -> Result<HashSet<RunId>> {
    let mut live = HashSet::new();
    for id in items.iter().filter_map(Item::run_id).collect::<HashSet<_>>() {
        if runs::is_live(ctx, id)? {
            live.insert(id.clone());
        }
    }
    Ok(live)
}

fn done_dependencies(ctx: &Ctx, items: &[Item]) -> Result<HashSet<String>> {
    let mut done = HashSet::new();
    for dependency in items.iter().flat_map(dependencies::awaited_by) {
        if ctx.store.is_done(&dependency.repo_key, &dependency.reference)? {
            done.insert(dependency.key());
        }
    }
    Ok(done)
}

/// How many of the agents that are running on this machine are in no session of ours.
fn started_by_hand(ctx: &Ctx) -> Result<usize> {
    let live = agent::live_sessions()?;
    if live.is_empty() {
        return Ok(0);
    }
    let sessions = ctx.store.open_sessions()?;
    let is_ours = |process: Process| {
        sessions.iter().any(|session| session.process == Some(process))
            || sessions.iter().any(|session| process.carries(&session.mark()))
    };
    Ok(live.into_iter().filter(|process| !is_ours(*process)).count())
}
