//! Left alone: items go through both modes while the toolkit's processes are killed and all that it
//! depends on fails in turn, and then everything is audited.
//!
//! The seed fixes the choices of kills, faults and outages. The timing is the machine's own.

mod audit;
mod hardware;
mod moments;
mod outages;
mod people;
mod weather;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, RwLock};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;

use self::hardware::Hardware;
use crate::support::cli::Job;
use crate::support::*;

const SLOTS: usize = 4;
const KILLS_PER_ITEM: usize = 4;

/// How many items are open at once. The killer is never further ahead than these.
const WINDOW: usize = 12;

/// The soak has failed when no item finishes for this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// How much of a session's id is in its wrapper's arguments.
const SHORT_ID: usize = 8;

struct Plan {
    seed: u64,
    /// Four in five are unattended.
    items: usize,
    /// How often each kind of outage comes.
    rounds: usize,
    longest_outage: Duration,
}

/// What the threads of a soak share.
struct Soak {
    hardware: Hardware,
    m: Machine,
    plan: Plan,
    /// Held to start a process, and for writing while the machine is off.
    power: RwLock<()>,
    /// The sessions that a kill or a reboot has ended.
    killed_sessions: Mutex<BTreeSet<String>>,
    are_outages_over: AtomicBool,
    finished: AtomicUsize,
    kills: AtomicUsize,
    is_over: AtomicBool,
}

/// Stops the other threads however the main one ends.
struct Ending<'a>(&'a Soak);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}

impl Drop for Soak {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let copy = format!("{}/soak-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
            let left: Vec<_> = self.m.processes().into_iter().map(Process::arguments).collect();
            let copied = self
                .m
                .command(self.m.bin.join("cp"))
                .arg("-a")
                .arg(self.m.path(""))
                .arg(&copy)
                .status();
            println!("soak: failed with SEED={}; still running: {left:?}", self.plan.seed);
            copied.iter().for_each(|_| println!("soak: its machine is kept in {copy}"));
        }
    }
}

impl Soak {
    fn goes_on(&self) -> bool {
        !self.is_over.load(SeqCst)
    }

    fn note_killed(&self, session_id: &str) {
        self.killed_sessions.lock().unwrap().insert(session_id[..SHORT_ID].into());
    }

    fn was_killed(&self, session_id: &str) -> bool {
        self.killed_sessions.lock().unwrap().contains(&session_id[..SHORT_ID])
    }

    /// Starts a command, once the machine is on.
    fn start(&self, words: &str) -> Job {
        let _on = self.power.read().unwrap();
        self.m.cli(words).spawn()
    }

    /// Runs a command that may be killed, or refused, but may not panic.
    fn attempt(&self, words: &str) -> Option<String> {
        let output = self.start(words).finish();
        (output.code == Some(0)).then_some(output.stdout)
    }
}

fn soak(plan: Plan) {
    let Plan { items, seed, .. } = plan;
    println!("soak: {items} items, SEED={seed}");
    let (began, mut random, mut m) = (Instant::now(), Rng::with_seed(seed), Machine::new());
    let hardware = Hardware::fit(&mut m, (16 + items as u64) << 20);
    m.set(&format!(
        "daemon = {{ tick_seconds = 1, poll_seconds = 1, reconcile_seconds = 1, max_concurrent_sessions = {SLOTS} }}
         dispatch.default_repo_max_sessions = 2
         cleanup.on_issue_close = true"
    ));
    std::os::unix::fs::symlink(machine::system_program("flock").unwrap(), m.bin.join("flock"))
        .unwrap();
    m.install_agent("claude");
    for agent in ["scripted", "claude"] {
        m.script_for(Cue::Agent(agent), include_str!("agent.sh"));
    }
    let mut people = people::People::arrive(&m, items);
    audit::witness_every_change(&m);

    let soak = &Soak {
        hardware,
        m,
        plan,
        power: RwLock::default(),
        killed_sessions: Mutex::default(),
        are_outages_over: false.into(),
        finished: 0.into(),
        kills: 0.into(),
        is_over: false.into(),
    };
    let (victims, history) = scope(|threads| {
        let ending = Ending(soak);
        let [for_kills, for_faults] = [random.fork(), random.fork()];
        let victims = threads.spawn(move || weather::kill(soak, for_kills));
        let history = threads.spawn(move || weather::break_things(soak, for_faults));
        threads.spawn(|| keep_running(soak));
        threads.spawn(|| run_by_timer(soak));
        people.work(soak, &mut random);
        drop(ending);
        (victims.join().unwrap(), history.join().unwrap())
    });
    println!("kills: {}, of {victims:?}", soak.kills.load(SeqCst));
    println!(
        "{history}\nthe operator's verbs, all for killed interactive sessions: {:?}",
        people.verbs
    );
    audit::all(soak, &people);
    println!("soak: passed in {} s", began.elapsed().as_secs());
}

/// As a service manager would, starts `robot-army run` again whenever it is killed.
fn keep_running(soak: &Soak) {
    while soak.goes_on() {
        let job = soak.start("run");
        while soak.goes_on() && job.process().is_alive() {
            sleep(Duration::from_millis(50));
        }
        job.process().signal(Signal::SIGTERM);
        job.finish();
    }
}

/// A second scheduler, so that every pass also meets a copy of itself.
fn run_by_timer(soak: &Soak) {
    while soak.goes_on() {
        soak.attempt("run --once");
        sleep(Duration::from_millis(300));
    }
}

#[test]
fn short() {
    let plan = Plan { seed: 1, items: 10, rounds: 1, longest_outage: Duration::from_secs(1) };
    hardware::in_a_namespace("soak::short", || soak(plan));
}

#[test]
#[ignore = "takes minutes: `make soak`"]
fn full() {
    let seed = std::env::var("SEED").map_or_else(|_| fastrand::u64(..), |n| n.parse().unwrap());
    let plan = Plan { seed, items: 250, rounds: 6, longest_outage: Duration::from_secs(8) };
    hardware::in_a_namespace("soak::full", || soak(plan));
}
