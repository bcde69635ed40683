//! Rows of tables. A table goes on, past blank lines, until a line that has no `|`.

use std::ops::Range;

use super::{Reader, is_meant_as_struck, unless_title_struck};
use crate::model::backlog::markdown::{self, Line};
use crate::model::backlog::number::{Gap, Lack};
use crate::model::backlog::problem::Kind;
use crate::model::backlog::status::{self, Status};
use crate::model::backlog::table::{self, Columns, Identified};
use crate::model::backlog::{Row, dependencies, first_release, id, tags};

pub struct Table {
    columns: Columns,
    pub is_in_first_format: bool,
}

/// One line of a table.
struct Cells<'a> {
    line: &'a Line<'a>,
    /// With their padding.
    all: Vec<&'a str>,
}

impl<'a> Cells<'a> {
    /// Empty if the row or the table has no such cell.
    fn get(&self, column: Option<usize>) -> &'a str {
        let missing = &self.line.text[self.line.text.len()..];
        column.and_then(|column| self.all.get(column).copied()).unwrap_or(missing)
    }

    fn status(&self, columns: &Columns) -> Option<Status> {
        status::status(self.get(columns.status).trim())
    }

    fn filled(&self) -> usize {
        self.all.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

impl Reader<'_> {
    pub(super) fn read_table_line(&mut self, line: &Line, following: &[Line]) {
        self.add_nested(line);
        if table::is_rule(line.text) {
            return;
        }
        let cells = Cells { line, all: table::cells(line.text) };
        let is_shown = |next: &&Line| !next.is_blank() && next.kind != markdown::Kind::Hidden;
        let is_ruled_off =
            following.iter().find(is_shown).is_some_and(|it| table::is_rule(it.text));
        let is_row = |table: &Table| !is_ruled_off || cells.status(&table.columns).is_some();
        let is_header = Columns::is_header(&cells.all);
        self.table = match self.table.take() {
            Some(mut table) if !is_header && is_row(&table) => {
                table.is_in_first_format &= !is_ruled_off;
                self.read_row(&table, &cells);
                Some(table)
            }
            _ if is_header || is_ruled_off => {
                let columns = Columns::of(&cells.all);
                self.has_box_or_table |= columns.status.is_some() && !columns.is_legend();
                Some(Table { columns, is_in_first_format: is_header })
            }
            _ => {
                self.doubt_if_task(&cells, Kind::NoHeader);
                None
            }
        };
    }

    fn read_row(&mut self, table: &Table, cells: &Cells) {
        let columns = &table.columns;
        if columns.status.is_none() {
            return self.read_row_without_status(columns, cells);
        }
        let is_live = |it: &Identified| !is_meant_as_struck(cells.all[it.column], cells.line);
        if let Some(identified) = columns.identify(&cells.all).filter(is_live) {
            self.has_box_or_table = true;
            return self.add_table_row(table, cells, &identified);
        }
        let unstruck = cells.line.source.replace("~~", "");
        let unstruck = table::cells(&unstruck);
        let status = cells.status(columns);
        let Some(struck) = columns.identify(&unstruck) else {
            return self.report_row_without_id(columns, cells);
        };
        if status == Some(Status::Done) {
            let title = columns.title_beside(struck.column).and_then(|it| unstruck.get(it));
            let row = self.new_row(cells.line, struck.found, title.unwrap_or(&""));
            let is_in_first_format = is_in_first_format(table, cells, &struck);
            self.struck_done.push(Row { status, is_in_first_format, ..row });
        }
    }

    fn add_table_row(&mut self, table: &Table, cells: &Cells, identified: &Identified) {
        let (columns, line) = (&table.columns, cells.line);
        let is_title_with_id = identified.found.rest.contains(char::is_alphanumeric);
        let title_column = columns.title_beside(identified.column).filter(|_| !is_title_with_id);
        let title = if is_title_with_id { identified.found.rest } else { cells.get(title_column) };
        let status_cell = cells.get(columns.status).trim();

        let mut row = self.new_row(line, identified.found, title);
        row.status = unless_title_struck(cells.status(columns), line, title);
        row.status_span = span_to_mark(line, status_cell);
        row.is_in_first_format = is_in_first_format(table, cells, identified);
        row.depends_on.extend(dependencies::in_cell(cells.get(columns.dependencies)));
        let Some(place) = self.add_row(line, row, status_cell) else { return };

        for column in [columns.dependencies, columns.loose_dependencies] {
            let named = dependencies::named_in(cells.get(column));
            self.mentions.extend(named.into_iter().map(|id| (place, id)));
        }

        for (column, cell) in cells.all.iter().enumerate() {
            let is_bare_status = Some(column) == columns.status && !status::has_note(status_cell);
            let is_told = column == identified.column || Some(column) == title_column;
            if is_told || is_bare_status || cell.trim().is_empty() {
                continue;
            }
            let name = columns.names.get(column).filter(|name| !name.is_empty());
            let label = name.map(|name| format!("{name}: ")).unwrap_or_default();
            let text = tags::replace_breaks(cell.trim(), "\n").replace("\\|", "|");
            self.backlog.rows[place].details += &format!("{label}{text}\n");
            self.read_tags(place, cell);
        }
    }

    fn report_row_without_id(&mut self, columns: &Columns, cells: &Cells) {
        let (line, status) = (cells.line, cells.status(columns));
        // A row such as `| **Phase 2** | | |` only divides the table, and a sentence may hold a `|`.
        let is_no_row = cells.filled() <= 1 || !line.text.trim_start().starts_with('|');
        if status.is_some_and(Status::is_closed) || (status.is_none() && is_no_row) {
            return;
        }
        let id_cell = cells.get(columns.id_column());
        match columns.id_column() {
            None if status.is_none() && !columns.names_tasks() && !self.outline.announces_work => {}
            None if columns.is_legend() => {}
            None => self.report(line, Kind::NoIdColumn),
            Some(column) if id_cell.trim().is_empty() && column + 1 < cells.all.len() => {
                self.report(line, Kind::NoId);
                let padding = line.source_of(id_cell).starts_with(' ');
                let offset = line.span_of(id_cell).start + usize::from(padding);
                self.backlog.gaps.push(Gap { line: line.number, offset, lacks: Lack::IdInCell });
            }
            Some(_) => self.report(line, Kind::BadId(id::plain(id_cell).into())),
        }
    }

    fn read_row_without_status(&mut self, columns: &Columns, cells: &Cells) {
        if !columns.names_tasks() && !self.outline.announces_work {
            if !self.outline.is_set_aside() {
                self.first_prose_line.get_or_insert(cells.line.number);
            }
            return self.doubt_if_task(cells, Kind::NoStatusColumn);
        }
        if self.could_be_open(cells) {
            let id = columns.identify(&cells.all).map(|it| it.found.id);
            self.doubt(cells.line, Kind::NoStatusColumn, id);
        }
    }

    /// Nothing says what the cells are, so it goes by whether they open with an id.
    fn doubt_if_task(&mut self, cells: &Cells, kind: Kind) {
        let id = id::opening(cells.get(Some(0)).trim()).map(|found| found.id);
        if id.is_some_and(id::is_unmistakable) && self.could_be_open(cells) {
            self.doubt(cells.line, kind, id);
        }
    }

    fn could_be_open(&self, cells: &Cells) -> bool {
        let is_closed = |cell: &&str| status::status(cell.trim()).is_some_and(Status::is_closed);
        cells.filled() > 0 && !self.outline.is_set_aside() && !cells.all.iter().any(is_closed)
    }
}

fn is_in_first_format(table: &Table, cells: &Cells, identified: &Identified) -> bool {
    let (columns, line) = (&table.columns, cells.line);
    let id_cell = line.source_of(cells.get(columns.id));
    let status_cell = line.source_of(cells.get(columns.status));
    table.is_in_first_format
        && columns.id == Some(identified.column)
        && first_release::reads_cells(line.source, id_cell, status_cell, cells.status(columns))
}

/// The part of a status cell that marking it Done rewrites, which is nothing that is struck out.
fn span_to_mark(line: &Line, cell: &str) -> Range<usize> {
    if !line.source_of(cell).contains("~~") {
        return line.span_of(cell);
    }
    let words = &cell[cell.find(char::is_alphanumeric).unwrap_or_default()..];
    let length = line.source_of(words).find("~~").unwrap_or(words.len());
    line.span_of(words[..length].trim_end())
}
