//! The audit log, a page at a time. Records are passed on as they were stored, with any keys that
//! this release does not know.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::View;
use crate::audit::filter::Filter;
use crate::audit::reader::{Position, Reader};
use crate::model::item::Item;
use crate::model::time::MINUTE;

#[derive(Serialize)]
pub struct LogPage {
    /// Newest first, as stored.
    pub records: Vec<Value>,
    /// The cursor that asks for the page of older records, if there may be one.
    pub before: Option<String>,
}

/// A position as it is written in a link.
fn to_cursor(position: Position) -> String {
    format!("{}.{}", position.day, position.offset)
}

fn from_cursor(cursor: &str) -> Result<Position> {
    if let Some((day, offset)) = cursor.split_once('.')
        && let Ok(offset) = offset.parse()
    {
        return Ok(Position { day: day.into(), offset });
    }
    Err(misuse!("\"{cursor}\" is no place in the log"))
}

/// Whether a record only announces an action, whose outcome is a record of its own.
pub fn is_intent(record: &Value) -> bool {
    record["kind"] == "intent"
}

impl View<'_> {
    /// The newest `size` matching records, or those before an earlier page's cursor.
    pub fn log_page(&self, filter: &Filter, before: Option<&str>, size: usize) -> Result<LogPage> {
        let start = match before {
            Some(cursor) => Some(from_cursor(cursor)?),
            None => None,
        };
        let folder = self.config.state.logs();
        let mut records = Vec::new();
        let end = Reader::new(&folder, filter).backward(start.as_ref(), &mut |entry| {
            if let Ok(record) = serde_json::from_str(entry.line) {
                records.push(record);
            }
            records.len() < size
        })?;
        let is_full = records.len() == size;
        let before = if is_full { end.map(to_cursor) } else { None };
        Ok(LogPage { records, before })
    }

    /// The item's latest records, without the intents that their outcomes repeat.
    pub fn timeline(&self, item: &Item, size: usize) -> Result<Vec<Value>> {
        let filter = Filter {
            item: Some(item.id),
            since: Some(item.created_at - MINUTE),
            include_simulated: true,
            ..Filter::default()
        };
        let mut records = self.log_page(&filter, None, size)?.records;
        records.retain(|record| !is_intent(record));
        Ok(records)
    }

    /// As `log_page`, for intents that have no outcome. Its cursor counts the newer ones.
    pub fn unpaired(&self, filter: &Filter, before: Option<&str>, size: usize) -> Result<LogPage> {
        let cursor = before.unwrap_or("0");
        let newer: usize =
            cursor.parse().map_err(|_| misuse!("\"{cursor}\" is no place in the log"))?;
        let through = newer.saturating_add(size);
        let mut records = Vec::new();
        let folder = self.config.state.logs();
        Reader::new(&folder, filter).unpaired(through.saturating_add(1), &mut |entry| {
            records.push(serde_json::from_str(entry.line)?);
            Ok(())
        })?;
        let before = (records.len() > through).then(|| through.to_string());
        Ok(LogPage { records: records.into_iter().rev().skip(newer).take(size).collect(), before })
    }
}
