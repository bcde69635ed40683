//! Rows that are boxes in a list. Each line under a box belongs to exactly one row.

use super::headings::stated_status;
use super::{Doubt, Reader, is_meant_as_struck, is_struck, unless_title_struck};
use crate::model::backlog::list::Entry;
use crate::model::backlog::markdown::{Kind, Line};
use crate::model::backlog::number::{Gap, Lack};
use crate::model::backlog::problem::{self, Problem};
use crate::model::backlog::status::{self, Status};
use crate::model::backlog::{Row, first_release, id};

/// A list entry whose nested lines may still follow.
pub struct OpenEntry {
    indent: usize,
    /// Where the Markdown parser ends it.
    end: usize,
    owner: Owner,
}

/// What the lines under an entry belong to.
#[derive(Clone, Copy)]
enum Owner {
    /// By its place.
    Row(usize),
    /// A box that gave no row, such as one with no id. One that is struck out is Cut.
    OtherBox(Option<Status>),
    /// A top-level bullet, by its place. A box under it is a task of its own.
    Bullet(usize),
}

/// A top-level entry with no box.
pub struct Bullet {
    line: usize,
    offset: usize,
    id: Option<String>,
    /// It is not finished, and does not merely group boxes.
    could_be_task: bool,
    is_announced_as_work: bool,
}

