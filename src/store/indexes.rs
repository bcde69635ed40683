//! The indexes that came after release 0.1.0, and the expressions that their queries must repeat.
//!
//! They are no migration. That would raise the database's format, and a session of 0.1.0 that
//! outlives the upgrade could no longer open it. SQLite keeps an index up to date whichever release
//! writes, so no expression here may fail on any row. An index that changes gets a new name.

use anyhow::Result;
use rusqlite::Connection;

/// The same for queued items that any hold but `blocked_by` and `overlaps` treats alike. One that
/// has had a session has a budget and feedback of its own, so it is a group by itself.
pub const GROUP: &str = "printf('%s %s %d %d %d %Q %Q %s %s', repo_key, source, \
                         iif(attempts > 0, id, 0), held, listed, parked_in, setback, backoff, build)";

/// With `id` after them, these sort one tracker's items as `schedule::queue` does.
pub const POSITION: &str = "coalesce(position, 9223372036854775807)";
pub const AGE: &str = "opened_at, iif(source = 'github', CAST(reference AS INTEGER), NULL)";

/// As `Dependency::key` has it.
pub const KEY: &str = "lower(repo_key || '#' || reference)";

/// The key of one dependency that is not met, if there is one among an item's last three.
pub fn awaited() -> String {
    let mut cases = String::from("CASE WHEN NOT json_valid(dependencies) THEN NULL");
    for from_end in 1..=3 {
        let field = |name| format!("(dependencies ->> '$[#-{from_end}].{name}')");
        let [state, repo_key, reference] = ["state", "repo_key", "reference"].map(field);
        cases += &format!(" WHEN {state} != 'met' THEN lower({repo_key} || '#' || {reference})");
    }
    cases + " END"
}

/// What an item that has not started may need a pass to look into.
#[derive(Clone, Copy)]
pub enum Awaiting {
    /// It has left its tracker's list.
    Listing,
    Admission,
    /// Something blocks the delivery of its finished work.
    Delivery,
    /// Another machine has claimed it.
    Claim,
    /// It is an issue, and depends on one that is not known to be closed.
    Issue,
    /// Its agent has asked a question, or made a plan.
    Answer,
}

impl Awaiting {
    const ALL: [Awaiting; 6] = {
        use Awaiting::*;
        [Listing, Admission, Delivery, Claim, Issue, Answer]
    };

    /// The name of its index, and the rows that are in it.
    pub(super) fn index(self) -> (&'static str, &'static str) {
        match self {
            Awaiting::Listing => {
                ("work_items_unlisted", "state IN ('discovered', 'ready') AND NOT listed")
            }
            Awaiting::Admission => (
                "work_items_in_admission",
                r#"state = 'ready' AND instr(backoff, '"is_admission":true')"#,
            ),
            Awaiting::Delivery => {
                ("work_items_undelivered", r#"state = 'ready' AND instr(build, '"blocked":{')"#)
            }
            Awaiting::Answer => {
                ("work_items_unanswered", r#"state = 'ready' AND instr(build, '"question":{')"#)
            }
            Awaiting::Claim => (
                "work_items_claimed_elsewhere",
                r#"state = 'ready' AND instr(setback, '"hold":"claimed_elsewhere"')"#,
            ),
            Awaiting::Issue => (
                "work_items_awaiting_issue",
                r#"state IN ('discovered', 'ready') AND source = 'github'
                   AND instr(dependencies, '"state":"open"')
                       + instr(dependencies, '"state":"missing"')"#,
            ),
        }
    }
}

/// Each index of `work_items`: its name, its columns and its rows.
fn all() -> Vec<(&'static str, String, &'static str)> {
    let queued = "state = 'ready'";
    let tracker = "level, repo_key, source";
    let in_groups = format!("level, {GROUP}, {POSITION}, {AGE}, id, {}, tags", awaited());
    let mut indexes = vec![
        ("queue_in_groups", in_groups, queued),
        ("queue_by_position", format!("{tracker}, {POSITION}, {AGE}"), queued),
        ("queue_by_age", format!("{tracker}, {AGE}"), queued),
        ("work_items_done", format!("level, {KEY}"), "state = 'done'"),
    ];
    for (name, rows) in Awaiting::ALL.map(Awaiting::index) {
        indexes.push((name, "level".into(), rows));
    }
    indexes
}

pub(super) fn add_missing(connection: &Connection) -> Result<()> {
    let mut query = connection.prepare("SELECT name FROM sqlite_schema WHERE type = 'index'")?;
    let present: Vec<String> = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for (name, columns, rows) in all() {
        if !present.iter().any(|present| present == name) {
            connection.execute_batch(&format!(
                "BEGIN IMMEDIATE;
                 CREATE INDEX IF NOT EXISTS {name} ON work_items ({columns}) WHERE {rows};
                 COMMIT"
            ))?;
        }
    }
    Ok(())
}
