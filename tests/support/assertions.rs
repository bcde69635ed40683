//! Assertions about text and JSON.

use serde_json::Value;

/// Asserts that `text` holds every one of `parts`.
#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// Asserts that `text` holds none of `parts`.
#[track_caller]
pub fn assert_omits(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
    }
}

/// Asserts that `text` holds every one of `parts`, each after the one before.
#[track_caller]
pub fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else {
            panic!("{part:?} is missing or out of order in:\n{text}");
        };
        rest = after;
    }
}

/// The JSON string at `value`.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// The JSON array at `value`.
#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not an array"))
}

/// The first word of exactly 16 hex digits.
pub fn nonce(prompt: &str) -> &str {
    let mut words = prompt.split(|c: char| !c.is_ascii_hexdigit());
    words.find(|word| word.len() == 16).expect("the prompt has no fence")
}

/// Asserts that `text` appears only between the two markers of a fence.
#[track_caller]
pub fn assert_fenced(prompt: &str, text: &str) {
    assert_mentions(prompt, &[text]);
    for (place, _) in prompt.match_indices(text) {
        let (before, after) = prompt.split_at(place);
        let opened = before.lines().rev().find_map(|line| line.strip_prefix("BEGIN-"));
        let closes = |nonce| after.lines().any(|line| line.strip_prefix("END-") == Some(nonce));
        assert!(opened.is_some_and(closes), "{text:?} is loose in:\n{prompt}");
    }
}
