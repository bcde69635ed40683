//! Killed anywhere: items go through both modes while the toolkit's processes are killed and GitHub
//! misbehaves, and then everything is audited.
//!
//! The seed fixes the choices of the killer and of GitHub. The timing is the machine's own.

mod audit;
mod moments;
mod people;
mod weather;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::support::*;

const SLOTS: usize = 4;
const KILLS_PER_ITEM: usize = 5;

/// How many items are open at once. The killer is never further ahead than these.
const WINDOW: usize = 12;

/// The soak has failed when no item finishes for this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// What the threads of a soak share.
struct Soak {
    m: Machine,
    seed: u64,
    items: usize,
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
            println!("soak: failed with SEED={}; still running: {left:?}", self.seed);
            copied.iter().for_each(|_| println!("soak: its machine is kept in {copy}"));
        }
    }
}

impl Soak {
    fn goes_on(&self) -> bool {
        !self.is_over.load(SeqCst)
    }

    /// Runs a command that may be killed, or refused, but may not panic.
    fn attempt(&self, words: &str) -> Option<String> {
        let output = self.m.cli(words).output();
        (output.code == Some(0)).then_some(output.stdout)
    }
}

fn soak(items: usize, seed: u64) {
    println!("soak: {items} items, SEED={seed}");
    let (began, mut random, m) = (Instant::now(), Rng::with_seed(seed), Machine::new());
    m.set(&format!(
        "daemon = {{ tick_seconds = 1, poll_seconds = 1, reconcile_seconds = 1, max_concurrent_sessions = {SLOTS} }}
         dispatch.default_repo_max_sessions = 2
         cleanup.on_issue_close = true"
    ));
    std::os::unix::fs::symlink(machine::system_program("flock").unwrap(), m.bin.join("flock"))
        .unwrap();
    m.script_for(Cue::Agent("scripted"), include_str!("agent.sh"));
    let mut people = people::People::arrive(&m, items);
    audit::witness_every_change(&m);

    let [finished, kills] = [0, 0].map(AtomicUsize::new);
    let soak = &Soak { m, seed, items, finished, kills, is_over: false.into() };
    let (victims, faults) = scope(|threads| {
        let ending = Ending(soak);
        let [for_kills, for_faults] = [random.fork(), random.fork()];
        let victims = threads.spawn(move || weather::kill(soak, for_kills));
        let faults = threads.spawn(move || weather::break_github(soak, for_faults));
        threads.spawn(|| keep_running(soak));
        threads.spawn(|| run_by_timer(soak));
        people.work(soak, &mut random);
        drop(ending);
        (victims.join().unwrap(), faults.join().unwrap())
    });
    println!("kills: {}, of {victims:?}", soak.kills.load(SeqCst));
    println!("faults that GitHub was given: {faults}\nthe operator's verbs: {:?}", people.verbs);
    audit::all(&soak.m, &people, items);
    println!("soak: passed in {} s", began.elapsed().as_secs());
}

/// As a service manager would, starts `robot-army run` again whenever it is killed.
fn keep_running(soak: &Soak) {
    while soak.goes_on() {
        let job = soak.m.cli("run").spawn();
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
    soak(10, 1);
}

#[test]
#[ignore = "takes minutes: `make soak`"]
fn full() {
    soak(
        200,
        std::env::var("SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap()),
    );
}
