//! A row's status: reading it however it is spelt, and writing Done in the same style.

names! {
    Status {
        Todo = "Todo",
        InProgress = "In Progress",
        Done = "Done",
        Hold = "Hold",
        Cut = "Cut",
    }
}

/// Each status with its emoji, and its words in lower case.
const SPELLINGS: [(Status, char, &[&str]); 5] = [
    (Status::Todo, '📋', &["todo", "to do", "to-do"]),
    (Status::InProgress, '🔨', &["in progress", "in-progress", "in_progress"]),
    (Status::Done, '✅', &["done"]),
    (Status::Hold, '🚫', &["hold", "on hold"]),
    (Status::Cut, '🗑', &["cut"]),
];

/// The status that a cell opens with. A note may follow it, as in `✅ Done (last week)`.
pub fn status(cell: &str) -> Option<Status> {
    let words = cell.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let opens_with = |spelling: &&str| {
        words.strip_prefix(spelling).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    let matches = |emoji: char, spellings: &[&str]| {
        spellings.iter().any(opens_with) || (words.is_empty() && cell.contains(emoji))
    };
    SPELLINGS
        .iter()
        .find(|(_, emoji, spellings)| matches(*emoji, spellings))
        .map(|(status, ..)| *status)
}

/// Done, as a status cell or a checkbox that reads so would say it.
pub fn done_like(cell: &str) -> String {
    if cell == " " {
        return "x".into();
    }
    // U+FE0F asks for the emoji before it to be drawn in colour, and goes with that emoji.
    let mut cell = cell.replace('\u{fe0f}', "");
    for (_, emoji, _) in SPELLINGS {
        cell = cell.replace(emoji, "✅");
    }
    let start = cell.find(char::is_alphanumeric).unwrap_or(cell.len());
    let is_spelt = |spelling: &&&str| {
        cell.get(start..start + spelling.len())
            .is_some_and(|word| word.eq_ignore_ascii_case(spelling))
            && !cell[start + spelling.len()..].starts_with(char::is_alphanumeric)
    };
    let Some(spelling) =
        SPELLINGS.iter().flat_map(|(.., spellings)| spellings.iter()).find(is_spelt)
    else {
        return if start == cell.len() && cell.contains('✅') { cell } else { "Done".into() };
    };
    let word = &cell[start..start + spelling.len()];
    let done = if word == *spelling {
        "done"
    } else if word == spelling.to_uppercase() {
        "DONE"
    } else {
        "Done"
    };
    format!("{}{done}{}", &cell[..start], &cell[start + spelling.len()..])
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
        ] {
            assert_eq!(status(cell), expected, "{cell}");
        }
    }

    #[test]
    fn every_spelling_reads_as_done_once_it_is_marked() {
        for (_, emoji, spellings) in SPELLINGS {
            for spelling in spellings {
                assert_eq!(done_like(&format!("{emoji} {spelling}!")), "✅ done!");
                assert_eq!(done_like(&spelling.to_uppercase()), "DONE");
            }
        }
        assert_eq!(done_like("Someday"), "Done");
    }
}
