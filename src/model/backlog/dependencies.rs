//! The rows that a row depends on, as a cell or a sentence lists them.

use super::{id, tags};

#[rustfmt::skip]
const PHRASES: [&str; 13] = ["depends on", "depends-on", "depends_on", "depends", "dependencies",
    "deps", "blocked by", "requires", "needs", "after", "waiting on", "waiting for", "waits for"];
const NEGATIONS: [&str; 3] = ["no longer", "not", "never"];
const FILLERS: [&str; 6] = ["and", "none", "nothing", "no", "n/a", "na"];
const RANGE_WORDS: [&str; 3] = ["to", "through", "-"];
/// The most rows in one range, or after one phrase.
const LONGEST_LIST: usize = 1000;

/// The id in one word. Anything else is kept as it is, so that the row waits and says for what.
pub fn id_in(word: &str) -> String {
    // A tag's closing marks take the parenthesis of a link with them.
    let before_target = word.split_once("](").map_or(word, |(id, _)| id);
    id::in_cell(before_target).map_or(word, |found| found.id).into()
}

/// All that a "Depends on" cell lists, whether or not it is an id.
pub fn in_cell(cell: &str) -> Vec<String> {
    let text = without_parentheses(&with_plain_ranges(&tags::replace_breaks(cell, ",")));
    let mut dependencies = Vec::new();
    for part in text.split([',', ';']) {
        let words: Vec<&str> = part.split_whitespace().filter(|it| says_something(it)).collect();
        let (ids, used) = opening_ids(words.iter().copied());
        match words[..] {
            [only] if only != "-" => dependencies.push(id_in(only)),
            _ if words[used..].iter().all(|word| *word == "-") => dependencies.extend(ids),
            _ => dependencies.push(words.join(" ")),
        }
    }
    dependencies
}

/// Every word of the text that could be an id.
pub fn named_in(text: &str) -> Vec<String> {
    words(text).filter(|word| says_something(word)).map(id_in).collect()
}

/// The ids that follow such words as "depends on" in a sentence.
pub fn in_prose(text: &str) -> Vec<String> {
    let text = with_plain_ranges(text);
    let lower = text.to_ascii_lowercase();
    let mut dependencies = Vec::new();
    for phrase in PHRASES {
        for (start, _) in lower.match_indices(phrase) {
            let before = &lower[..start];
            let is_negated = NEGATIONS.iter().any(|word| before.trim_end().ends_with(word));
            if !is_negated && !before.ends_with(char::is_alphanumeric) {
                let after = words(&text[start + phrase.len()..]).take(LONGEST_LIST);
                dependencies.extend(opening_ids(after.filter(|word| says_something(word))).0);
            }
        }
    }
    dependencies
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\t', ',', ';', ':', '<'])
}

fn says_something(word: &str) -> bool {
    let is_filler = FILLERS.iter().any(|filler| id::plain(word).eq_ignore_ascii_case(filler));
    word == "-" || (word.contains(char::is_alphanumeric) && !is_filler)
}

fn with_plain_ranges(text: &str) -> String {
    text.replace("..", " - ").replace(['–', '…'], " - ")
}

/// The ids that these words open with, ranges spelt out, and how many of the words they took.
fn opening_ids<'a>(words: impl Iterator<Item = &'a str>) -> (Vec<String>, usize) {
    let (mut ids, mut used) = (Vec::<String>::new(), 0);
    let mut is_range = false;
    for (count, word) in (1..).zip(words) {
        if RANGE_WORDS.contains(&word) {
            is_range = true;
            continue;
        }
        let id = id_in(word);
        if !id::is_likely(&id) {
            break;
        }
        if is_range && let Some(first) = ids.last() {
            ids.extend(between(first, &id).unwrap_or_default());
        }
        ids.push(id);
        used = count;
        is_range = false;
    }
    (ids, used)
}

/// The ids of a series that lie between these two.
fn between(first: &str, last: &str) -> Option<Vec<String>> {
    let prefix = first.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = first.len() - prefix.len();
    let from: usize = first[prefix.len()..].parse().ok()?;
    let to: usize = last.strip_prefix(prefix)?.parse().ok()?;
    let numbers = (from..to).skip(1).take(LONGEST_LIST);
    Some(numbers.map(|number| format!("{prefix}{number:0digits$}")).collect())
}

/// Without its notes and its links' targets.
pub fn without_parentheses(text: &str) -> String {
    let mut pieces = text.split('(');
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        kept += piece.split_once(')').map_or("", |(_, after)| after);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_loses_nothing_that_it_does_not_understand() {
        for (cell, expected) in [
            ("A-1 ✅, [B-2](../b.md) (the cart)<br>#3 and C-4", &["A-1", "B-2", "3", "C-4"][..]),
            ("A-08..A-10; B-1 - B-3", &["A-08", "A-09", "A-10", "B-1", "B-2", "B-3"]),
            ("A-1 or legal advice; vendor", &["A-1 or legal advice", "vendor"]),
            ("—", &[]),
            ("-", &[]),
            ("_None_", &[]),
        ] {
            assert_eq!(in_cell(cell), expected, "{cell}");
        }
    }

    #[test]
    fn a_sentence_names_dependencies_until_its_first_other_word() {
        for (text, expected) in [
            ("**Requires:** A-1 and B-2, unlike C-3 (after D-4).", &["A-1", "B-2", "D-4"][..]),
            ("needs A-1 to A-3", &["A-1", "A-2", "A-3"]),
            ("depends-on:A-1; A-2", &["A-1", "A-2"]),
            ("unblocked by A-1, and no longer depends on A-2", &[]),
        ] {
            assert_eq!(in_prose(text), expected, "{text}");
        }
    }
}
