//! Rows that a newer release wrote. No command can make one, so these tests write them with SQL.

use rusqlite::Connection;

use crate::support::*;
use crate::unattended::{BUILD, Workshop};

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

fn store_note(m: &Machine, key: &str, value: &str) {
    database(m).execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [key, value]).unwrap();
}

fn stored_note(m: &Machine, key: &str) -> String {
    database(m).query_row("SELECT value FROM notes WHERE key = ?", [key], |row| row.get(0)).unwrap()
}

const UNKNOWN_STATE: &str = "state = 'parked'";
const UNKNOWN_PHASE: &str = "build = json_set(build, '$.phase', 'dreaming')";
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

#[test]
fn status_and_reconcile_each_find_an_item_in_an_unknown_state() {
    for verb in ["status", "reconcile"] {
        let w = Workshop::new(&["US-1 A", "US-2 B"]);
        w.ok("poll");
        change_first_item(&w, UNKNOWN_STATE);
        w.ok(verb);
        assert_eq!(w.records("anomaly.raised").len(), 1, "{verb}");
        assert_mentions(&w.ok("anomalies"), &["local:notes#US-1", "parked"]);
        assert_eq!(of_first_item(&w, "state"), "parked");
    }
}

#[test]
fn an_ending_is_recorded_though_the_breakers_counts_cannot_be_read() {
    for broken in ["{broken", r#"{"undelivered":7}"#] {
        let w = Workshop::new(&["US-1 Good", "US-2 Bad"]);
        w.set("build.strikes = 1\nbuild.gates = ['! ls US-2.txt']");
        w.script_for(Cue::Role("fix"), "true");
        store_note(&w, "live/dispatch/breaker", broken);

        let report = w.go(4);
        assert_eq!(report["merged"], json!(["US-1"]));
        assert_mentions(text(&report["failed"]["US-2"]), &["strike 1 of 1", "US-2.txt"]);
        assert_eq!(w.anomalies(), ["unreadable_row"]);
        assert_eq!(stored_note(&w, "live/dispatch/breaker"), broken);
    }
}

#[test]
fn a_pause_that_cannot_be_read_still_pauses_and_an_ending_is_recorded() {
    let w = Workshop::new(&["US-1 Trips the breaker", "US-2 Behind it"]);
    w.set("build.strikes = 1\nbuild.gates = ['false']");
    w.script_for(Cue::Role("fix"), "true");
    w.script(&format!("work; {BUILD}"));
    store_note(&w, "live/dispatch/breaker", r#"{"mishaps":[],"undelivered":["a#1","a#2"]}"#);
    let go = w.cli("go --json").spawn();
    let launch = w.nth_launch(1);
    store_note(&w, "live/dispatch/paused", "{broken");
    launch.finish();

    let report = go.exits(4).json();
    assert_mentions(text(&report["failed"]["US-1"]), &["strike 1 of 1"]);
    assert_eq!(report["waiting"], json!({"US-2": "dispatch is paused"}));
    assert!(!w.records("build.breaker").is_empty());
    assert_eq!(w.json("status")["paused"], true);
    assert_eq!(stored_note(&w, "live/dispatch/paused"), "{broken");
}

#[test]
fn a_started_item_that_cannot_be_read_still_holds_new_work() {
    for (setting, hold) in [
        ("dispatch.wait_for_merge = true", "wait_for_merge"),
        ("dispatch.max_awaiting_review = 1", "review_cap"),
    ] {
        let m = Machine::new();
        m.set(setting);
        m.script("true");
        let shop = m.project("shop");
        m.reach(shop.issue("One"), "awaiting_review");
        let second = shop.issue("Two");
        for damage in [UNKNOWN_PHASE, UNKNOWN_STATE] {
            change_first_item(&m, damage);
            m.tick();
            assert_eq!(m.standing(&second), hold, "{damage}");
        }
    }
}

#[test]
fn a_running_item_that_cannot_be_read_still_counts_against_its_agents_cap() {
    let m = Machine::new();
    let running = m.reach(m.project("shop").issue("One"), "active");
    m.set(&format!("agents.{}.max_sessions = 1", m.started(running.name()).agent));
    let second = m.project("blog").issue("Two");
    for damage in [UNKNOWN_PHASE, UNKNOWN_STATE] {
        change_first_item(&m, damage);
        m.tick();
        assert_eq!(m.standing(&second), "no_agent", "{damage}");
    }
}

#[test]
fn go_sums_up_and_cleans_the_rest_when_one_item_can_no_longer_be_read() {
    for damage in [UNKNOWN_STATE, UNKNOWN_PHASE] {
        let w = Workshop::new(&["US-1 Unreadable", "US-2 Other"]);
        w.set("dispatch.default_repo_max_sessions = 2\ncleanup.on_issue_close = true");
        w.script(&format!("work; {BUILD}"));
        let go = w.cli("go --json").spawn();
        w.nth_launch(2);
        w.reach("local:notes#US-1", "active");
        let worktrees = ["US-1", "US-2"].map(|id| w.story(id).worktree());
        change_first_item(&w, damage);
        for launch in w.launches() {
            launch.finish();
        }

        let report = go.exits(0).json();
        assert_eq!(report["merged"], json!(["US-2"]));
        assert_mentions(text(&report["waiting"]["US-1"]), &["cannot be read"]);
        assert_eq!(worktrees.map(|worktree| worktree.exists()), [true, false]);
        assert_mentions(&w.ok("anomalies"), &["local:notes#US-1"]);
    }
}

#[test]
fn the_anomaly_of_a_session_names_its_item() {
    let m = Machine::new();
    m.reach(m.project("shop").issue("Fix it"), "active");
    database(&m).execute("UPDATE sessions SET mode = 'supervised'", []).unwrap();
    m.ok("reconcile");
    assert_mentions(&m.ok("anomalies"), &["belongs to item 1 (acme/shop#1)", "supervised"]);
}
