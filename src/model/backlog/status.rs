//! A row's status: reading it however it is spelt, and writing Done in the same style.

use std::ops::Range;

names! {
    Status {
        Todo = "Todo",
        InProgress = "In Progress",
        Done = "Done",
        Hold = "Hold",
        Cut = "Cut",
    }
}

/// The ways to write one status. Words are in lower case, with a space for any mark between them.
struct Spellings {
    status: Status,
    /// The first is its own.
    emoji: &'static [char],
    /// What stands for it between a box's brackets.
    marks: &'static [&'static str],
    /// Any note may follow one of these.
    names: &'static [&'static str],
    synonyms: &'static [&'static str],
}

#[rustfmt::skip]
const SPELLINGS: [Spellings; 5] = [
    Spellings {
        status: Status::Todo,
        emoji: &['📋', '⬜', '☐', '🔲'],
        marks: &[""],
        names: &["todo", "to do"],
        synonyms: &["pending", "open", "new", "ready", "ready for dev", "planned", "backlog",
            "queued", "not started", "unstarted", "not done", "not implemented"],
    },
    Spellings {
        status: Status::InProgress,
        emoji: &['🔨', '🚧', '🔄'],
        marks: &["/", "~"],
        names: &["in progress"],
        synonyms: &["doing", "wip", "started", "active", "ongoing", "partial", "review", "in review",
            "under review", "needs review", "pending review", "ready for review", "testing"],
    },
    Spellings {
        status: Status::Done,
        emoji: &['✅', '✔', '✓', '☑'],
        marks: &["x", "X", "✓", "✔", "✅"],
        names: &["done"],
        synonyms: &["complete", "completed", "finished", "closed", "fixed", "resolved", "shipped",
            "merged", "released", "implemented"],
    },
    Spellings {
        status: Status::Hold,
        emoji: &['🚫', '⏸', '⛔'],
        marks: &[">"],
        names: &["hold", "on hold"],
        synonyms: &["blocked", "deferred", "paused", "parked", "postponed", "waiting", "later",
            "icebox", "draft", "idea", "proposed"],
    },
    Spellings {
        status: Status::Cut,
        emoji: &['🗑'],
        marks: &["-"],
        names: &["cut"],
        synonyms: &["cancelled", "canceled", "dropped", "rejected", "obsolete", "duplicate",
            "superseded", "skipped", "wontfix", "won t fix", "won t do"],
    },
];

impl Status {
    /// Nothing is left to do on such a row.
    pub fn is_closed(self) -> bool {
        matches!(self, Status::Done | Status::Cut)
    }
}

/// The status that a cell opens with, or that a box shows. A note may follow it, as in
/// `✅ Done (last week)`.
pub fn status(cell: &str) -> Option<Status> {
    if let Some(mark) = box_mark(cell) {
        return SPELLINGS.iter().find(|it| it.marks.contains(&mark)).map(|it| it.status);
    }
    let opening =
        by_name(cell).or_else(|| by_synonym(cell)).or_else(|| by_emoji(cell, |it| it.emoji))?;
    if opening != Status::Todo {
        return Some(opening);
    }
    // As in `Todo (blocked)`.
    let note = &cell[spelt_at(cell).map_or(cell.len(), |span| span.end)..];
    let noted = by_name(note).or_else(|| by_synonym(note));
    noted.filter(|it| matches!(it, Status::Hold | Status::Cut)).or(Some(opening))
}

/// The status, if the cell gives it by its own name or its own emoji.
pub fn by_name(cell: &str) -> Option<Status> {
    let named = SPELLINGS.iter().find(|it| longest_match(cell, it.names).is_some());
    named.map(|it| it.status).or_else(|| by_emoji(cell, |it| &it.emoji[..1]))
}

fn by_synonym(cell: &str) -> Option<Status> {
    let matches =
        SPELLINGS.iter().filter_map(|it| Some((it.status, longest_match(cell, it.synonyms)?)));
    let (status, span) = matches.max_by_key(|(_, span)| span.end)?;
    // These two start work, so "Pending legal advice" and "✅ Ready" are not guessed at.
    let is_qualified = cell[span.end..].trim_start().starts_with(char::is_alphabetic);
    let is_doubtful = match status {
        Status::Todo => is_qualified || cell.contains(['✅', '⛔', '🚫', '⏸']),
        Status::Done => is_qualified,
        Status::InProgress | Status::Hold | Status::Cut => false,
    };
    (!is_doubtful).then_some(status)
}

