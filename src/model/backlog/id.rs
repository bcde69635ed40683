//! Ids: what may be one, and finding one through the marks that people put around it.

use crate::model::naming::is_branch_name;

pub const LONGEST_ID: usize = 64;

const EMPHASIS: [char; 3] = ['*', '_', '`'];

/// An id, and what the text goes on to say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found<'a> {
    pub id: &'a str,
    /// Where the id links to.
    pub link: Option<&'a str>,
    pub rest: &'a str,
}

pub fn is_id(id: &str) -> bool {
    id.len() <= LONGEST_ID && id.chars().all(is_allowed) && is_branch_name(id)
}

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

pub fn has_digit(id: &str) -> bool {
    id.contains(|c: char| c.is_ascii_digit())
}

/// Whether it is an id wherever it stands, as `US-2` and `UX-THEME` are.
pub fn is_unmistakable(id: &str) -> bool {
    let Some((kind, name)) = id.split_once('-') else { return false };
    let is_kind = !kind.is_empty() && kind.chars().all(|c| c.is_ascii_uppercase());
    let is_name = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '-');
    is_kind && is_name && !name.trim_matches('-').is_empty() && is_id(id)
}

/// Whether it is an id when a colon follows.
pub fn is_likely(id: &str) -> bool {
    is_id(id) && (has_digit(id) || id.contains('-'))
}

/// The text without the emphasis around it.
pub fn plain(text: &str) -> &str {
    text.trim_matches(|c: char| EMPHASIS.contains(&c) || c == '~' || c.is_whitespace())
}

/// The text as one id, if it is that and no more: bare, in emphasis or as a link.
pub fn alone(text: &str) -> Option<Found<'_>> {
    let text = plain(text);
    let link = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(')')?.split_once("]("));
    let found = match link {
        Some((id, target)) => Found { id: plain(id), link: Some(link_target(target)), rest: "" },
        None => Found { id: text, link: None, rest: "" },
    };
    is_id(found.id).then_some(found)
}

/// As `alone`, but the id may also follow `#` or an emoji, or stand in brackets.
pub fn in_cell(cell: &str) -> Option<Found<'_>> {
    alone(cell)
        .or_else(|| first_word(cell).filter(|found| !found.rest.contains(char::is_alphanumeric)))
}

/// The id that opens a list entry or a title.
pub fn opening(text: &str) -> Option<Found<'_>> {
    if let Some(found) = before_colon(text) {
        return Some(found);
    }
    let found = first_word(text)?;
    if let Some(rest) = found.rest.trim_start().strip_prefix(':') {
        return is_likely(found.id)
            .then_some(Found { rest: rest.trim_start_matches('*'), ..found });
    }
    let is_separator = |c: char| c.is_whitespace() || ".,-–—·".contains(c);
    let stands_apart = found.rest.chars().next().is_none_or(is_separator);
    let rest = found.rest.trim_start_matches(is_separator);
    // Those marks may also open the title, as in `.env` or `--force`.
    let separator = &found.rest[..found.rest.len() - rest.len()];
    let rest = separator.rfind(' ').map_or(rest, |space| &found.rest[space..]);
    (stands_apart && is_unmistakable(found.id)).then_some(Found { rest, ..found })
}

/// `ID: text`, the plainest way to write an entry.
pub fn before_colon(text: &str) -> Option<Found<'_>> {
    let (id, rest) = text.split_once(':')?;
    let found = alone(id).filter(|found| is_likely(found.id))?;
    Some(Found { rest: rest.trim_start_matches('*'), ..found })
}

fn first_word(text: &str) -> Option<Found<'_>> {
    let is_emoji = |c: char| !c.is_ascii() && !c.is_alphanumeric() && !"“‘«„".contains(c);
    let is_opener = |c: char| EMPHASIS.contains(&c) || " \t[(#".contains(c) || is_emoji(c);
    let text = text.trim_start_matches(is_opener);
    let word = &text[..text.find(|c| !is_allowed(c)).unwrap_or(text.len())];
    let id = word.trim_end_matches(['.', '_']);

    let mut rest = text[id.len()..].trim_start_matches(EMPHASIS);
    let mut link = None;
    if let Some((target, after)) = rest.strip_prefix("](").and_then(|link| link.split_once(')')) {
        link = Some(link_target(target));
        rest = after;
    } else if let Some((_, after)) = rest.strip_prefix("][").and_then(|name| name.split_once(']')) {
        rest = after;
    }
    let rest = rest.trim_start_matches([']', ')']).trim_start_matches(EMPHASIS);
    is_id(id).then_some(Found { id, link, rest })
}

/// What stands between a link's parentheses, without its title.
fn link_target(inside: &str) -> &str {
    let target = inside.split_once(" \"").map_or(inside, |(target, _title)| target);
    target.trim_matches(['<', '>', ' '])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_through_its_marks() {
        for text in [
            "US-2: Pay",
            "US-2 Pay",
            "**US-2** Pay",
            "**US-2:** Pay",
            "__US-2__ — Pay",
            "`US-2` - Pay",
            "#US-2 Pay",
            "#US-2: Pay",
            "US-2. Pay",
            "[US-2] Pay",
            "[US-2][spec] Pay",
            "[**US-2**](https://example.com/2): Pay",
            "🔴 (US-2) Pay",
        ] {
            let found = opening(text).unwrap_or_else(|| panic!("{text}"));
            assert_eq!((found.id, found.rest.trim()), ("US-2", "Pay"), "{text}");
        }
        assert_eq!(opening("US-2 --force it").unwrap().rest.trim(), "--force it");
        assert_eq!(opening("[US-2](a.md#b \"B\") Pay").unwrap().link, Some("a.md#b"));
    }

    #[test]
    fn a_word_is_an_id_only_with_a_colon_or_in_capitals() {
        for text in ["P2 Pay", "#120 Pay", "Re-run it", "US-2's turn", "Note: x", "--dry-run: x"] {
            assert_eq!(opening(text), None, "{text}");
        }
        for (text, id) in [("P2: x", "P2"), ("#120: x", "120"), ("UX-THEME Dark", "UX-THEME")] {
            assert_eq!(opening(text).map(|found| found.id), Some(id));
        }
    }
}
