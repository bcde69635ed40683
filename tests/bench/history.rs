//! Long histories, made by copying the rows that one real item left.

use rusqlite::Connection;

use crate::support::{Machine, Project};

impl Machine {
    pub fn database(&self) -> Connection {
        Connection::open(self.state.join("state.db")).unwrap()
    }

    /// Takes the machine's first item through its whole life, and copies it until there are
    /// `count`, one finished in each past hour.
    pub fn finish_items(&self, project: &Project, count: u32) {
        self.set("cleanup.on_issue_close = true");
        self.script("save basket.rs; publish");
        let issue = project.issue("Add a basket that holds three apples");
        let item = self.reach(&issue, "awaiting_review");
        project.pull_request(item.branch(), "Closes #1").merge();
        self.tick_until("the item is cleaned up", || self.item(&issue)["cleanup_state"] == "done");

        let database = self.database();
        let item =
            [("id", "n"), ("reference", "1000000 + n"), ("changed_at", "changed_at - n * 3600000")];
        copy(&database, "work_items", count, &item);
        copy(&database, "sessions", count, &[("id", "id || n"), ("item_id", "n")]);
    }
}

/// Copies every row of a table for each `n` from 2 to `count`, with SQL for the columns that differ.
pub fn copy(database: &Connection, table: &str, count: u32, changes: &[(&str, &str)]) {
    let columns = database.prepare(&format!("SELECT * FROM {table}")).unwrap();
    let mut values: Vec<&str> = columns.column_names().collect();
    for (column, sql) in changes {
        *values.iter_mut().find(|name| *name == column).unwrap() = sql;
    }
    let values = values.join(", ");
    let sql = format!(
        "WITH RECURSIVE series(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM series WHERE n < {count})
         INSERT INTO {table} SELECT {values} FROM series CROSS JOIN {table}"
    );
    assert!(database.execute(&sql, []).unwrap() > 0, "{table} has nothing to copy");
}
