//! Rows that a newer release wrote. No command can make one, so these tests write them with SQL.

use rusqlite::Connection;

use crate::support::*;

fn database(m: &Machine) -> Connection {
    let database = Connection::open(m.state.join("state.db")).unwrap();
    database.busy_timeout(std::time::Duration::from_secs(30)).unwrap();
    database
}

fn change_first_item(m: &Machine, assignment: &str) {
    let sql = format!("UPDATE work_items SET {assignment} WHERE id = 1");
    assert_eq!(database(m).execute(&sql, []).unwrap(), 1);
}

fn of_first_item(m: &Machine, expression: &str) -> String {
    let sql = format!("SELECT {expression} FROM work_items WHERE id = 1");
    database(m).query_row(&sql, [], |row| row.get(0)).unwrap()
}

const UNKNOWN_HOLD: &str = r#"{"hold":"from_the_future","reason":"Wait."}"#;

#[test]
fn a_row_that_cannot_be_read_is_an_anomaly_and_the_rest_go_on() {
    let m = Machine::new();
    let shop = m.project("shop");
    let (unreadable, other) = (shop.issue("Unreadable"), shop.issue("Other"));
    m.ok("poll");
    change_first_item(&m, &format!("setback = '{UNKNOWN_HOLD}'"));

    for verb in ["status", "poll", "dispatch", "reconcile", "cleanup", "why", "capacity"] {
        m.ok(verb);
    }
    m.reach(&other, "active");
    assert_eq!(m.anomalies(), ["unreadable_row"]);
    assert_mentions(&m.ok("anomalies"), &["acme/shop#1", "from_the_future", "upgrade"]);
    assert_mentions(&m.cli("show 1").exits(1).said(), &["acme/shop#1", "cannot be read"]);
    assert_eq!(of_first_item(&m, "setback"), UNKNOWN_HOLD);
    assert_eq!(m.records("anomaly.raised").len(), 1);

    change_first_item(&m, "setback = NULL");
    m.tick();
    assert!(m.anomalies().is_empty());
    assert_eq!(m.item(&unreadable)["id"], 1);
}

#[test]
fn an_item_that_cannot_be_read_keeps_its_slot_and_its_worktree() {
    let m = Machine::new();
    m.set("daemon.max_concurrent_sessions = 1");
    let shop = m.project("shop");
    let running = m.reach(shop.issue("Running"), "active");
    let launch = m.started(running.name());
    change_first_item(&m, &format!("setback = '{UNKNOWN_HOLD}'"));

    shop.issue("Behind it");
    m.tick();
    m.tick();
    assert_eq!(m.standing("acme/shop#2"), "global_cap");
    assert_eq!(m.anomalies(), ["unreadable_row"]);
    assert!(launch.wrapper().is_alive());

    // The exit waits until the item can take it.
    launch.finish();
    m.tick();
    assert!(running.worktree().exists());
    change_first_item(&m, "setback = NULL");
    m.reach(running.name(), "awaiting_review");
    assert!(m.anomalies().is_empty());
}

#[test]
fn keys_that_a_newer_release_stored_survive_a_rewrite() {
    let m = Machine::new();
    let item = m.reach(m.project("shop").issue("Fix it"), "active");
    let launch = m.started(item.name());
    let columns = ["build", "follow_up", "checkout", "backoff", "tags"];
    for column in columns {
        change_first_item(&m, &format!("{column} = json_set({column}, '$.later', 'kept')"));
    }

    m.ok("hold 1");
    launch.finish();
    m.reach(item.name(), "awaiting_review");
    for column in columns {
        assert_eq!(of_first_item(&m, &format!("{column} ->> '$.later'")), "kept", "{column}");
    }
}
