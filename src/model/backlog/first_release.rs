//! Which rows release 0.1.0 could read. An upgrade starts nothing, so in a repository that it
//! onboarded the others wait until the user has agreed to them.

use super::id;
use super::status::{self, Status};

/// `line` is a list entry as the file has it.
pub fn reads_entry(line: &str) -> bool {
    let boxed = line.trim().strip_prefix(['-', '*', '+']).unwrap_or_default().trim_start();
    let text = ["[ ]", "[x]", "[X]"].iter().find_map(|checkbox| boxed.strip_prefix(checkbox));
    text.and_then(id::before_colon).is_some() && reads_dependencies(line)
}

/// The row is in a table with an ID column, and these are its texts as the file has them.
pub fn reads_cells(line: &str, id_cell: &str, status_cell: &str, status: Option<Status>) -> bool {
    let words = status_cell.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let is_spelt_oddly = words.starts_with("to")
        && !["todo", "to do", "to-do"].iter().any(|spelling| words.starts_with(spelling));
    let reads_status = status::by_name(status_cell) == status && !is_spelt_oddly;
    id::alone(id_cell).is_some() && reads_status && reads_dependencies(line)
}

/// It took marks for part of a dependency's id, and then waited for a row that was not there.
fn reads_dependencies(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    line.match_indices("depends-on:").all(|(start, tag)| {
        let was_tag = line[..start].trim_end_matches(['`', '(']).ends_with([' ', '|']);
        let mut lists = line[start + tag.len()..].split([' ', '|']).filter(|it| !it.is_empty());
        let mut ids = Vec::new();
        for list in lists.by_ref() {
            ids.extend(list.trim_end_matches(['`', ')', '.']).split_terminator(','));
            if !list.ends_with(',') {
                break;
            }
        }
        !was_tag || ids.into_iter().all(id::is_id)
    })
}
