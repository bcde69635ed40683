//! Users, agents, our verbs and kills take turns at random on one clone and its worktrees.
//!
//! After every step no work may have been lost (see [`work`]), and the base may have moved only to
//! what passed the gates (see [`base`]), in the merge queue too. A step lasts until every process has ended or is waiting
//! for the test. So each change has one author, and a seed repeats its steps, except where two
//! sessions start at once or the toolkit waits for the clock.

mod base;
mod checkout;
mod choice;
mod processes;
mod run;
mod setup;
mod step;
mod tally;
mod verb;
mod work;

use std::{env, thread};

use run::Run;
use tally::Tally;

/// Each seed has a fresh machine, which keeps the history short and the checks cheap.
const STEPS_PER_SEED: usize = 200;

/// Timing can turn a seed away from a rare state, so a run that has too few may take more seeds.
const SPARE_SEEDS: usize = 2;

/// The variable that names one seed to run in place of the usual ones.
const SEED_VARIABLE: &str = "INTERLEAVING_SEED";

fn interleave(first_seed: u64, seed_count: usize, steps_each: usize) {
    if let Ok(seed) = env::var(SEED_VARIABLE) {
        let tally = Run::play(seed.parse().expect("a seed is a number"), STEPS_PER_SEED);
        println!("interleaving: {tally}");
        return;
    }
    let mut tally = Tally::default();
    let seeds: Vec<u64> = (first_seed..).take(seed_count).collect();
    for batch in seeds.chunks(thread::available_parallelism().unwrap().get()) {
        thread::scope(|threads| {
            let start = |&seed| threads.spawn(move || Run::play(seed, steps_each));
            let runs: Vec<_> = batch.iter().map(start).collect();
            for run in runs {
                tally.absorb(run.join().expect("a seed failed: see above"));
            }
        });
    }
    let steps = seed_count * steps_each;
    for seed in (first_seed..).skip(seed_count).take(SPARE_SEEDS) {
        if tally.shortfall(steps).is_some() {
            tally.absorb(Run::play(seed, steps_each));
        }
    }
    println!("interleaving: {steps} steps from seed {first_seed}: {tally}");
    assert_eq!(tally.shortfall(steps), None, "the run had too little of this");
}

#[test]
fn short() {
    interleave(1, 2, 150);
}

#[test]
#[ignore = "takes minutes: `make soak`"]
fn full() {
    interleave(fastrand::u64(..1_000_000_000), 50, STEPS_PER_SEED);
}
