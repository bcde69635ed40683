//! Makes new inputs out of old ones. Only the generator decides how, so a seed repeats a run.

use std::ops::Range;

use fastrand::Rng;

const LONGEST_INPUT: usize = 256 << 10;
const SHRINKING_TRIES: usize = 500;

/// Text that parsers tend to mishandle.
#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "", " ", "\t", "\n", "\r", "\r\n", "\0", "\x1b[2J", "\u{a0}", "\u{feff}", "\u{fe0f}", "\u{202e}",
    "İ", "\u{212a}", "修", "🗑", "|", "\\", "\\|", "\"", "`", "```", "~~~", "<!--", "-->", "#", "*", ":",
    ",", "@", "/", "..", "?", "{", "}", "[", "]", "{}", "[]", "null", "true", "0", "-1", "+1", "0.5",
    "1e308", "4294967295", "9223372036854775807", "-9223372036854775808", "18446744073709551616",
];

/// One of the examples, changed between 1 and 8 times.
pub fn mutated_example(examples: &[&str], random: &mut Rng) -> Vec<u8> {
    let mut input = random.choice(examples).unwrap().as_bytes().to_vec();
    let changes = 1 << random.u8(..4);
    for _ in 0..changes {
        mutate(&mut input, examples, random);
    }
    input
}

/// Repeats one piece until the input is huge.
pub fn enlarge(input: &mut Vec<u8>, random: &mut Rng) {
    let place = piece(input, random);
    let repeated = input[place.clone()].repeat(LONGEST_INPUT / place.len().max(1));
    input.splice(place, repeated);
}

/// Drops whatever the failure does not need.
pub fn shrink(mut input: Vec<u8>, fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let mut random = Rng::with_seed(0);
    for _ in 0..SHRINKING_TRIES {
        let mut smaller = input.clone();
        smaller.drain(piece(&input, &mut random));
        if smaller.len() < input.len() && fails(&smaller) {
            input = smaller;
        }
    }
    input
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

/// A few bytes anywhere, or one whole word or number.
fn piece(bytes: &[u8], random: &mut Rng) -> Range<usize> {
    let at = random.usize(..=bytes.len());
    if random.bool() {
        let longest = 1 << random.u8(..8);
        let length = random.usize(..longest);
        return at..bytes.len().min(at + length);
    }
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    let before = bytes[..at].iter().rev().take_while(is_in_word).count();
    let after = bytes[at..].iter().take_while(is_in_word).count();
    at - before..at + after
}
