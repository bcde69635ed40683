//! An item waits for what it depends on.

use crate::support::github::{API, USER};
use crate::support::*;

#[test]
fn an_issue_waits_for_every_blocker_whether_linked_or_named_in_its_body() {
    let m = Machine::new();
    let shop = m.project("shop");
    let [linked, named] = ["Linked", "Named"].map(|title| shop.issue_by(USER, title, None));
    let issue = shop
        .issue_saying("Last", "Do it.\n\ndepends on #2")
        .change(|issue| issue.blocked_by.push(1));
    m.settle();
    assert_eq!(m.standing(&issue), "blocked_by");
    assert_mentions(&m.ok(format!("why {issue}")), &["#1", "#2"]);

    named.close();
    m.settle();
    assert_eq!((m.standing(&issue).as_str(), m.session_count()), ("blocked_by", 0));
    linked.close();
    m.started(&issue);
}

#[test]
fn a_blocked_item_lets_others_pass_and_awaiting_review_is_not_done() {
    let m = Machine::new();
    m.script("true");
    let shop = m.project("shop");
    let (blocked, blocker) = (shop.issue_saying("Older", "Depends on #2"), shop.issue("Newer"));
    m.reach(&blocker, "awaiting_review");
    m.settle();
    assert_eq!(m.standing(&blocked), "blocked_by");
    blocker.close();
    m.started(&blocked);
}

#[test]
fn a_blocker_named_after_the_poll_still_counts() {
    let m = Machine::new();
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    shop.issue_by(USER, "First this", None);
    m.ok("poll");
    issue.edit(USER, "Depends on #2");
    m.ok("dispatch");
    assert_eq!(m.standing(&issue), "blocked_by");
}

#[test]
fn a_blocked_item_costs_an_idle_poll_nothing_more() {
    let m = Machine::new();
    let shop = m.project("shop");
    shop.issue_by(USER, "By hand", None);
    shop.issue_saying("After it", "Depends on #1");
    m.settle();
    assert!(m.github.requests_during(API, || drop(m.ok("poll"))).len() <= 2);
}

#[test]
fn a_backlog_row_waits_for_the_rows_that_it_names() {
    let m = Machine::offline();
    let backlog = todo(&["US-1 Last depends-on:US-2,US-3"])
        + "| US-2 | By hand | Hold |\n| US-3 | Long ago | Done |\n";
    let clone = m.notes(&backlog);
    m.tick();
    let item = m.item("local:notes#US-1");
    assert_eq!((item.standing(), text(&item["title"])), ("blocked_by", "Last"));
    commit(&clone, &[("BACKLOG.md", &backlog.replace("Hold", "Done"))]);
    m.started("local:notes#US-1");
}

#[test]
fn why_names_a_cycle_as_such_and_an_id_that_does_not_exist() {
    let m = Machine::new();
    m.notes(&todo(&[
        "US-1 A depends-on:US-2",
        "US-2 B depends-on:US-3",
        "US-3 C depends-on:US-1",
        "US-4 D depends-on:US-4",
        "US-5 E depends-on:US-99",
    ]));
    m.project("shop").issue_saying("F", "Depends on #99");
    m.settle();
    assert_eq!(m.session_count(), 0);
    assert_mentions(&m.ok("why local:notes#US-1"), &["cycle", "US-2", "US-3"]);
    assert_mentions(&m.ok("why local:notes#US-4"), &["cycle"]);
    for item in ["local:notes#US-5", "acme/shop#1"] {
        assert_mentions(&m.ok(format!("why {item}")), &["99", "not exist"]);
    }
}
