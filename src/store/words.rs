//! What was said about each item.

use anyhow::Result;
use rusqlite::Connection;

use super::Store;
use crate::model::build::verdict::Verdict;
use crate::model::build::words::{Words, WordsKind};
use crate::model::id::ItemId;

columns!(named WordsKind);
columns!(json Verdict);
table!(Words in "words": id item_id cycle_id role agent kind text review at);

/// It came after release 0.1.0, and is no migration for the reason that `indexes` gives.
pub(super) fn add_table_if_missing(connection: &Connection) -> Result<()> {
    let sql = "SELECT count(*) FROM sqlite_schema WHERE name = 'words'";
    if connection.query_row(sql, [], |row| row.get(0))? {
        return Ok(());
    }
    Ok(connection.execute_batch(
        "BEGIN IMMEDIATE;
         CREATE TABLE IF NOT EXISTS words (
             id       INTEGER PRIMARY KEY,
             item_id  INTEGER NOT NULL REFERENCES work_items (id) ON DELETE CASCADE,
             cycle_id INTEGER,
             role     TEXT,
             agent    TEXT,
             kind     TEXT NOT NULL,
             text     TEXT NOT NULL,
             review   TEXT,
             at       INTEGER NOT NULL
         ) STRICT;
         CREATE INDEX IF NOT EXISTS words_by_item ON words (item_id);
         COMMIT",
    )?)
}

impl Store {
    pub fn add_words(&self, words: Words) -> Result<()> {
        self.write(|| self.save(&Words { id: self.next_id::<Words>()?, ..words }))
    }

    /// Oldest first, from all of its attempts.
    pub fn words_of(&self, item: ItemId) -> Result<Vec<Words>> {
        self.select("WHERE item_id = ? ORDER BY id", [item.0])
    }
}