fn by_emoji(cell: &str, emoji: fn(&Spellings) -> &[char]) -> Option<Status> {
    if cell.contains(char::is_alphanumeric) {
        return None;
    }
    SPELLINGS.iter().find(|it| cell.contains(emoji(it))).map(|it| it.status)
}

/// What stands between the brackets of `[x]`.
fn box_mark(cell: &str) -> Option<&str> {
    let mark = cell.strip_prefix('[')?.strip_suffix(']')?.trim();
    (mark.chars().count() <= 1).then_some(mark)
}

/// Where the cell opens with one of these spellings.
fn longest_match(cell: &str, spellings: &[&str]) -> Option<Range<usize>> {
    let start = cell.find(char::is_alphanumeric)?;
    let end_of = |spelling: &&str| {
        let mut rest = &cell[start..];
        for word in spelling.split(' ') {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "-_'’".contains(c));
            let (first, after) = rest.split_at_checked(word.len())?;
            if !first.eq_ignore_ascii_case(word) || after.starts_with(char::is_alphanumeric) {
                return None;
            }
            rest = after;
        }
        Some(cell.len() - rest.len())
    };
    spellings.iter().filter_map(end_of).max().map(|end| start..end)
}

fn spelt_at(cell: &str) -> Option<Range<usize>> {
    let lists = SPELLINGS.iter().flat_map(|it| [it.names, it.synonyms]);
    lists.filter_map(|list| longest_match(cell, list)).max_by_key(|span| span.end)
}

/// Whether the cell says more than a status.
pub fn has_note(cell: &str) -> bool {
    let end = spelt_at(cell).map_or(0, |span| span.end);
    box_mark(cell).is_none() && cell[end..].contains(char::is_alphanumeric)
}

/// Done, as a status cell or a box that reads so would say it.
pub fn done_like(cell: &str) -> String {
    if box_mark(cell).is_some() {
        return "[x]".into();
    }
    let Some(span) = spelt_at(cell) else {
        let is_emoji = status(cell).is_some();
        return if is_emoji { with_tick(cell) } else { "Done".into() };
    };
    let word = &cell[span.clone()];
    let done = if word == word.to_lowercase() {
        "done"
    } else if word == word.to_uppercase() {
        "DONE"
    } else {
        "Done"
    };
    let after = &cell[span.end..];
    let after = if after.contains(char::is_alphanumeric) { after.into() } else { with_tick(after) };
    format!("{}{done}{after}", with_tick(&cell[..span.start]))
}

/// These marks, with ✅ in place of their emoji.
fn with_tick(marks: &str) -> String {
    let is_emoji = |c: char| !c.is_ascii() && !c.is_whitespace();
    let Some((before, after)) = marks.split_once(is_emoji) else { return marks.into() };
    format!("{before}✅{}", after.replace(is_emoji, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_the_cells_first_words_or_its_only_emoji() {
        for (cell, expected) in [
            ("**TO-DO**", Some(Status::Todo)),
            ("in_progress", Some(Status::InProgress)),
            ("📋 Done (last week)", Some(Status::Done)),
            ("On hold: done in May", Some(Status::Hold)),
            ("🗑\u{fe0f}", Some(Status::Cut)),
            ("Cutting", None),
            ("✅ not done", None),
            ("", None),
            ("`pending`", Some(Status::Todo)),
            ("Open (since May)", Some(Status::Todo)),
            ("Not\u{a0}started", Some(Status::Todo)),
            ("[ ]", Some(Status::Todo)),
            ("Completed 2024-05-01", Some(Status::Done)),
            ("⏸ Deferred", Some(Status::Hold)),
            ("Pending review", Some(Status::InProgress)),
            ("Won't do", Some(Status::Cut)),
            ("Pending legal advice", None),
            ("Complete rewrite needed", None),
            ("✅ Ready", None),
            ("⛔ Pending", None),
            ("Todo (blocked)", Some(Status::Hold)),
            ("**Open** (wontfix)", Some(Status::Cut)),
            ("❌ Not implemented", Some(Status::Todo)),
        ] {
            assert_eq!(status(cell), expected, "{cell}");
        }
    }

    #[test]
    fn every_spelling_reads_as_itself_and_as_done_once_it_is_marked() {
        for it in SPELLINGS {
            for spelling in it.names.iter().chain(it.synonyms) {
                assert_eq!(status(spelling), Some(it.status), "{spelling}");
                assert_eq!(done_like(&format!("⏳\u{fe0f} {spelling}!")), "✅ done!");
                assert_eq!(done_like(&spelling.to_uppercase()), "DONE");
            }
        }
        assert_eq!(done_like("Someday"), "Done");
        assert_eq!(done_like("[ ]"), "[x]");
    }
}
