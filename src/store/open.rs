//! Opening the database, and bringing its schema up to date.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::{Store, cycles, indexes, port_blocks, words};
use crate::audit::Log;
use crate::config::state_dir::StateDir;
use crate::model::level::Level;
use crate::sys::files;
use crate::sys::lock::Lock;

/// Applied in order. One that has been released is never edited. Release 0.1.0 refuses a database
/// that has had a second, so an index goes into `indexes`.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/0001_initial.sql")];

/// "RArs": tells our database from any other file of the same name.
const APPLICATION_ID: i64 = 0x5241_7273;

/// More than one pass uses, so that none is compiled twice.
const CACHED_STATEMENTS: usize = 64;

impl Store {
    pub fn open(state: &StateDir, log: Log, level: Level) -> Result<Store> {
        let path = state.database();
        let open = || {
            // Closing any descriptor of a database drops this process's locks on it, so one that
            // exists is left to SQLite. Making it here makes it, and its journal, owner-only.
            if !path.try_exists()? {
                files::open_appending(&path)?;
            }
            let connection = Connection::open(&path)?;
            connection.busy_timeout(Duration::from_secs(30))?;
            if version(&connection, &path)? < MIGRATIONS.len() {
                // Two processes that turn on WAL at once get an error that no timeout covers.
                let _alone = Lock::take(&state.lock("migrate"))?;
                migrate(&connection, &path)?;
            }
            connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")?;
            indexes::add_missing(&connection)?;
            cycles::add_columns_if_missing(&connection)?;
            words::add_table_if_missing(&connection)?;
            port_blocks::add_table_if_missing(&connection)?;
            connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
            anyhow::Ok(connection)
        };
        let connection = open().with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Store { connection: Rc::new(connection), unreported: Rc::default(), log, level }
            .at(level))
    }
}

fn version(connection: &Connection, path: &Path) -> Result<usize> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM \
               pragma_application_id, pragma_user_version";
    let (application, version, tables): (i64, usize, i64) =
        connection.query_row(sql, [], |row| row.try_into())?;
    if application != APPLICATION_ID && tables > 0 {
        refuse!(
            ForeignDatabase,
            "it is not ours, and is probably the Python robot-army's. It has not been touched: \
             rename it, as with `mv {0} {0}.python`, or set [paths] state_dir, and then onboard \
             your repositories",
            path.display()
        );
    }
    if version > MIGRATIONS.len() {
        refuse!(
            NewerDatabase,
            "a newer robot-army wrote it (format {version}; this one reads {}). Upgrade robot-army",
            MIGRATIONS.len()
        );
    }
    Ok(version)
}

fn migrate(connection: &Connection, path: &Path) -> Result<()> {
    connection.execute_batch("PRAGMA journal_mode = WAL")?;
    for (migration, number) in MIGRATIONS.iter().zip(1..).skip(version(connection, path)?) {
        let stamp =
            format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}");
        connection.execute_batch(&format!("BEGIN IMMEDIATE; {migration}; {stamp}; COMMIT"))?;
    }
    Ok(())
}
