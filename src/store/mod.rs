//! SQLite, and the only place with SQL.
//!
//! Every write happens inside `Store::write`, which holds the database's write lock from its first
//! read. Nothing slow may happen in there.

#[macro_use]
mod table;

pub mod anomalies;
mod cards;
mod cycles;
pub mod history;
mod indexes;
mod item_row;
mod items;
mod notes;
mod open;
pub mod outbox;
mod port_blocks;
pub mod queue;
mod repos;
pub mod rescues;
pub mod sessions;
mod troubles;
mod unreadable;
mod words;

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::rc::Rc;

use anyhow::Result;
use rusqlite::{Connection, ffi};

pub use self::indexes::Awaiting;
use self::unreadable::Unreadable;
pub use self::unreadable::unless_unreadable;
use crate::audit::Log;
use crate::model::level::Level;

#[derive(Clone)]
pub struct Store {
    connection: Rc<Connection>,
    /// Rows that the open transaction could not read.
    unreported: Rc<RefCell<Vec<Unreadable>>>,
    pub log: Log,
    /// The level of the rows that this handle makes, and of the notes that it keeps.
    pub level: Level,
}

impl Store {
    /// The same database, seen from another level.
    pub fn at(&self, level: Level) -> Store {
        let mut store = Store { level, ..self.clone() };
        store.log.simulated = level.is_simulated();
        store
    }

    /// Runs `work` as one transaction, or as part of the one that is already open.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction("BEGIN IMMEDIATE", work)
    }

    /// Runs `work` against one unchanging view of the database.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction("BEGIN DEFERRED", work)
    }

    pub fn check_integrity(&self) -> Result<()> {
        let findings: Vec<String> = self.query("PRAGMA quick_check", [], |row| Ok(row.get(0)?))?;
        anyhow::ensure!(
            findings == ["ok"],
            "state.db is damaged ({}); restore a backup, or move it aside",
            findings.join("; ")
        );
        Ok(())
    }

    fn transaction<T>(&self, begin: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.connection.is_autocommit() {
            return work();
        }
        self.connection.execute_batch(begin)?;
        let result = work().and_then(|value| {
            self.connection.execute_batch("COMMIT")?;
            Ok(value)
        });
        if !self.connection.is_autocommit() {
            self.connection.execute_batch("ROLLBACK")?;
        }
        self.raise_unreported()?;
        result
    }
}

/// Whether the error is a full disk's, from the database or from any file.
pub fn is_out_of_room(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let of_file = cause.downcast_ref::<io::Error>().map(io::Error::kind);
        let of_database = cause.downcast_ref().and_then(rusqlite::Error::sqlite_error);
        matches!(of_file, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
            || of_database.is_some_and(|error| {
                matches!(error.extended_code.get(), ffi::SQLITE_FULL | ffi::SQLITE_IOERR_SHMSIZE)
            })
    })
}

/// Adds the next step to an error that came from the database.
pub fn with_advice(error: anyhow::Error) -> anyhow::Error {
    use rusqlite::ErrorCode::*;
    let advice = match error
        .chain()
        .find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code())
    {
        Some(DatabaseCorrupt | NotADatabase) => {
            "state.db is damaged. No worktree is harmed: restore a backup, or move state.db aside \
             and onboard your repositories again; work that already has a branch will not start \
             again unasked"
        }
        Some(DiskFull | SystemIoFailure) => {
            "the disk under state_dir is full or failing; make room there, and run this again"
        }
        Some(ReadOnly | CannotOpen | PermissionDenied) => {
            "state_dir cannot be written; mend its permissions, or set [paths] state_dir"
        }
        Some(DatabaseBusy | DatabaseLocked) => {
            "another program is holding state.db; close it, and run this again"
        }
        _ => return error,
    };
    anyhow::anyhow!("{error:#}\n{advice}")
}
