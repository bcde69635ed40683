//! What may be open work and cannot be read as a row, with what to do about it.

use super::id::LONGEST_ID;
use super::status::Status;
use crate::model::names::Named;
use crate::model::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub line: usize,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    BadId(String),
    RepeatedId {
        id: String,
        first_line: usize,
    },
    UnknownStatus {
        id: String,
        status: String,
    },
    /// An open box, or a row with an empty ID cell.
    NoId,
    Bullet,
    QuotedBox,
    Heading,
    Paragraph,
    OpenAmongDone,
    NoIdColumn,
    NoStatusColumn,
    NoHeader,
    Unclosed,
    NoRows,
    OldLineEnds,
    /// Its id is a number, in a repository that has issues.
    IssueNumber,
}

/// A sentence for each problem, in the file's order. Those with the same remedy share one.
pub fn describe(problems: &[Problem], file: &str) -> Vec<String> {
    let mut problems: Vec<&Problem> = problems.iter().collect();
    problems.sort_by_key(|problem| problem.line);
    let mut groups: Vec<(&Problem, usize)> = Vec::new();
    let mut shared: Vec<usize> = Vec::new();
    for problem in problems {
        if let Some(&place) = shared.iter().find(|&&place| groups[place].0.kind == problem.kind) {
            groups[place].1 += 1;
            continue;
        }
        if !problem.kind.is_particular() {
            shared.push(groups.len());
        }
        groups.push((problem, 0));
    }
    let sentence = |(first, others): (&Problem, usize)| {
        let more = if others == 0 { String::new() } else { format!(" and {others} more") };
        format!("{file}: line {}{more}: {}", first.line, first.kind.describe(file))
    };
    groups.into_iter().map(sentence).collect()
}

impl Kind {
    /// Whether its sentence quotes its own line.
    fn is_particular(&self) -> bool {
        matches!(self, Kind::BadId(_) | Kind::RepeatedId { .. } | Kind::UnknownStatus { .. })
    }

    fn describe(&self, file: &str) -> String {
        let shown = |words: &str| text::head(words, LONGEST_ID).to_owned();
        let number = format!("robot-army backlog number {file}");
        match self {
            Kind::BadId(cell) => format!(
                "\"{}\" cannot be an id: use up to {LONGEST_ID} letters, digits and dashes",
                shown(cell)
            ),
            Kind::RepeatedId { id, first_line } => {
                format!(
                    "{id} repeats line {first_line}, so this row is ignored: give it its own id"
                )
            }
            Kind::UnknownStatus { id, status } => format!(
                "{id} has the unknown status \"{}\": use one of {}",
                shown(status),
                Status::choices()
            ),
            Kind::NoId => format!(
                "a task with no id does not start: run `{number}` in the clone, and commit the file"
            ),
            Kind::Bullet => format!(
                "a bullet with no box is not read: if it is a task, run `{number} --bullets` in \
                 the clone, and commit the file"
            ),
            Kind::QuotedBox => "a box in a quotation is not read: take its `>` away".into(),
            Kind::Heading => "a heading is not read as a task: add a box for it, as in `- [ ] \
                              [US-1](#its-anchor) Title`"
                .into(),
            Kind::Paragraph => "a task in a paragraph is not read: begin it with `- [ ]`".into(),
            Kind::OpenAmongDone => {
                "an open box under a Done heading does not start: tick it, or move it".into()
            }
            Kind::OldLineEnds => "its lines end with CR alone: save it with LF or CRLF".into(),
            Kind::NoIdColumn => {
                "an open row has no id: add a column named ID, and run `".to_owned()
                    + &number
                    + "` to fill it"
            }
            Kind::NoStatusColumn => {
                "a table with no Status column is not read: add one, with Todo in open rows".into()
            }
            Kind::NoHeader => {
                "a row with no header above it is not read: repeat the table's header there".into()
            }
            Kind::Unclosed => {
                "a code fence or a comment is never closed, so nothing after it is read: close it"
                    .into()
            }
            Kind::NoRows => "no task was found: write `- [ ] US-1: text`, or a table with ID and \
                             Status columns"
                .into(),
            Kind::IssueNumber => {
                "an id that is a number could be an issue's, so its row does not start: write T-7 \
                 for 7"
                    .into()
            }
        }
    }
}
