//! Reads a BACKLOG.md, whose rows stand in tables under epic headings or in checklists.
//!
//! A bad row is reported with its line, and the rest still count. Marking a row done changes its
//! status and no other byte of the file.

mod status;

use std::collections::HashMap;
use std::ops::Range;

pub use self::status::Status;
use self::status::{done_like, status};
use super::naming::is_branch_name;
use super::task::Tags;

pub const LARGEST_FILE: usize = 8 << 20;
const LONGEST_ID: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub id: String,
    /// The description without its tags.
    pub title: String,
    /// `None` for a status that we do not know.
    pub status: Option<Status>,
    /// Where the id links to, relative to the backlog's folder.
    pub story: Option<String>,
    pub depends_on: Vec<String>,
    pub tags: Tags,
    pub line: usize,
    /// The bytes of the file that hold the status, or the checkbox's mark.
    pub status_span: Range<usize>,
}

impl Row {
    fn kind(&self) -> String {
        self.id.split(['-', '_']).next().unwrap_or_default().to_ascii_uppercase()
    }

    pub fn is_idea(&self) -> bool {
        self.kind() == "IDEA"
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
    /// What was wrong, each with its line. The other rows stand.
    pub problems: Vec<String>,
    /// Each id, in upper case, with its place in `rows`.
    index: HashMap<String, usize>,
}

#[derive(Clone, Copy)]
struct Columns {
    id: usize,
    description: Option<usize>,
    status: usize,
}

impl Backlog {
    pub fn parse(file: &str) -> Backlog {
        let mut backlog = Backlog::default();
        let mut columns = None;
        let mut epic = None::<(usize, String)>;
        let mut lines = visible_lines(file).into_iter().peekable();
        while let Some((number, line)) = lines.next() {
            if let Some((depth, heading)) = heading(line) {
                columns = None;
                epic = epic_after(epic, depth, heading);
            } else if let Some(entry) = checklist_entry(line) {
                let status = if entry.status == " " { Status::Todo } else { Status::Done };
                backlog.add(file, number, entry, Some(status), &epic);
            } else if !line.contains('|') {
                columns = None;
            } else {
                let cells = cells(line);
                let is_ruled_off = lines.peek().is_some_and(|(_, next)| is_rule(next));
                match (header(&cells), columns) {
                    (Some(found), _) => columns = Some(found),
                    (None, _) if is_ruled_off => columns = None,
                    (None, Some(columns))
                        if !is_rule(line) && cells.iter().any(|cell| !cell.is_empty()) =>
                    {
                        let cell =
                            |index: usize| cells.get(index).copied().unwrap_or(&line[line.len()..]);
                        let entry = Entry {
                            id: cell(columns.id),
                            description: columns.description.map_or("", cell),
                            status: cell(columns.status),
                        };
                        backlog.add(file, number, entry, status(entry.status), &epic);
                    }
                    (None, _) => {}
                }
            }
        }
        backlog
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

    fn add(
        &mut self,
        file: &str,
        line: usize,
        entry: Entry,
        status: Option<Status>,
        epic: &Option<(usize, String)>,
    ) {
        let Entry { id: id_cell, description, status: status_cell } = entry;
        let (id, story) = id_and_link(id_cell);
        let problem = if !is_id(id) {
            Some(format!(
                "\"{}\" cannot be an id: use up to {LONGEST_ID} letters, digits and dashes",
                shown(id)
            ))
        } else {
            self.row(id).map(|first| {
                format!(
                    "{id} repeats line {}, so this row is ignored: give it its own id",
                    first.line
                )
            })
        };
        if let Some(problem) = problem {
            self.problems.push(format!("line {line}: {problem}"));
            return;
        }
        if status.is_none() {
            let known = <Status as super::names::Named>::choices();
            self.problems.push(format!(
                "line {line}: {id} has the unknown status \"{}\": use one of {known}",
                shown(status_cell)
            ));
        }
        let start = status_cell.as_ptr() as usize - file.as_ptr() as usize;
        let mut row = Row {
            id: id.into(),
            status,
            story: story.map(String::from),
            tags: Tags { epic: epic.as_ref().map(|(_, name)| name.clone()), ..Tags::default() },
            line,
            status_span: start..start + status_cell.len(),
            ..Row::default()
        };
        describe(&mut row, &description.replace("\\|", "|"));
        self.index.insert(id.to_ascii_uppercase(), self.rows.len());
        self.rows.push(row);
    }
}

/// The parts of one row, as slices of the file.
#[derive(Clone, Copy)]
struct Entry<'a> {
    id: &'a str,
    description: &'a str,
    status: &'a str,
}

fn shown(text: &str) -> &str {
    super::text::head(text, LONGEST_ID)
}

/// Numbered lines that say something, outside code fences and comments.
fn visible_lines(file: &str) -> Vec<(usize, &str)> {
    let mut visible = Vec::new();
    let mut fence = None::<&str>;
    let mut in_comment = false;
    let lines = file.trim_start_matches('\u{feff}').lines().map(str::trim);
    for (number, line) in (1..).zip(lines) {
        let run = |mark: char| &line[..line.len() - line.trim_start_matches(mark).len()];
        let marks = [run('`'), run('~')].into_iter().find(|run| run.len() >= 3);
        if let Some(opened) = fence {
            if marks == Some(line) && line.starts_with(opened) {
                fence = None;
            }
        } else if in_comment || line.starts_with("<!--") {
            in_comment = !line.contains("-->");
        } else if let Some(marks) = marks
            && !line[marks.len()..].contains('`')
        {
            fence = Some(marks);
        } else if !line.is_empty() {
            visible.push((number, line));
        }
    }
    visible
}

/// The depth and the text of a heading.
fn heading(line: &str) -> Option<(usize, &str)> {
    let text = line.trim_start_matches('#');
    (text.len() < line.len() && text.starts_with(' ') && !text.trim_start().starts_with('|'))
        .then(|| (line.len() - text.len(), text.trim()))
}

/// A second-level heading, or one that says "Epic:", names the epic of all that is under it.
fn epic_after(
    current: Option<(usize, String)>,
    depth: usize,
    heading: &str,
) -> Option<(usize, String)> {
    match heading.split_once(':') {
        Some((word, name)) if word.to_lowercase().ends_with("epic") => {
            Some((depth, name.trim().into()))
        }
        _ if current.as_ref().is_some_and(|(outer, _)| *outer < depth) => current,
        _ => (depth > 1).then(|| (depth, heading.into())),
    }
}

/// `- [ ] ID: text`. A box without an id is somebody's note, not work.
fn checklist_entry(line: &str) -> Option<Entry<'_>> {
    let boxed = line.strip_prefix(['-', '*', '+'])?.trim_start().strip_prefix('[')?;
    let mark = boxed.get(..1).filter(|mark| matches!(*mark, " " | "x" | "X"))?;
    let (id, text) = boxed[1..].strip_prefix(']')?.split_once(':')?;
    let name = id_and_link(id.trim()).0;
    let looks_like_an_id = is_id(name) && name.contains(|c: char| c.is_ascii_digit() || c == '-');
    looks_like_an_id.then(|| Entry {
        id: id.trim(),
        description: text.trim_start_matches('*'),
        status: mark,
    })
}

