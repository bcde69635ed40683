//! One seed: its steps, the checks after each, and the account of a failure.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::SEED_VARIABLE;
use super::base::{Base, passed_trees};
use super::checkout::{Act, Checkout, git_folders};
use super::choice::Scene;
use super::processes::{Role, Trap, Waiter, come_to_rest, waiters};
use super::setup::Setup;
use super::step::Step;
use super::tally::{Event, Tally};
use super::verb::Verb;
use super::work::{Finder, Pieces, Reachable, missing, stash_entries};
use crate::support::*;

pub struct Run {
    m: Machine,
    clone: PathBuf,
    seed: u64,
    random: Rng,
    /// A line for each step so far.
    account: Vec<String>,
    tally: Tally,
    pieces: Pieces,
    /// The pieces that the user has stashed and not taken back.
    stashed: BTreeSet<String>,
    finder: Finder,
    /// What our next step must keep.
    reachable: Reachable,
    base: Base,
    items: Vec<Item>,
    /// The names of the items whose work has been discarded, and not restored.
    discarded: Vec<String>,
    is_paused: bool,
    waiters: Vec<Waiter>,
    /// By the id of the agent's `sleep`.
    agents: HashMap<i32, Agent>,
}

struct Agent {
    has_acted: bool,
    /// The entries that the stash had when the agent began.
    stash: Vec<String>,
    /// What it took from the user's stash, which must be reachable again when it has ended.
    taken: Reachable,
}

impl Run {
    pub fn play(seed: u64, steps: usize) -> Tally {
        let mut run = Run::new(seed);
        for number in 1..=steps {
            // A step that turns out differently then leaves the choices of later ones alone.
            let mut random = run.random.fork();
            let step = run.scene().choose(&mut random);
            run.account.push(format!("{number}. {step}"));
            run.take(step, random);
        }
        let rescues = git(&run.clone, &["for-each-ref", "refs/robot-army/rescue"]);
        run.tally.add(Event::Rescue, rescues.lines().count());
        run.tally.add(Event::Queued, run.m.records("merge.queued").len());
        run.tally.add(Event::QueuedAgain, run.m.records("merge.again").len());
        mem::take(&mut run.tally)
    }

    fn new(seed: u64) -> Run {
        let mut random = Rng::with_seed(seed);
        let m = Machine::offline();
        let setup = Setup::choose(&mut random);
        let clone = setup.apply(&m);
        let mut finder = Finder::new(&m, &clone);
        let mut run = Run {
            reachable: finder.reachable(),
            base: Base::read(&clone),
            account: vec![format!("{setup:?}")],
            tally: Tally::default(),
            pieces: Pieces::default(),
            stashed: BTreeSet::new(),
            items: Vec::new(),
            discarded: Vec::new(),
            is_paused: false,
            waiters: Vec::new(),
            agents: HashMap::new(),
            m,
            clone,
            seed,
            random,
            finder,
        };
        run.read_status();
        run
    }

