//! A done item whose issue is reopened, or whose row is Todo again.

use rusqlite::Connection;

use crate::support::github::{GRAPHQL, LABEL};
use crate::support::*;
use crate::unattended::leave;

/// An issue whose agent committed `first.txt`, and which was closed and then reopened.
fn reopened(m: &Machine) -> Issue {
    m.script("save first.txt; exit");
    let issue = m.project("shop").issue("Fix it");
    m.reach(&issue, "awaiting_review");
    close_and_reopen(m, &issue);
    m.script("work");
    issue
}

fn close_and_reopen(m: &Machine, issue: &Issue) {
    issue.close();
    m.reach(issue, "done");
    assert_mentions(&m.refused("retry 1"), &["done", "closed"]);
    assert_eq!(m.json("why 1")["command"], Value::Null);
    issue.reopen();
    m.settle();
}

/// GitHub's times are whole seconds.
fn label_anew(issue: &Issue) {
    let second = || time::OffsetDateTime::now_utc().unix_timestamp();
    let before = second();
    eventually("the next second has begun", || second() > before);
    issue.unlabel();
    issue.label(LABEL);
}

#[test]
fn a_reopened_issue_waits_for_retry_and_then_starts_afresh() {
    let m = Machine::new();
    let issue = reopened(&m);
    issue.label("bug");
    m.settle();
    assert_eq!((&m.item(1)["state"], m.session_count()), (&json!("done"), 1));
    assert_mentions(&m.ok("why 1"), &["reopened", "label", "robot-army retry 1"]);
    assert!(m.github.requests_during(GRAPHQL, || m.tick()).is_empty());

    m.ok("retry 1");
    m.tick();
    assert!(!m.nth_launch(2).folder.join("first.txt").exists());
    let saved = git(&m.nth_launch(2).folder, &["log", "--all", "--format=%s"]);
    assert_mentions(&saved, &["Save first.txt"]);
}

#[test]
fn why_says_no_more_of_it_once_the_issue_is_closed_again() {
    let m = Machine::new();
    reopened(&m).close();
    m.tick();
    assert_omits(&m.ok("why 1"), &["retry"]);
}

#[test]
fn a_new_label_queues_it_though_the_first_look_at_it_fails() {
    let m = Machine::new();
    let issue = reopened(&m);
    label_anew(&issue);
    m.github.fail(GRAPHQL, Fault::status(502));
    m.cli("poll").exits(1);
    m.github.heal();
    m.tick_until("it has started again", || m.launches().len() == 2);

    m.nth_launch(2).finish();
    m.reach(&issue, "awaiting_review");
    close_and_reopen(&m, &issue);
    assert_eq!(m.session_count(), 2);
}

#[test]
fn a_new_label_waits_for_the_last_session_to_end() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    close_and_reopen(&m, &issue);
    assert_mentions(&m.refused("retry 1"), &["cancel 1"]);
    label_anew(&issue);
    m.settle();
    assert_mentions(&m.ok("why 1"), &["labelled anew", "cancel 1"]);
    assert_eq!(m.session_count(), 1);

    launch.finish();
    m.tick_until("it has started again", || m.launches().len() == 2);
}

#[test]
fn a_label_from_before_an_upgrade_starts_nothing() {
    let m = Machine::new();
    let issue = reopened(&m);
    label_anew(&issue);
    let as_first_release =
        "DELETE FROM notes WHERE key LIKE '%obeyed-from' OR key LIKE '%/reopened/%'";
    Connection::open(m.state.join("state.db")).unwrap().execute_batch(as_first_release).unwrap();
    m.settle();
    assert_eq!((&m.item(1)["state"], m.session_count()), (&json!("done"), 1));

    label_anew(&issue);
    m.tick_until("it has started again", || m.launches().len() == 2);
}

#[test]
fn merged_work_is_followed_by_a_second_pull_request_even_with_claims() {
    let m = Machine::new();
    leave(&m);
    m.set("fleet.claims = true");
    m.script("save $(date +%N).txt");
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    for round in 0..2 {
        m.tick_until("it has a new pull request", || shop.pull_requests().len() > round);
        m.settle();
        assert_eq!(m.item(1)["state"], "awaiting_review");
        shop.pull_requests()[round].merge();
        m.reach(&issue, "done");
        m.settle();
        issue.reopen();
        m.ok("retry 1");
    }
}

#[test]
fn a_pull_request_that_is_still_open_keeps_its_work() {
    let m = Machine::new();
    m.script("save first.txt; publish; exit");
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    let item = m.reach(&issue, "awaiting_review");
    shop.pull_request(item.branch(), "Part of it.");
    m.settle();
    close_and_reopen(&m, &issue);
    m.script("work");
    m.ok("retry 1");
    m.tick();
    assert!(m.nth_launch(2).folder.join("first.txt").exists());
    assert_eq!(m.item(1)["cleanup_state"], Value::Null);
}

#[test]
fn a_row_that_is_todo_again_waits_for_retry_and_is_merged_again() {
    let m = Machine::new();
    leave(&m);
    m.script("save $(date +%N).txt");
    let backlog = todo(&["US-1 Fix it"]);
    let clone = m.notes(&backlog);
    m.ok("go");
    assert_mentions(&m.refused("retry 1"), &["Done"]);

    commit(&clone, &[("BACKLOG.md", &backlog)]);
    m.settle();
    assert_mentions(&m.ok("why 1"), &["Todo", "robot-army retry 1"]);
    assert_eq!(m.session_count(), 1);

    m.ok("retry 1");
    m.ok("go");
    assert_eq!((&m.item(1)["state"], m.session_count()), (&json!("done"), 2));
    assert_mentions(&read(clone.join("BACKLOG.md")), &["Done"]);
}
