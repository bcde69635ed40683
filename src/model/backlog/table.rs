//! A table's columns, by the names that people give them.
//!
//! A line is split into cells here and not by the Markdown parser, to which a row after a blank line
//! is no longer a row.

use super::dependencies;
use super::id::{self, Found};

/// Whatever stands in the first of these that a table has is an id.
const ID_NAMES: [&str; 4] = ["id", "story id", "story", "key"];
const OTHER_ID_NAMES: [&str; 11] = [
    "ticket",
    "ticket id",
    "task id",
    "item id",
    "issue id",
    "feature id",
    "bug id",
    "ref",
    "#",
    "no.",
    "number",
];
const TITLE_NAMES: [&str; 5] = ["description", "title", "summary", "task", "story"];
const OTHER_TITLE_NAMES: [&str; 6] = ["feature", "item", "issue", "name", "user story", "bug"];
const STATUS_NAMES: [&str; 2] = ["status", "state"];
#[rustfmt::skip]
const DEPENDENCY_NAMES: [&str; 14] = ["depends on", "dependson", "depends", "dependencies",
    "dependency", "dependency ids", "deps", "dep", "blocked by", "blockers", "blocker",
    "prerequisites", "prerequisite", "prereqs"];
/// Such a column lists dependencies, or something else altogether.
const LOOSE_DEPENDENCY_NAMES: [&str; 4] = ["requires", "needs", "after", "waiting on"];

/// The line's cells, with their padding.
pub fn cells(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches([' ', '\t', '>']);
    let mut previous = ' ';
    let is_border = move |c: char| std::mem::replace(&mut previous, c) != '\\' && c == '|';
    line.strip_prefix('|').unwrap_or(line).split(is_border).collect()
}

/// The line under a table's header.
pub fn is_rule(line: &str) -> bool {
    line.contains('-') && line.contains('|') && line.chars().all(|c| "|-: \t>".contains(c))
}

/// A column's name without its marks and its note.
fn bare(name: &str) -> String {
    let name = dependencies::without_parentheses(name);
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

pub struct Columns {
    /// As the header has them.
    pub names: Vec<String>,
    /// In lower case.
    keys: Vec<String>,
    pub id: Option<usize>,
    /// Where else an id may stand alone, the likeliest first.
    other_ids: Vec<usize>,
    /// The likeliest first.
    titles: Vec<usize>,
    pub status: Option<usize>,
    pub dependencies: Option<usize>,
    /// Only the ids of other rows count in it.
    pub loose_dependencies: Option<usize>,
}

/// A row's id, with the column that holds it.
pub struct Identified<'a> {
    pub column: usize,
    pub found: Found<'a>,
}

impl Columns {
    pub fn of(header: &[&str]) -> Columns {
        let names: Vec<String> = header.iter().map(|cell| id::plain(cell).to_owned()).collect();
        let key = |name: &String| name.split_whitespace().collect::<Vec<_>>().join(" ");
        let keys: Vec<String> = names.iter().map(|name| key(name).to_lowercase()).collect();
        let find = |wanted: &[&str]| -> Vec<usize> {
            wanted.iter().filter_map(|name| keys.iter().position(|key| key == name)).collect()
        };
        let named = |wanted: &[&str]| keys.iter().position(|key| wanted.contains(&&*bare(key)));
        Columns {
            id: find(&ID_NAMES).first().copied(),
            other_ids: find(&OTHER_ID_NAMES),
            titles: [find(&TITLE_NAMES), find(&OTHER_TITLE_NAMES)].concat(),
            status: find(&STATUS_NAMES).first().copied(),
            dependencies: named(&DEPENDENCY_NAMES),
            loose_dependencies: named(&LOOSE_DEPENDENCY_NAMES),
            names,
            keys,
        }
    }

    /// Whether these cells can only be a header, even with no rule under them.
    pub fn is_header(cells: &[&str]) -> bool {
        let has = |names: &[&str]| {
            cells.iter().any(|cell| names.iter().any(|it| id::plain(cell).eq_ignore_ascii_case(it)))
        };
        has(&STATUS_NAMES) && has(&ID_NAMES)
    }

    /// Whether the header says that its rows are tasks, whatever they hold.
    pub fn names_tasks(&self) -> bool {
        let is_telling = |key: &String| ["id", "ticket", "task", "story"].contains(&key.as_str());
        let is_ranked = |key: &String| ["#", "priority", "effort", "severity"].contains(&&**key);
        let lists_work = self.keys.iter().any(is_ranked) || self.dependencies.is_some();
        self.keys.iter().any(is_telling) || (lists_work && !self.titles.is_empty())
    }

    /// Whether the table only explains the statuses.
    pub fn is_legend(&self) -> bool {
        let named = self.keys.iter().filter(|key| !key.is_empty()).count();
        let has_subject = !self.titles.is_empty() || self.id_column().is_some();
        !self.names_tasks() && (!has_subject || (self.status == Some(0) && named == 2))
    }

    /// The column that is there to hold ids.
    pub fn id_column(&self) -> Option<usize> {
        self.other_ids.first().copied().filter(|_| self.id.is_none()).or(self.id)
    }

    pub fn identify<'a>(&self, cells: &[&'a str]) -> Option<Identified<'a>> {
        let look = |column: usize, find: fn(&'a str) -> Option<Found<'a>>| {
            Some(Identified { column, found: find(cells.get(column)?)? })
        };
        let own = self.id.and_then(|column| look(column, id::in_cell));
        // A table that has an ID column has no ids elsewhere, but a Story may be a title.
        let has_only_one = self.id.is_some_and(|column| self.keys[column] != "story");
        if own.is_some() || has_only_one {
            return own;
        }
        let in_title = |cell: &'a str| {
            id::in_cell(cell).filter(|found| id::has_digit(found.id) && found.id.contains('-'))
        };
        let in_titles = |find| self.titles.iter().find_map(|&column| look(column, find));
        let is_count = |it: &Identified| it.found.id.parse::<u64>().is_ok();
        let other = self.other_ids.iter().find_map(|&column| look(column, id::in_cell));
        match other {
            Some(other) if !is_count(&other) => Some(other),
            count => in_titles(in_title).or(count).or_else(|| in_titles(id::opening)),
        }
    }

    /// The column of the title, in a row whose id stands alone in this one.
    pub fn title_beside(&self, id: usize) -> Option<usize> {
        let is_free = |column: &usize| *column != id && Some(*column) != self.status;
        let first_free = (0..self.keys.len()).filter(is_free).find(|&it| !self.keys[it].is_empty());
        if self.id != Some(id) {
            return self.titles.iter().copied().find(is_free).or(first_free);
        }
        // A row keeps the title that it has had since the first release.
        let is_first_choice = |column: &usize| TITLE_NAMES.contains(&self.keys[*column].as_str());
        self.titles.first().copied().filter(is_first_choice).filter(is_free).or(first_free)
    }
}
