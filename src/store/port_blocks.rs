//! Which worktree has which block of ports.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::Connection;

use super::Store;
use crate::model::port_block::PortBlock;

/// It came after release 0.1.0, and is no migration for the reason that `indexes` gives.
pub(super) fn add_table_if_missing(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch(
        "CREATE TABLE IF NOT EXISTS port_blocks (
             first_port INTEGER PRIMARY KEY,
             worktree   TEXT NOT NULL UNIQUE
         ) STRICT",
    )?)
}

impl Store {
    pub fn port_block_of(&self, worktree: &Path) -> Result<Option<PortBlock>> {
        let sql = "SELECT first_port FROM port_blocks WHERE worktree = ?";
        let mut found = self
            .query(sql, [worktree.to_string_lossy()], |row| Ok(PortBlock { first: row.get(0)? }))?;
        Ok(found.pop())
    }

    pub fn port_blocks(&self) -> Result<Vec<(PortBlock, PathBuf)>> {
        self.query("SELECT first_port, worktree FROM port_blocks", [], |row| {
            let worktree: String = row.get(1)?;
            Ok((PortBlock { first: row.get(0)? }, worktree.into()))
        })
    }

    /// Takes the block from whichever worktree had it.
    pub fn give_port_block(&self, block: PortBlock, worktree: &Path) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO port_blocks (first_port, worktree) VALUES (?, ?)";
        self.write(|| self.execute(sql, (block.first, worktree.to_string_lossy())))?;
        Ok(())
    }
}
