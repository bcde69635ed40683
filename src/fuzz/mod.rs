//! A seeded mutation fuzzer for the parsers that we wrote. `parsers` says what each must uphold.
//!
//! `make test` tries the same few thousand inputs every time. `make fuzz` sets `FUZZ_SECONDS`, and
//! tries new ones for that long; `FUZZ_SEED` repeats a run.

mod mutation;
mod parsers;

use std::time::{Duration, Instant};

use fastrand::Rng;

const QUICK_INPUTS: u64 = 3000;
/// In a timed run, one input in this many is huge.
const HUGE_EVERY: u64 = 2000;
/// Far more processor time than any input needs, unless its cost grows with the square of its size.
const SLOWEST_INPUT: Duration = Duration::from_secs(3);

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect("a whole number"))
}

/// Gives `check` mutations of the examples, and fails with the input that makes it panic.
fn fuzz(name: &str, examples: &[&str], check: fn(&[u8])) {
    let length = setting("FUZZ_SECONDS").map(Duration::from_secs);
    let is_timed = length.is_some();
    let seed = match setting("FUZZ_SEED") {
        Some(seed) => seed,
        None if is_timed => fastrand::u64(..),
        None => 1,
    };
    let began = Instant::now();
    let is_over = |inputs: u64| match length {
        Some(length) => began.elapsed() >= length,
        None => inputs >= QUICK_INPUTS,
    };
    let fails = |input: &[u8]| std::panic::catch_unwind(|| check(input)).is_err();

    let mut random = Rng::with_seed(seed);
    let mut inputs = 0;
    while !is_over(inputs) {
        inputs += 1;
        let mut input = mutation::mutated_example(examples, &mut random);
        if is_timed && inputs % HUGE_EVERY == 0 {
            mutation::enlarge(&mut input, &mut random);
        }
        let started = Instant::now();
        if fails(&input) {
            let smallest = mutation::shrink(input, fails);
            panic!("{name}, seed {seed}, fails on {:?}", String::from_utf8_lossy(&smallest));
        }
        // The clock also counts waiting for a busy machine, so a suspect is tried again.
        if is_timed && started.elapsed() > SLOWEST_INPUT {
            let before = processor_time();
            check(&input);
            let spent = processor_time() - before;
            let text = String::from_utf8_lossy(&input);
            assert!(spent < SLOWEST_INPUT, "{name}, seed {seed}, takes {spent:?} on {text:.2000}");
        }
    }
    let spent = processor_time().as_secs();
    println!("{name}: seed {seed}, {inputs} inputs, {spent} s of processor time");
}

/// What this thread has used: `utime` and `stime` of proc_pid_stat(5), in ticks of 10 ms.
fn processor_time() -> Duration {
    let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
    let (_, after_name) = stat.rsplit_once(')').unwrap();
    let times = after_name.split(' ').skip(12).take(2);
    let ticks: u64 = times.map(|ticks| ticks.parse::<u64>().unwrap()).sum();
    Duration::from_millis(10 * ticks)
}