fn cells(line: &str) -> Vec<&str> {
    let mut previous = ' ';
    let is_border = move |c: char| std::mem::replace(&mut previous, c) != '\\' && c == '|';
    line.strip_prefix('|').unwrap_or(line).split(is_border).map(str::trim).collect()
}

fn is_rule(line: &str) -> bool {
    line.contains('-') && line.contains('|') && line.chars().all(|c| "|-: \t".contains(c))
}

/// Where the columns are, if these cells head a table of rows.
fn header(cells: &[&str]) -> Option<Columns> {
    let find = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| cells.iter().position(|cell| plain(cell).eq_ignore_ascii_case(name)))
    };
    let id = find(&["id", "story id", "story", "key"])?;
    let description =
        find(&["description", "title", "summary", "task", "story"]).filter(|&column| column != id);
    let status = find(&["status", "state"])?;
    let other = (0..cells.len())
        .find(|&column| column != id && column != status && !cells[column].is_empty());
    Some(Columns { id, description: description.or(other), status })
}

/// A cell without the emphasis around it.
fn plain(cell: &str) -> &str {
    cell.trim_matches(['*', '`', '_', '~', ' '])
}

fn id_and_link(cell: &str) -> (&str, Option<&str>) {
    let link =
        plain(cell).strip_prefix('[').and_then(|rest| rest.strip_suffix(')')?.split_once("]("));
    link.map_or((plain(cell), None), |(id, target)| {
        (plain(id), Some(target.trim_matches(['<', '>', ' '])))
    })
}

