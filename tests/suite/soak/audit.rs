//! What must be true after a soak.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::path::Path;

use rusqlite::Connection;

use super::people::{People, is_interactive};
use super::*;

fn database(m: &Machine) -> Connection {
    Connection::open(m.state.join("state.db")).unwrap()
}

fn column(m: &Machine, sql: &str) -> Vec<String> {
    let database = database(m);
    let mut query = database.prepare(sql).unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Has SQLite itself note each change of state, with how many slots were then in use.
pub fn witness_every_change(m: &Machine) {
    let mut sql = "CREATE TABLE witnessed (change TEXT, slots INTEGER);".to_owned();
    for (table, entity) in [("work_items", "work_item"), ("sessions", "session")] {
        for (event, when) in [("INSERT", "true"), ("UPDATE", "old.state != new.state")] {
            sql += &format!(
                "CREATE TRIGGER witness_{table}_{event} AFTER {event} ON {table} WHEN {when} BEGIN
                     INSERT INTO witnessed SELECT 'state.{entity} ' || json_quote(new.id) || ' ' || new.state,
                         count(*) FROM sessions WHERE ended_at IS NULL;
                 END;"
            );
        }
    }
    database(m).execute_batch(&sql).unwrap();
}

#[track_caller]
fn assert_distinct<T: Ord + Debug>(what: &str, all: impl IntoIterator<Item = T>) -> usize {
    let mut seen = BTreeSet::new();
    for one in all {
        if let Some(again) = seen.replace(one) {
            panic!("{what} twice: {again:?}");
        }
    }
    seen.len()
}

pub fn open_sessions(m: &Machine) -> Vec<String> {
    column(m, "SELECT id FROM sessions WHERE ended_at IS NULL")
}

pub fn all(soak: &Soak, people: &People) {
    let (m, items) = (&soak.m, soak.plan.items);
    m.tick_until("all that is under way ends", || {
        m.cli("drain").output().code == Some(0)
            && m.items().iter().all(|item| !item["cleanup_state"].is_null())
            && m.processes().is_empty()
    });
    let states: Vec<Value> = m.items().iter().map(|item| item["state"].clone()).collect();
    assert_eq!(states, vec!["done"; items]);
    assert_eq!(column(m, "PRAGMA integrity_check"), ["ok"]);
    assert_eq!(m.anomalies(), [""; 0]);
    unattended_items(m);
    attempts_and_slots(m);
    writes_to_github(people);
    merges(people, items);
    agents_work(soak, people);
    the_log(m);
}

/// The operator looks only now and then, and could miss a state that passed by itself.
fn unattended_items(m: &Machine) {
    let mut items = m.items();
    items.retain(|item| !is_interactive(&item.name()));
    let changes = column(m, "SELECT change FROM witnessed");
    for item in &items {
        for state in ["failed", "interrupted"] {
            let change = format!("state.work_item {} {state}", item["id"]);
            assert!(!changes.contains(&change), "{} has been {state}", item.name());
        }
    }
    let troubles = m.records("trouble.raised").len();
    assert!(m.records("dispatch.pause").is_empty());
    println!(
        "unattended items: {}, none ever failed or interrupted; troubles: {troubles}; no pause",
        items.len()
    );
}

fn attempts_and_slots(m: &Machine) {
    let builds = m.launches_as("build");
    let started = assert_distinct(
        "an attempt started",
        builds.iter().map(|build| build.env("RA_SESSION_ID")),
    );
    assert_omits(&read(m.path("stage/ledger")), &["overlap"]);
    assert_eq!(open_sessions(m), [""; 0]);
    assert_eq!(column(m, &format!("SELECT change FROM witnessed WHERE slots > {SLOTS}")), [""; 0]);
    let sessions = column(m, "SELECT id FROM sessions").len();
    println!("sessions: {sessions}, all closed; builders started: {started}, none twice");
}

fn writes_to_github(people: &People) {
    let issues: Vec<Issue> = people.projects.iter().flat_map(|project| project.issues()).collect();
    let pulls: Vec<Issue> =
        people.projects.iter().flat_map(|project| project.pull_requests()).collect();
    let filed = assert_distinct(
        "an issue filed",
        issues.iter().map(|issue| issue.read(|it| it.title.clone())),
    );
    let opened = assert_distinct("a pull request opened", pulls.iter().map(Issue::branch));
    assert!(
        issues.iter().all(|issue| !issue.comments().is_empty())
            && pulls.iter().all(Issue::is_merged)
    );
    let shown = |comment: &String| comment.split("<!--").next().unwrap().to_owned();
    let comments = issues.iter().chain(&pulls).flat_map(|thread| {
        thread
            .comments()
            .iter()
            .map(|comment| (thread.to_string(), shown(comment)))
            .collect::<Vec<_>>()
    });
    let posted = assert_distinct("a comment posted", comments);
    println!(
        "issues: {filed} ({} from cards); pull requests: {opened}; comments: {posted}; none twice",
        people.cards
    );
}

/// Each item's work reaches its base in exactly one move.
fn merges(people: &People, items: usize) {
    let remotes = people.projects.iter().map(|project| &project.folder);
    let mut arrivals = Vec::new();
    for repository in remotes.chain(&people.backlogs) {
        let moves = git(repository, &["log", "--walk-reflogs", "--format=%H", "main"]);
        let root = git(repository, &["rev-list", "--max-parents=0", "main"]);
        for pair in moves.lines().chain([root.as_str()]).collect::<Vec<_>>().windows(2) {
            git(repository, &["merge-base", "--is-ancestor", pair[1], pair[0]]);
            let files = git(repository, &["diff", "--name-only", pair[1], pair[0], "--", "work"]);
            let item = |file: &str| file.split('/').nth(1).unwrap().to_owned();
            arrivals.extend(files.lines().map(item).collect::<BTreeSet<_>>());
        }
    }
    assert_eq!(assert_distinct("an item merged", arrivals), items);
    println!("merges: {items}, none twice");
}

/// Every piece is in a commit that a ref reaches, or in a worktree or a rescue folder.
fn agents_work(soak: &Soak, people: &People) {
    let m = &soak.m;
    let history =
        |repository: &Path| git(repository, &["log", "--all", "-m", "--name-only", "--format="]);
    let clones = people.projects.iter().flat_map(|project| [&project.clone, &project.folder]);
    let mut kept: String =
        clones.chain(&people.backlogs).map(|clone| history(clone) + "\n").collect();
    for file in
        [files::tree(&soak.hardware.worktrees()), files::tree(&m.state.join("rescue"))].concat()
    {
        kept += &format!("{}\n", file.display());
    }
    let ledger = read(m.path("stage/ledger"));
    let is_lost =
        |entry: &&str| !kept.contains(&format!("{}\n", entry.rsplit(' ').next().unwrap()));
    assert_eq!(ledger.lines().filter(is_lost).collect::<Vec<_>>(), [""; 0], "work was lost");
    println!("agents' commits and files: {}, none lost", ledger.lines().count());
}

/// The log may hold more than happened, since a record is written before its change is committed.
fn the_log(m: &Machine) {
    let mut recorded: BTreeMap<String, usize> = BTreeMap::new();
    for record in m.log("--action state.") {
        let to = record["detail"]["to"].as_str().unwrap_or_default();
        *recorded
            .entry(format!("{} {} {to}", text(&record["action"]), record["entity_id"]))
            .or_default() += 1;
    }
    let changes = column(m, "SELECT change FROM witnessed");
    for change in &changes {
        let left = recorded.entry(change.clone()).or_default();
        *left = left.checked_sub(1).unwrap_or_else(|| panic!("the log lacks {change}"));
    }
    assert!(!changes.is_empty());
    println!("state changes: {}, all in the log; integrity_check: ok", changes.len());
}
