//! A seeded mutation fuzzer for the parsers that we wrote. `parsers` says what each must uphold.
//!
//! `make test` tries the same few thousand inputs every time. `make fuzz` sets `FUZZ_SECONDS`, and
//! tries new ones for that long; `FUZZ_SEED` repeats a run.

mod parsers;

use std::time::{Duration, Instant};

use fastrand::Rng;

const QUICK_INPUTS: u64 = 3000;
const LONGEST_INPUT: usize = 256 << 10;
/// Far more processor time than any input needs, unless its cost grows with the square of its size.
const SLOWEST_INPUT: Duration = Duration::from_secs(3);

#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "", " ", "\t", "\n", "\r", "\r\n", "\0", "\x1b[2J", "\u{a0}", "\u{feff}", "\u{fe0f}", "\u{202e}",
    "İ", "\u{212a}", "修", "🗑", "|", "\\", "\\|", "\"", "`", "```", "~~~", "<!--", "-->", "#", "*", ":",
    ",", "@", "/", "..", "?", "{", "}", "[", "]", "{}", "[]", "null", "true", "0", "-1", "+1", "0.5",
    "1e308", "4294967295", "9223372036854775807", "-9223372036854775808", "18446744073709551616",
];

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect("a whole number"))
}

/// Gives `check` mutations of the examples, and fails with the input that makes it panic.
fn fuzz(name: &str, examples: &[&str], check: fn(&[u8])) {
    let length = setting("FUZZ_SECONDS").map(Duration::from_secs);
    let seed = setting("FUZZ_SEED").unwrap_or_else(|| length.map_or(1, |_| fastrand::u64(..)));
    let mut random = Rng::with_seed(seed);
    let began = Instant::now();
    let mut inputs = 0;
    let holds = |input: &[u8]| std::panic::catch_unwind(|| check(input)).is_ok();
    while length.map_or(inputs < QUICK_INPUTS, |length| began.elapsed() < length) {
        let mut input = random.choice(examples).unwrap().as_bytes().to_vec();
        for _ in 0..1 << random.u8(..4) {
            mutate(&mut input, examples, &mut random);
        }
        if length.is_some() && inputs % 2000 == 1999 {
            swell(&mut input, &mut random);
        }
        let started = Instant::now();
        if !holds(&input) {
            let smallest = shrink(input, holds);
            panic!("{name}, seed {seed}, fails on {:?}", String::from_utf8_lossy(&smallest));
        }
        // The clock also counts waiting for a busy machine, so a suspect is tried again.
        if length.is_some() && started.elapsed() > SLOWEST_INPUT {
            let before = processor_time();
            check(&input);
            let text = String::from_utf8_lossy(&input);
            let spent = processor_time() - before;
            assert!(spent < SLOWEST_INPUT, "{name}, seed {seed}, takes {spent:?} on {text:.2000}");
        }
        inputs += 1;
    }
    let spent = processor_time().as_secs();
    println!("{name}: seed {seed}, {inputs} inputs, {spent} s of processor time");
}

fn processor_time() -> Duration {
    let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
    let ticks = stat.rsplit(')').next().unwrap().split(' ').skip(12).take(2);
    Duration::from_millis(10 * ticks.map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>())
}

/// A few bytes anywhere, or one whole word or number.
fn piece(bytes: &[u8], random: &mut Rng) -> std::ops::Range<usize> {
    let at = random.usize(..=bytes.len());
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    if random.bool() {
        let longest = 1 << random.u8(..8);
        return at..bytes.len().min(at + random.usize(..longest));
    }
    at - bytes[..at].iter().rev().take_while(is_in_word).count()
        ..at + bytes[at..].iter().take_while(is_in_word).count()
}

fn mutate(input: &mut Vec<u8>, examples: &[&str], random: &mut Rng) {
    let place = piece(input, random);
    let example = random.choice(examples).unwrap().as_bytes();
    let replacement = match random.u8(..8) {
        0 => vec![random.u8(..)],
        1 => input[place.clone()].repeat(2),
        2 => input[place.clone()].to_ascii_uppercase(),
        3 | 4 => example[piece(example, random)].to_vec(),
        _ => random.choice(AWKWARD).unwrap().as_bytes().to_vec(),
    };
    input.splice(place, replacement);
}

/// Repeats one piece until the input is huge.
fn swell(input: &mut Vec<u8>, random: &mut Rng) {
    let place = piece(input, random);
    let repeated = input[place.clone()].repeat(LONGEST_INPUT / place.len().max(1));
    input.splice(place, repeated);
}

/// Drops whatever the failure does not need.
fn shrink(mut input: Vec<u8>, holds: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let mut random = Rng::with_seed(0);
    for _ in 0..500 {
        let mut smaller = input.clone();
        if smaller.drain(piece(&input, &mut random)).len() > 0 && !holds(&smaller) {
            input = smaller;
        }
    }
    input
}