pub fn is_id(id: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    id.len() <= LONGEST_ID && id.chars().all(is_allowed) && is_branch_name(id)
}

/// The tags on those lines of an issue's body that open with one.
pub fn tags_in(body: &str) -> Tags {
    let mut row = Row::default();
    let is_tagged = |line: &&str| {
        ["scope:", "est_min:", "approve:plan"]
            .iter()
            .any(|tag| line.trim_start_matches([' ', '`']).starts_with(tag))
    };
    for line in body.lines().filter(is_tagged) {
        describe(&mut row, line);
    }
    row.tags
}

/// Parts a description into its title and its `name:a,b` tags.
fn describe(row: &mut Row, description: &str) {
    let mut title = Vec::new();
    let mut words = description.split_whitespace();
    while let Some(word) = words.next() {
        let (name, first) = word.trim_start_matches(['`', '(']).split_once(':').unwrap_or_default();
        let name = name.to_ascii_lowercase();
        let asks_approval = name == "approve"
            && first.trim_end_matches(['`', ')', '.', ',']).eq_ignore_ascii_case("plan");
        if asks_approval {
            row.tags.approve_plan = true;
            continue;
        }
        let is_tag = name == "depends-on"
            || (!first.is_empty() && matches!(name.as_str(), "scope" | "est_min"));
        if !is_tag {
            title.push(word);
            continue;
        }
        let mut list = first.to_owned();
        while (list.is_empty() || list.ends_with(','))
            && let Some(next) = words.next()
        {
            list += next;
        }
        let values = list
            .trim_end_matches(['`', ')', '.'])
            .split(',')
            .filter(|value| !value.is_empty())
            .map(String::from);
        match name.as_str() {
            "depends-on" => row.depends_on.extend(values),
            "scope" => row.tags.scope.extend(values),
            _ => row.tags.estimate_minutes = values.filter_map(|value| value.parse().ok()).next(),
        }
    }
    row.title = if title.is_empty() { row.id.clone() } else { title.join(" ") };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_row_that_was_open_before_is_newly_done() {
        let before = "- [ ] A-1: x\n- [x] A-2: x\n- [ ] A-3: x\n";
        let marked = "- [x] A-1: x\n- [x] A-2: x\n- [ ] A-3: x\n";
        let longer = format!("{marked}- [x] A-4: x\n");
        let (old, new) = (Backlog::parse(before), Backlog::parse(&longer));
        assert_eq!(new.newly_done(&old).map(|row| &row.id).collect::<Vec<_>>(), ["A-1"]);
        assert_eq!(Backlog::rows_marked(before, marked), Some(vec!["A-1".into()]));
        assert_eq!(Backlog::rows_marked(before, &longer), None);
    }

    const CLEAN: &str = "# Backlog\n\n| ID | Description | Status |\n|---|---|---|\n| US-1 | Cats \
                         \\| kittens | 📋 Todo |\n| US-2 | Dogs | ✅ Done |\n";

    fn read(file: &str) -> Vec<(String, String, Option<Status>)> {
        Backlog::parse(file).rows.into_iter().map(|row| (row.id, row.title, row.status)).collect()
    }

    #[test]
    fn a_backlog_reads_the_same_however_it_is_saved() {
        let expected = [
            ("US-1".into(), "Cats | kittens".into(), Some(Status::Todo)),
            ("US-2".into(), "Dogs".into(), Some(Status::Done)),
        ];
        for file in [
            CLEAN.to_owned(),
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
            CLEAN.replace('\n', "\n\n"),
            "STATUS | **id** | Title\n:--|--|--:\nTODO|`US-1`|Cats \\| kittens\n||||\ndone \
             (May)|US-2|Dogs"
                .into(),
            format!(
                "{CLEAN}\n````\n```\n{}````\n<!--\n| US-8 | x | Todo |\n-->",
                CLEAN.replace("US-", "EG-")
            ),
            format!("{CLEAN}\n| Name | Age | Note |\n|-|-|-|\n| Rex | 3 | Todo |"),
            "- [ ] US-1: Cats | kittens\n* [X] **US-2**: Dogs\n- [ ] buy some milk: today".into(),
        ] {
            assert_eq!(read(&file), expected, "{file}");
            assert_eq!(Backlog::parse(&file).problems, [""; 0]);
        }
    }

    #[test]
    fn a_bad_row_is_reported_with_its_line_and_the_rest_stand() {
        let backlog = Backlog::parse(&format!(
            "{CLEAN}| us-1 | Again | Todo |\n| US-3 | Odd | Todoish |\n| ../x | Out | Todo |\n| \
             US-4 | Fine | Todo |"
        ));
        let lines: Vec<&str> = backlog.problems.iter().map(|problem| &problem[..6]).collect();
        assert_eq!(lines, ["line 7", "line 8", "line 9"]);
        assert_eq!(backlog.row("US-3").unwrap().status, None);
        assert_eq!(backlog.row("US-4").unwrap().status, Some(Status::Todo));
    }

    #[test]
    fn a_row_is_marked_done_in_its_own_style() {
        for (todo, done) in [
            ("📋 Todo", "✅ Done"),
            ("TODO", "DONE"),
            ("**to do** (soon)", "**done** (soon)"),
            ("🔨 In Progress", "✅ Done"),
            ("📋", "✅"),
        ] {
            let file = |status: &str| {
                format!(
                    "\u{feff}|ID|Description|Status|\r\n|-|-|-|\r\n| A-1 | Todo list |  {status} \
                     |\r\n| A-2 | x | {todo} |\r\n"
                )
            };
            assert_eq!(Backlog::with_done(&file(todo), &["A-1"]), Some(file(done)));
            assert_eq!(Backlog::with_done(&file(done), &["A-1", "B-9"]), None);
        }
        assert_eq!(Backlog::with_done("- [ ] A-1: x\n", &["A-1"]).unwrap(), "- [x] A-1: x\n");
    }

    #[test]
    fn links_epics_and_tags_are_read() {
        let file = "## Epic: Shop\n### Feature: Cart\n| Story | Description | Status \
                    |\n|-|-|-|\n| [FIX-1](a/b.md) | Mend it `depends-on:US-1, US-2` \
                    scope:src/**,x est_min:20 | Todo |";
        let row = &Backlog::parse(file).rows[0];
        assert_eq!(
            (row.title.as_str(), row.story.as_deref(), row.tags.epic.as_deref()),
            ("Mend it", Some("a/b.md"), Some("Shop"))
        );
        assert_eq!(
            (row.depends_on.join(" "), row.tags.scope.join(" "), row.tags.estimate_minutes),
            ("US-1 US-2".into(), "src/** x".into(), Some(20))
        );
        assert_eq!(&file[row.status_span.clone()], "Todo");
    }
}
