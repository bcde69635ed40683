//! The audit log, a page at a time.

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
    /// Asks for the page of older records, if there may be one.
    pub before: Option<String>,
}

impl View<'_> {
    pub fn log_page(&self, filter: &Filter, before: Option<&str>, size: usize) -> Result<LogPage> {
        let position = |text: &str| {
            text.split_once('.').and_then(|(day, offset)| {
                Some(Position { day: day.into(), offset: offset.parse().ok()? })
            })
        };
        let before = before
            .map(|text| position(text).ok_or_else(|| misuse!("\"{text}\" is no place in the log")))
            .transpose()?;
        let mut records = Vec::new();
        let end = Reader::new(&self.config.state.logs(), filter).backward(
            before.as_ref(),
            &mut |entry| {
                records.extend(serde_json::from_str::<Value>(entry.line));
                records.len() < size
            },
        )?;
        Ok(LogPage {
            before: end
                .filter(|_| records.len() == size)
                .map(|end| format!("{}.{}", end.day, end.offset)),
            records,
        })
    }

    /// The item's latest records, without the intents that their outcomes repeat.
    pub fn timeline(&self, item: &Item, size: usize) -> Result<Vec<Value>> {
        let filter = Filter {
            item: Some(item.id),
            since: Some(item.created_at - MINUTE),
            include_simulated: true,
            ..Filter::default()
        };
        Ok(self
            .log_page(&filter, None, size)?
            .records
            .into_iter()
            .filter(|record| record["kind"] != "intent")
            .collect())
    }

    /// Intents that have no outcome, newest first.
    pub fn unpaired(&self, filter: &Filter, size: usize) -> Result<LogPage> {
        let mut records = Vec::new();
        Reader::new(&self.config.state.logs(), filter).unpaired(size, &mut |entry| {
            records.push(serde_json::from_str(entry.line)?);
            Ok(())
        })?;
        records.reverse();
        Ok(LogPage { records, before: None })
    }
}
