//! Rows that are boxes in a list. Each line under a box belongs to exactly one row.

use super::{Doubt, Reader, is_meant_as_struck, unless_title_struck};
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
    /// A box that gave no row, such as one with no id.
    OtherBox,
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
            let links = self.document.links_on(line).map(|(_, target)| target.clone());
            self.backlog.rows[place].links.extend(links);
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
            Some(Owner::Row(_) | Owner::OtherBox) if !stands_alone => return None,
            Some(Owner::Bullet(place)) => self.bullets[place].could_be_task = false,
            _ => {}
        }

        let status = status::status(checkbox);
        let is_open = !status.is_some_and(Status::is_closed);
        if entry.is_quoted {
            if is_open {
                self.doubt(line, problem::Kind::QuotedBox, found.map(|it| it.id));
            }
        } else if let Some(found) = found {
            let mut row = self.new_row(line, found, found.rest);
            row.status = unless_title_struck(status, line, found.rest);
            row.status_span = line.span_of(checkbox);
            row.is_in_first_format = first_release::reads_entry(line.source);
            return Some(self.add_row(line, row, checkbox).map_or(Owner::OtherBox, Owner::Row));
        } else if let Some(struck) = struck {
            if status == Some(Status::Done) {
                let is_in_first_format = first_release::reads_entry(line.source);
                let row = self.new_row(line, struck, struck.rest);
                self.struck_done.push(Row { status, is_in_first_format, ..row });
            }
        } else if is_open && is_worded(entry.text, line) {
            self.report(line, problem::Kind::NoId);
            let offset = line.span_of(entry.text.trim_start()).start;
            let offset = offset - struck_before(line, entry.text);
            self.backlog.gaps.push(Gap { line: line.number, offset, lacks: Lack::Id });
        }
        Some(Owner::OtherBox)
    }

    /// Gives `None` if it is a part of its parent.
    fn read_bullet(&mut self, line: &Line, entry: &Entry, parent: Option<Owner>) -> Option<Owner> {
        self.table = None;
        self.outline.read_prose(entry.text);
        if parent.is_some() || entry.is_quoted {
            return None;
        }
        if !is_worded(entry.text, line) {
            let is_struck = line.source.contains("~~");
            return is_struck.then_some(Owner::OtherBox);
        }
        let is_finished = self.outline.is_finished()
            || entry.text.contains('✅')
            || status::by_name(entry.text) == Some(Status::Done);
        let id = id::opening(entry.text).map(|found| found.id);
        let offset = line.span_of(entry.text.trim_start()).start;
        self.bullets.push(Bullet {
            line: line.number,
            offset: offset - struck_before(line, entry.text),
            id: id.filter(|id| id::is_unmistakable(id)).map(String::from),
            could_be_task: !is_finished,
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

/// How many bytes of struck-out words open this text, with the spaces after them.
fn struck_before(line: &Line, text: &str) -> usize {
    line.source_of(text).trim_start().len().saturating_sub(text.trim_start().len())
}
