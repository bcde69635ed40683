//! Goes through a backlog's lines once, and makes rows of them.
//!
//! Whatever looks like open work ends as a row or as a problem. What only may be work, such as a
//! heading with an id, is a doubt: a problem unless that id turns out to have a row.

mod headings;
mod lists;
mod tables;

use std::collections::HashSet;

use self::headings::Outline;
use self::lists::{Bullet, OpenEntry};
use self::tables::Table;
use super::list::Entry;
use super::markdown::{Document, Kind, Line};
use super::problem::{self, Problem};
use super::{Backlog, Row, Status, dependencies, id, status, table, tags};

struct Reader<'a> {
    document: &'a Document<'a>,
    backlog: Backlog,
    outline: Outline,
    table: Option<Table>,
    /// The list entries that this line lies under, the outermost first.
    entries: Vec<OpenEntry>,
    bullets: Vec<Bullet>,
    doubts: Vec<Doubt>,
    /// Rows that are struck out because they are done. They still free those that wait for them.
    struck_done: Vec<Row>,
    /// What sentences say a row depends on, by the row's place.
    mentions: Vec<(usize, String)>,
    has_box_or_table: bool,
    first_prose_line: Option<usize>,
}

struct Doubt {
    problem: Problem,
    id: Option<String>,
}

pub fn read(file: &str) -> Backlog {
    let lone_returns = file.split('\r').skip(1).filter(|it| it.starts_with(|c| c != '\n'));
    if lone_returns.count() > file.matches('\n').count() {
        let problems = vec![Problem { line: 1, kind: problem::Kind::OldLineEnds }];
        return Backlog { problems, ..Backlog::default() };
    }
    let document = Document::parse(file);
    let mut reader = Reader {
        document: &document,
        backlog: Backlog::default(),
        outline: Outline::default(),
        table: None,
        entries: Vec::new(),
        bullets: Vec::new(),
        doubts: Vec::new(),
        struck_done: Vec::new(),
        mentions: Vec::new(),
        has_box_or_table: false,
        first_prose_line: None,
    };
    let lines = document.lines();
    for (place, line) in lines.iter().enumerate() {
        reader.read_line(line, &lines[place + 1..]);
    }
    reader.finish()
}