impl Reader<'_> {
    /// People indent by less than Markdown asks under a number, so the indent counts too.
    pub(super) fn leave_entries_above(&mut self, line: &Line, is_entry: bool) {
        let holds_line = |entry: &OpenEntry| {
            line.indent() > entry.indent + 1 || (!is_entry && line.start < entry.end)
        };
        while self.entries.last().is_some_and(|entry| !holds_line(entry)) {
            self.entries.pop();
        }
    }

    /// Gives the line to the row that it is under, if there is one.
    pub(super) fn add_nested(&mut self, line: &Line) {
        if line.kind == Kind::Hidden && !line.is_blank() {
            self.leave_entries_above(line, false);
        }
        let Some(&OpenEntry { owner: Owner::Row(place), .. }) = self.entries.last() else { return };
        let details = &mut self.backlog.rows[place].details;
        *details += line.text.trim_end();
        *details += "\n";
        if line.kind != Kind::Hidden {
            self.read_tags(place, line.text);
            self.read_status(place, line);
            let links = self.document.links_on(line).map(|(_, target)| target.clone());
            self.backlog.rows[place].links.extend(links);
        }
    }

    /// A line such as `Status: blocked` holds an open box back. Only a tick makes it Done.
    fn read_status(&mut self, place: usize, line: &Line) {
        let text = Entry::of(line.text).map_or(line.text, |entry| entry.text);
        let row = &mut self.backlog.rows[place];
        if row.status == Some(Status::Todo)
            && let Some(stated) = stated_status(text)
        {
            row.status = Some(if stated == Status::Done { Status::Hold } else { stated });
        }
    }

    pub(super) fn read_entry(&mut self, line: &Line, entry: &Entry) {
        let parent = self.entries.last().map(|parent| parent.owner);
        let owner = match entry.checkbox {
            Some(checkbox) => self.read_box(line, entry, checkbox, parent),
            None => self.read_bullet(line, entry, parent),
        };
        let Some(owner) = owner else { return self.add_nested(line) };
        let end = if let Kind::Item { end } = line.kind { end } else { line.start };
        self.entries.push(OpenEntry { indent: line.indent(), end, owner });
    }

    /// Gives `None` if it is a part of its parent.
    fn read_box(
        &mut self,
        line: &Line,
        entry: &Entry,
        checkbox: &str,
        parent: Option<Owner>,
    ) -> Option<Owner> {
        self.has_box_or_table = true;
        self.outline.has_tasks();
        if let Some(table) = &mut self.table {
            table.is_in_first_format &= first_release::reads_entry(line.source);
        }
        let found = id::opening(entry.text).filter(|_| !is_meant_as_struck(entry.text, line));
        let unstruck = line.source_of(entry.text).replace("~~", "");
        let struck = id::opening(&unstruck).filter(|_| found.is_none());
        let stands_alone =
            !entry.is_quoted && found.or(struck).is_some_and(|it| id::has_digit(it.id));
        match parent {
            Some(Owner::Row(_) | Owner::OtherBox(_)) if !stands_alone => return None,
            Some(Owner::Bullet(place)) => self.bullets[place].could_be_task = false,
            _ => {}
        }

        let status = self.status_of_box(line, checkbox, parent);
        let is_open = status.is_none_or(|status| status == Status::Todo);
        if entry.is_quoted {
            if is_open {
                self.doubt(line, problem::Kind::QuotedBox, found.map(|it| it.id));
            }
        } else if let Some(found) = found {
            let mut row = self.new_row(line, found, found.rest);
            row.status = unless_title_struck(status, line, found.rest);
            row.status_span = line.span_of(checkbox);
            row.is_in_first_format = first_release::reads_entry(line.source);
            return self
                .add_row(line, row, checkbox)
                .map(Owner::Row)
                .or(Some(Owner::OtherBox(status)));
        } else if status == Some(Status::Done) {
            if let Some(struck) = struck {
                let is_in_first_format = first_release::reads_entry(line.source);
                let row = self.new_row(line, struck, struck.rest);
                self.struck_done.push(Row { status, is_in_first_format, ..row });
            }
        } else if struck.is_some() || is_struck(entry.text, line) {
            return Some(Owner::OtherBox(Some(Status::Cut)));
        } else if is_open && is_worded(entry.text, line) {
            self.report(line, problem::Kind::NoId);
            self.backlog.gaps.push(gap_for_id(line, entry.text));
        }
        Some(Owner::OtherBox(status))
    }

    /// An open box is set aside with its parent, or by its heading.
    fn status_of_box(
        &mut self,
        line: &Line,
        checkbox: &str,
        parent: Option<Owner>,
    ) -> Option<Status> {
        let own = status::status(checkbox);
        if own != Some(Status::Todo) {
            return own;
        }
        let of_parent = match parent {
            Some(Owner::Row(place)) => self.backlog.rows[place].status,
            Some(Owner::OtherBox(status)) => status,
            Some(Owner::Bullet(_)) | None => None,
        };
        let of_parent = of_parent.filter(|it| matches!(it, Status::Hold | Status::Cut));
        match of_parent.or(self.outline.status()) {
            Some(Status::Done) => {
                self.report(line, problem::Kind::OpenAmongDone);
                Some(Status::Hold)
            }
            inherited => inherited.or(own),
        }
    }

    /// Gives `None` if it is a part of its parent.
    fn read_bullet(&mut self, line: &Line, entry: &Entry, parent: Option<Owner>) -> Option<Owner> {
        self.table = None;
        if parent.is_some() || entry.is_quoted {
            return None;
        }
        self.outline.read_prose(entry.text);
        if is_struck(entry.text, line) || is_meant_as_struck(entry.text, line) {
            return Some(Owner::OtherBox(Some(Status::Cut)));
        }
        if !is_worded(entry.text, line) {
            return None;
        }
        let is_no_task = self.outline.is_set_aside()
            || self.outline.is_within_task()
            || entry.text.contains('✅')
            || status::by_name(entry.text) == Some(Status::Done);
        let id = id::opening(entry.text).map(|found| found.id);
        self.bullets.push(Bullet {
            line: line.number,
            offset: start_of_words(line, entry.text),
            id: id.filter(|id| id::is_unmistakable(id)).map(String::from),
            could_be_task: !is_no_task,
            is_announced_as_work: self.outline.announces_work,
        });
        Some(Owner::Bullet(self.bullets.len() - 1))
    }

    /// Most bullets beside real rows are notes, so only those that look like work are reported.
    pub(super) fn settle_bullets(&mut self) {
        for bullet in std::mem::take(&mut self.bullets) {
            let has_row = bullet.id.as_ref().is_some_and(|id| self.backlog.row(id).is_some());
            if !bullet.could_be_task || has_row {
                continue;
            }
            let Bullet { line, offset, .. } = bullet;
            let lacks = if bullet.id.is_some() { Lack::Box } else { Lack::BoxAndId };
            self.backlog.gaps.push(Gap { line, offset, lacks });
            if bullet.id.is_some() || bullet.is_announced_as_work || !self.has_box_or_table {
                let problem = Problem { line, kind: problem::Kind::Bullet };
                self.doubts.push(Doubt { problem, id: None });
            }
        }
    }
}

fn is_worded(text: &str, line: &Line) -> bool {
    text.contains(char::is_alphanumeric) && !is_meant_as_struck(text, line)
}

/// Where this text's first word is in the file, be it struck out.
fn start_of_words(line: &Line, text: &str) -> usize {
    line.span_of(text).end - line.source_of(text).trim_start().len()
}

/// Spec Kit and others count tasks as `T002`, and name them so in dependencies.
fn gap_for_id(line: &Line, text: &str) -> Gap {
    let first_word = text.split_whitespace().next().unwrap_or(text);
    let count = first_word.trim_start_matches(|c: char| c.is_ascii_uppercase());
    let is_count = count.len() >= 3 && count.chars().all(|c| c.is_ascii_digit());
    let is_own_id = is_count && count != first_word && id::is_id(first_word);
    if is_own_id {
        return Gap { line: line.number, offset: line.span_of(first_word).end, lacks: Lack::Colon };
    }
    Gap { line: line.number, offset: start_of_words(line, text), lacks: Lack::Id }
}