    fn scene(&self) -> Scene<'_> {
        let is_idle = |waiter: &&Waiter| {
            self.agents.get(&waiter.sleep.0).is_some_and(|agent| !agent.has_acted)
        };
        Scene {
            clone: &self.clone,
            items: &self.items,
            discarded: &self.discarded,
            is_paused: self.is_paused,
            waiters: &self.waiters,
            idle_agents: self.waiters.iter().filter(is_idle).collect(),
        }
    }

    fn take(&mut self, step: Step, random: Rng) {
        match step {
            Step::User(act) => self.act(&self.clone.clone(), &act, random),
            Step::Visit(reference, act) => {
                let item = self.items.iter().find(|item| item["ref"] == *reference).unwrap();
                self.act(&item.worktree(), &act, random);
            }
            Step::Agent(agent, act) => self.act_as_agent(&agent, &act, random),
            Step::AgentEnds(agent, code, trap) => {
                write(self.m.path("stage/exit-code"), format!("{code}\n"));
                let taken = self.agents.remove(&agent.sleep.0).unwrap().taken;
                if trap.is_none() {
                    self.reachable.extend(taken.clone());
                }
                self.ours(trap, |_| agent.release());
                // A pipeline that is killed before it has saved them leaves that to the next pass.
                if !missing(&taken, &self.reachable).is_empty() {
                    self.reachable.extend(taken);
                    self.verb(Verb::Reconcile, None, None);
                }
            }
            Step::GateEnds(gate, trap) => self.ours(trap, |_| gate.release()),
            Step::Verb(verb, item, trap) => self.verb(verb, item, trap),
            Step::Go(item) => self.ours(None, |run| run.go(&item, random)),
            Step::Kill(_, process) => {
                self.tally.add(Event::Kill, 1);
                self.ours(None, |_| process.kill());
            }
            Step::PowerLoss => {
                self.tally.add(Event::Kill, 1);
                self.ours(None, |run| run.m.lose_power());
            }
        }
    }

    /// A step of a user's or an agent's. What it destroys is no loss of ours.
    fn act(&mut self, folder: &Path, act: &Act, random: Rng) {
        let pieces = &mut self.pieces;
        Checkout { folder, random, pieces, stashed: &mut self.stashed }.perform(act);
        self.reachable = self.finder.reachable();
        self.base = Base::read(&self.clone);
    }

    fn act_as_agent(&mut self, waiter: &Waiter, act: &Act, random: Rng) {
        let agent = self.agents.get_mut(&waiter.sleep.0).unwrap();
        agent.has_acted = true;
        if *act != Act::StashAndPop {
            return self.act(&waiter.folder, act, random);
        }
        // An entry that came and went while one agent ran would leave no trace for us to find.
        let entries = stash_entries(&self.clone);
        if entries.last().is_some_and(|newest| !agent.stash.contains(newest)) {
            return self.note("skipped");
        }
        let before = self.reachable.clone();
        self.act(&waiter.folder, act, random);
        let agent = self.agents.get_mut(&waiter.sleep.0).unwrap();
        agent.taken.extend(missing(&before, &self.reachable));
    }

    /// A step of ours: `start` sets it going, and it is checked once the machine is at rest.
    fn ours<T>(&mut self, trap: Option<Trap>, start: impl FnOnce(&mut Run) -> T) -> T {
        let passed = passed_trees(&self.m).len();
        let merges = self.tally.count(Event::Merge);
        let worktrees = git_folders(&self.clone).len();
        if let Some(trap) = trap {
            trap.set(&self.m);
        }
        let started = start(self);
        let rest = come_to_rest(&self.m, trap);
        if rest.saw_kill {
            self.note("killed");
            self.tally.add(Event::KillAtWrite, 1);
        }
        let goes_on = rest.waiters.iter().any(|waiter| !self.waiters.contains(waiter));
        self.meet(rest.waiters);
        self.read_status();
        self.check();

        let gate_passed = passed_trees(&self.m).len() > passed;
        let has_merged = self.tally.count(Event::Merge) > merges;
        if gate_passed && !has_merged && !goes_on && !rest.saw_kill {
            self.tally.add(Event::BlockedMerge, 1);
        }
        self.tally.add(Event::Removal, worktrees.saturating_sub(git_folders(&self.clone).len()));
        started
    }

    fn verb(&mut self, verb: Verb, item: Option<String>, trap: Option<Trap>) {
        let words = format!("{} {}", verb.words(), item.as_deref().unwrap_or_default());
        let output = self.ours(trap, |run| run.m.cli(words).spawn()).finish();
        match output.code {
            Some(0) => self.tally.add(Event::Success(verb), 1),
            Some(code) => {
                let reason = output.stderr.lines().next().unwrap_or_default();
                self.note(&format!("exit {code}: {reason}"));
            }
            None => {}
        }
        if let Some(item) = item {
            if verb.discards_work() {
                self.discarded.push(item);
            } else if verb == Verb::Restore {
                self.discarded.retain(|discarded| *discarded != item);
            }
        }
        if verb == Verb::EveryPass && trap.is_none() {
            let is_locked = self.clone.join(".git/index.lock").exists();
            assert!(!is_locked, "the passes left the lock that a kill had left in the clone");
        }
    }

    fn go(&mut self, item: &str, mut random: Rng) {
        write(self.m.path("stage/exit-code"), "0\n");
        let job = self.m.cli(format!("go --max-cycles 1 --items {item}")).spawn();
        loop {
            let agent = wait_for("go ends, or starts an agent", || {
                let agent = waiters(&self.m.processes()).pop();
                (agent.is_some() || !job.process().is_alive()).then_some(agent)
            });
            let Some(agent) = agent else { break };
            self.check();
            self.act(&agent.folder, &Act::CommitProperly, random.fork());
            agent.release();
        }
        job.finish();
    }

    fn check(&mut self) {
        let reachable = self.finder.reachable();
        let lost = missing(&self.reachable, &reachable);
        let lost: Vec<String> =
            lost.iter().map(|(work, place)| format!("{work:?}, last seen in {place}")).collect();
        assert!(lost.is_empty(), "work was lost:\n{}", lost.join("\n"));
        self.reachable = reachable;

        let base = Base::read(&self.clone);
        let merges = base.check_moves(&self.base, &self.m, &self.stashed);
        base.check_branches();
        if merges > 0 {
            self.note("the base moved");
        }
        self.tally.add(Event::Merge, merges);
        self.base = base;
    }

    fn meet(&mut self, waiters: Vec<Waiter>) {
        for waiter in waiters.iter().filter(|waiter| waiter.role == Role::Agent) {
            if !self.waiters.contains(waiter) {
                let stash = stash_entries(&self.clone);
                let agent = Agent { has_acted: false, stash, taken: Reachable::new() };
                self.agents.insert(waiter.sleep.0, agent);
                self.note(&format!("an agent begins in {}", waiter.item));
            }
        }
        self.waiters = waiters;
    }

    fn read_status(&mut self) {
        let status = self.m.json("status --all");
        self.is_paused = status["paused"] == true;
        let mut items: Vec<Item> = list(&status["items"]).iter().cloned().map(Item).collect();
        items.sort_by_key(|item| item["id"].as_u64());
        let before = mem::replace(&mut self.items, items.clone());
        for (old, new) in before.iter().zip(&items) {
            if progress(old) != progress(new) {
                self.note(&progress(new));
            }
        }
    }

    /// Adds to the account of the present step.
    fn note(&mut self, outcome: &str) {
        let line = self.account.last_mut().unwrap();
        line.push_str(if line.contains(" => ") { "; " } else { " => " });
        line.push_str(outcome);
    }
}

fn progress(item: &Item) -> String {
    let phase = item["phase"].as_str().unwrap_or("no phase");
    format!("{} is {} ({phase})", text(&item["ref"]), text(&item["state"]))
}

impl Drop for Run {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        eprintln!("{}", self.account.join("\n"));
        eprintln!("Seed {} failed at step {}. To run it again:", self.seed, self.account.len() - 1);
        eprintln!("    {SEED_VARIABLE}={} cargo test --test suite interleaving::short", self.seed);
        let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{}", self.seed));
        std::fs::remove_dir_all(&copy).ok();
        let copied = self.m.command("cp").arg("-a").arg(self.m.path("")).arg(&copy).status();
        if copied.is_ok() {
            eprintln!("Its machine is kept in {}", copy.display());
        }
    }
}
