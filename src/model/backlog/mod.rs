//! Reads a BACKLOG.md, whose rows stand in tables under epic headings or in checklists.
//!
//! What cannot be read is reported with its line, and the rest still counts. Marking a row done
//! changes its status and no other byte of the file.

mod dependencies;
mod first_release;
mod id;
mod list;
mod markdown;
mod number;
pub mod problem;
mod reader;
mod status;
mod table;
mod tags;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;

pub use self::id::is_id;
pub use self::markdown::section;
use self::number::Gap;
pub use self::number::number;
use self::problem::Problem;
pub use self::status::Status;
use self::status::done_like;
pub use self::tags::tags_in;
use super::task::Tags;

pub const LARGEST_FILE: usize = 8 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub id: String,
    /// The description without its tags.
    pub title: String,
    /// Its other columns, or all that is nested under its box.
    pub details: String,
    /// `None` for a status that we do not know.
    pub status: Option<Status>,
    /// Where the id links to, relative to the backlog's folder.
    pub story: Option<String>,
    /// Where any of its words link to.
    pub links: Vec<String>,
    pub depends_on: Vec<String>,
    pub tags: Tags,
    pub line: usize,
    /// The bytes of the file that hold the status, or the box.
    pub status_span: Range<usize>,
    /// Release 0.1.0 read the same id, status and dependencies in it.
    is_in_first_format: bool,
}

impl Row {
    fn kind(&self) -> String {
        self.id.split(['-', '_']).next().unwrap_or_default().to_ascii_uppercase()
    }

    pub fn is_idea(&self) -> bool {
        self.kind() == "IDEA"
    }

    /// Whether its id has no bearing on when it starts.
    fn is_ordinary(&self) -> bool {
        !matches!(self.kind().as_str(), "FIX" | "REFACTOR" | "IDEA")
    }

    /// Fixes go first and refactorings last; otherwise the file's order holds.
    pub fn position(&self) -> i64 {
        let rank = match self.kind().as_str() {
            "FIX" => 0,
            "REFACTOR" => 2,
            _ => 1,
        };
        rank * LARGEST_FILE as i64 + self.line as i64
    }
}

#[derive(Debug, Default)]
pub struct Backlog {
    pub rows: Vec<Row>,
    pub problems: Vec<Problem>,
    /// In the file's order.
    gaps: Vec<Gap>,
    /// Each id, in upper case, with its place in `rows`.
    index: HashMap<String, usize>,
}

impl Backlog {
    pub fn parse(file: &str) -> Backlog {
        reader::read(file)
    }

    /// The file with these rows marked Done, each in its own style, or `None` if that changes
    /// nothing.
    pub fn with_done(file: &str, ids: &[&str]) -> Option<String> {
        let backlog = Backlog::parse(file);
        let mut spans: Vec<_> = ids
            .iter()
            .filter_map(|id| backlog.row(id))
            .filter(|row| row.status != Some(Status::Done) && !row.status_span.is_empty())
            .map(|row| row.status_span.clone())
            .collect();
        spans.sort_by_key(|span| std::cmp::Reverse(span.start));
        spans.dedup();
        let mut marked = file.to_owned();
        // The last goes first, so that no replacement moves a span that is still to come.
        for span in &spans {
            marked.replace_range(span.clone(), &done_like(&file[span.clone()]));
        }
        (!spans.is_empty()).then_some(marked)
    }

    /// The rows that `after` marks Done, if that is all that sets it apart from `before`.
    pub fn rows_marked(before: &str, after: &str) -> Option<Vec<String>> {
        let (old, new) = (Backlog::parse(before), Backlog::parse(after));
        let ids: Vec<&str> = new.newly_done(&old).map(|row| row.id.as_str()).collect();
        let is_all = Backlog::with_done(before, &ids)? == after;
        is_all.then(|| ids.into_iter().map(String::from).collect())
    }

    /// The rows that are Done here, and were open `before`.
    pub fn newly_done<'a>(&'a self, before: &'a Backlog) -> impl Iterator<Item = &'a Row> {
        let is_done = |row: &Row| row.status == Some(Status::Done);
        let was_open = move |row: &Row| before.row(&row.id).is_some_and(|old| !is_done(old));
        self.rows.iter().filter(move |row| is_done(row) && was_open(row))
    }

    pub fn row(&self, id: &str) -> Option<&Row> {
        self.index.get(&id.to_ascii_uppercase()).map(|&place| &self.rows[place])
    }

    /// Whether release 0.1.0 would not have started this row, because it could not read the row or
    /// a finished one that the row depends on.
    pub fn is_newly_readable(&self, row: &Row) -> bool {
        let is_newly_met = |on: &Row| on.status == Some(Status::Done) && !on.is_in_first_format;
        !row.is_in_first_format
            || row.depends_on.iter().filter_map(|id| self.row(id)).any(is_newly_met)
    }

    /// Gives its place.
    fn push(&mut self, row: Row) -> usize {
        let place = self.rows.len();
        self.index.insert(row.id.to_ascii_uppercase(), place);
        self.rows.push(row);
        place
    }
}