impl Reader<'_> {
    fn read_line(&mut self, line: &Line, following: &[Line]) {
        if line.is_blank() || line.kind == Kind::Hidden {
            return self.add_nested(line);
        }
        let entry = Entry::of(line.text).filter(|entry| !self.is_table_line(line, entry));
        self.leave_entries_above(line, entry.is_some());
        let heading = line.text.trim_start().trim_start_matches('#').trim();
        match (line.kind, entry) {
            (Kind::Unclosed, _) => self.report(line, problem::Kind::Unclosed),
            (Kind::Heading { depth }, None) if !heading.starts_with('|') => {
                self.table = None;
                self.read_heading(line, depth, heading);
            }
            (_, Some(entry)) => self.read_entry(line, &entry),
            (_, None) if line.text.contains('|') => self.read_table_line(line, following),
            (_, None) => self.read_prose(line),
        }
    }

    /// A row without its first border may open as a list entry does.
    fn is_table_line(&self, line: &Line, entry: &Entry) -> bool {
        let has_bullet_and_box = entry.checkbox.is_some() && !line.text.trim().starts_with('[');
        let could_be_row = self.table.is_some() && line.text.contains('|');
        table::is_rule(line.text) || (could_be_row && !has_bullet_and_box)
    }

    fn read_prose(&mut self, line: &Line) {
        self.table = None;
        if self.entries.is_empty() && !self.outline.is_set_aside() {
            self.outline.read_prose(line.text);
            let id = id::before_colon(line.text).map(|found| found.id);
            let id = id.filter(|id| id::is_unmistakable(id) && id::has_digit(id));
            if id.is_some() || line.text.trim_start().starts_with('☐') {
                self.doubt(line, problem::Kind::Paragraph, id);
            }
        }
        if line.text.contains(char::is_alphanumeric) {
            self.first_prose_line.get_or_insert(line.number);
        }
        self.add_nested(line);
    }

    fn report(&mut self, line: &Line, kind: problem::Kind) {
        self.backlog.problems.push(Problem { line: line.number, kind });
    }

    fn doubt(&mut self, line: &Line, kind: problem::Kind, id: Option<&str>) {
        let problem = Problem { line: line.number, kind };
        self.doubts.push(Doubt { problem, id: id.map(String::from) });
    }

    /// A row with its title and the tags among it, and no status yet.
    fn new_row(&self, line: &Line, found: id::Found, title: &str) -> Row {
        let tagged = tags::read(&title.replace("\\|", "|"));
        let links: Vec<_> = self.document.links_on(line).collect();
        let id_at = line.text.find(found.id).map(|place| line.start + place);
        let around_id = links.iter().find(|(span, _)| id_at.is_some_and(|at| span.contains(&at)));
        let mut row = Row {
            id: found.id.into(),
            title: if tagged.words.is_empty() { found.id.into() } else { tagged.words },
            story: found.link.or(around_id.map(|(_, target)| target.as_str())).map(String::from),
            links: links.iter().map(|(_, target)| target.clone()).collect(),
            depends_on: tagged.depends_on,
            tags: tagged.tags,
            line: line.number,
            ..Row::default()
        };
        row.tags.epic = self.outline.epic();
        row
    }

    /// Gives its place, unless its id is taken.
    fn add_row(&mut self, line: &Line, row: Row, status_text: &str) -> Option<usize> {
        self.outline.has_tasks();
        if let Some(first) = self.backlog.row(&row.id) {
            let repeated = problem::Kind::RepeatedId { id: row.id, first_line: first.line };
            self.report(line, repeated);
            return None;
        }
        if row.status.is_none() {
            let (id, status) = (row.id.clone(), status_text.into());
            self.report(line, problem::Kind::UnknownStatus { id, status });
        }
        let mentioned = dependencies::in_prose(&row.title);
        let place = self.backlog.push(row);
        self.mentions.extend(mentioned.into_iter().map(|id| (place, id)));
        Some(place)
    }

    /// Takes the tags from a part of a row that is not its title.
    fn read_tags(&mut self, place: usize, text: &str) {
        let row = &mut self.backlog.rows[place];
        let tagged = tags::read(text);
        row.depends_on.extend(tagged.depends_on);
        tags::add_tags(&mut row.tags, tagged.tags);
        self.mentions.extend(dependencies::in_prose(text).into_iter().map(|id| (place, id)));
    }

    fn finish(mut self) -> Backlog {
        self.doubts.extend(self.outline.take_doubt());
        for row in std::mem::take(&mut self.struck_done) {
            if self.backlog.row(&row.id).is_none() {
                self.backlog.push(row);
            }
        }
        self.settle_dependencies();
        self.settle_bullets();

        let mut backlog = self.backlog;
        for Doubt { problem, id } in self.doubts {
            if id.is_none_or(|id| backlog.row(&id).is_none()) {
                backlog.problems.push(problem);
            }
        }
        if !self.has_box_or_table
            && backlog.problems.is_empty()
            && let Some(line) = self.first_prose_line
        {
            backlog.problems.push(Problem { line, kind: problem::Kind::NoRows });
        }
        backlog.gaps.sort_by_key(|gap| gap.offset);
        for row in &mut backlog.rows {
            row.details = row.details.trim_matches('\n').into();
        }
        backlog
    }

    fn settle_dependencies(&mut self) {
        let backlog = &mut self.backlog;
        for (place, id) in self.mentions.drain(..) {
            // "It depends on UTF-8" names no row.
            if backlog.row(&id).is_some_and(|other| other.line != backlog.rows[place].line) {
                backlog.rows[place].depends_on.push(id);
            }
        }
        for row in &mut backlog.rows {
            let mut seen = HashSet::new();
            row.depends_on.retain(|id| seen.insert(id.to_ascii_uppercase()));
        }
    }
}

/// The status of a row whose title has been struck out, and not its id.
fn unless_title_struck(status: Option<Status>, line: &Line, title: &str) -> Option<Status> {
    let is_cut = is_struck(title, line) && status != Some(Status::Done);
    if is_cut { Some(Status::Cut) } else { status }
}

/// Whether no more is left of this text than a remark on why it is struck out.
fn is_struck(text: &str, line: &Line) -> bool {
    if !line.source_of(text).contains("~~") {
        return false;
    }
    let left = dependencies::without_parentheses(&tags::read(text).words);
    let is_remark = status::status(&left).is_some_and(Status::is_closed);
    is_remark || !left.contains(char::is_alphanumeric)
}

/// Whether it opens with a `~~` that is closed where Markdown does not allow, as in another cell.
fn is_meant_as_struck(text: &str, line: &Line) -> bool {
    text.trim_start().starts_with("~~") && line.text.matches("~~").count() > 1
}
