//! Rows that this release cannot read, such as one with a hold that a newer release wrote.
//!
//! Such a row is never changed. It becomes an anomaly, and all other work goes on. Leaving it out
//! of a list must not be taken to mean that it is gone, so whatever counts slots or claims a
//! worktree asks for plain columns instead.

use anyhow::Result;
use rusqlite::Row;
use rusqlite::types::ValueRef;

use super::Store;
use super::anomalies::{Anomaly, AnomalyKind};
use super::item_row::ItemRow;
use super::outbox::OutboxEntry;
use super::rescues::Rescue;
use super::sessions::Session;
use super::table::Table;
use crate::model::build::cycle::{AgentCall, Cycle};
use crate::model::build::words::Words;
use crate::model::card::Card;
use crate::model::fault::Code;
use crate::model::item::State;
use crate::model::level::Level;
use crate::model::names::Named;
use crate::model::repo::Repo;
use crate::model::time::Time;

const NOTES: &str = "notes";

#[derive(Clone, PartialEq)]
pub struct Unreadable {
    /// Its table and its key, as in `work_items/7`.
    place: String,
    message: String,
}

impl Unreadable {
    fn new(place: String, what: &str, error: &anyhow::Error) -> Unreadable {
        let message = format!(
            "{what} in state.db cannot be read ({error:#}), so it is left as it is; if a newer \
             robot-army wrote it, upgrade this one"
        );
        Unreadable { place, message }
    }

    pub(super) fn note(key: &str, error: &anyhow::Error) -> Unreadable {
        Unreadable::new(format!("{NOTES}/{key}"), &format!("the note {key}"), error)
    }
}

fn plain_text(row: &Row, column: impl rusqlite::RowIndex) -> Option<String> {
    match row.get_ref(column).ok()? {
        ValueRef::Integer(number) => Some(number.to_string()),
        value => value.as_str().ok().map(String::from),
    }
}

/// `None` in place of the error of a row that cannot be read, which an anomaly already reports.
pub fn unless_unreadable<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if Code::UnreadableRow.is_behind(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

impl Store {
    /// Says which row of `table` gave this error, and names its item if it has one.
    pub(super) fn describe_unreadable(
        &self,
        table: &str,
        row: &Row,
        error: &anyhow::Error,
    ) -> Result<Unreadable> {
        let key = plain_text(row, 0).unwrap_or_default();
        let what = if table == ItemRow::NAME {
            self.describe_item(&key)?
        } else if let Some(item_id) = plain_text(row, "item_id") {
            format!("row {key} of {table}, which belongs to {},", self.describe_item(&item_id)?)
        } else {
            format!("row {key} of {table}")
        };
        Ok(Unreadable::new(format!("{table}/{key}"), &what, error))
    }

    /// As in `item 7 (acme/shop#12)`, or `item 7` if it is gone.
    fn describe_item(&self, id: &str) -> Result<String> {
        let sql = "SELECT repo_key || '#' || reference FROM work_items WHERE id = ?";
        let name = self.query(sql, [id], |row| Ok(plain_text(row, 0)))?.pop().flatten();
        Ok(match name {
            Some(name) => format!("item {id} ({name})"),
            None => format!("item {id}"),
        })
    }

    /// The rows that could be read. The others are reported.
    pub(super) fn readable<T>(&self, rows: Vec<Result<T, Unreadable>>) -> Result<Vec<T>> {
        let mut readable = Vec::with_capacity(rows.len());
        for row in rows {
            match row {
                Ok(row) => readable.push(row),
                Err(unreadable) => self.report(unreadable)?,
            }
        }
        Ok(readable)
    }

    pub(super) fn refuse_unreadable<T>(&self, unreadable: Unreadable) -> Result<T> {
        let error = fault!(Failed, UnreadableRow, "{}", unreadable.message);
        self.report(unreadable)?;
        Err(error)
    }

    /// An open transaction may be one that only reads, or may be rolled back, so the anomaly waits
    /// for its end.
    fn report(&self, unreadable: Unreadable) -> Result<()> {
        self.unreported.borrow_mut().push(unreadable);
        if self.connection.is_autocommit() {
            self.raise_unreported()?;
        }
        Ok(())
    }

    pub(super) fn raise_unreported(&self) -> Result<()> {
        for Unreadable { place, message } in self.unreported.take() {
            self.at(Level::Live).set_anomaly(AnomalyKind::UnreadableRow, &place, Some(&message))?;
        }
        Ok(())
    }

    /// When this note was found to be unreadable: now, if its anomaly has yet to be raised.
    pub(super) fn note_unreadable_since(&self, key: &str) -> Result<Time> {
        let place = format!("{NOTES}/{key}");
        let anomaly = self.at(Level::Live).anomaly(AnomalyKind::UnreadableRow, &place)?;
        Ok(anomaly.map_or_else(Time::now, |anomaly| anomaly.raised_at))
    }

    /// Reports each item whose state is unknown. Lists ask by state, so none of them would.
    pub fn report_unknown_states(&self) -> Result<()> {
        for state in self.unknown_states()? {
            self.select::<ItemRow>("WHERE state = ?", [state])?;
        }
        Ok(())
    }

    /// The states that items are in and this release does not know. It steps through the index
    /// from one state to the next, so its cost does not grow with the number of items.
    pub(super) fn unknown_states(&self) -> Result<Vec<String>> {
        let mut unknown = Vec::new();
        let mut next: Option<String> = self.query_value("SELECT min(state) FROM work_items", [])?;
        while let Some(state) = next {
            next =
                self.query_value("SELECT min(state) FROM work_items WHERE state > ?", [&state])?;
            if State::named(&state).is_none() {
                unknown.push(state);
            }
        }
        Ok(unknown)
    }

    /// Ends the anomaly of each row that can be read now, or is gone, and raises those that no list
    /// would.
    pub fn recheck_unreadable(&self) -> Result<()> {
        for anomaly in self.anomalies_of(AnomalyKind::UnreadableRow)? {
            let Some((table, key)) = anomaly.entity_id.split_once('/') else { continue };
            if self.can_read(table, key)? {
                self.at(Level::Live).set_anomaly(anomaly.kind, &anomaly.entity_id, None)?;
            }
        }
        self.report_unknown_states()
    }

    fn can_read(&self, table: &str, key: &str) -> Result<bool> {
        match table {
            ItemRow::NAME => self.can_read_row::<ItemRow>(key),
            Session::NAME => self.can_read_row::<Session>(key),
            OutboxEntry::NAME => self.can_read_row::<OutboxEntry>(key),
            Anomaly::NAME => self.can_read_row::<Anomaly>(key),
            Repo::NAME => self.can_read_row::<Repo>(key),
            Rescue::NAME => self.can_read_row::<Rescue>(key),
            Card::NAME => self.can_read_row::<Card>(key),
            Cycle::NAME => self.can_read_row::<Cycle>(key),
            AgentCall::NAME => self.can_read_row::<AgentCall>(key),
            Words::NAME => self.can_read_row::<Words>(key),
            NOTES => self.can_read_note(key),
            _ => Ok(false),
        }
    }

    fn can_read_row<T: Table>(&self, key: &str) -> Result<bool> {
        let rows = self.try_select::<T>(&format!("WHERE {} = ?", T::COLUMNS[0]), [key])?;
        Ok(rows.iter().all(Result::is_ok))
    }
}
