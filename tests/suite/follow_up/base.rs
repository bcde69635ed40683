//! A base branch whose checks have failed.

use super::*;

fn with_red_base() -> (Machine, Project, Issue) {
    let m = Machine::new();
    leave(&m);
    let shop = m.project("shop");
    shop.report("main", "unit tests", Some("failure"), "error: main is broken");
    let issue = shop.issue("Fix it");
    (m, shop, issue)
}

#[test]
fn it_holds_unattended_items_until_it_is_no_longer_red() {
    let (m, shop, issue) = with_red_base();
    m.settle();
    assert_eq!((m.standing(&issue).as_str(), m.session_count()), ("base_red", 0));
    assert_mentions(&m.ok(format!("why {issue}")), &["main"]);
    shop.push(&[("mended.txt", "Its checks have not run yet.")]);
    m.started(&issue);
}

#[test]
fn it_does_not_hold_interactive_items() {
    let (m, _, issue) = with_red_base();
    m.set("worker.mode = 'interactive'");
    m.started(&issue);
}

#[test]
fn heal_base_makes_an_item_to_mend_it_twice_at_most_and_then_tells_the_user() {
    let (m, shop, issue) = with_red_base();
    m.set("follow_up.heal_base = true");
    m.script("save cure.txt $$");
    let webhook = m.webhook();
    m.set("notifications.events = ['needs_input', 'failure']");
    for attempt in 1..=2 {
        m.tick_until("a cure is offered", || shop.pull_requests().len() == attempt);
        m.settle();
        assert_fenced(&m.nth_launch(attempt).prompt, "main is broken");
        shop.pull_requests().pop().unwrap().merge();
        shop.report("main", "unit tests", Some("failure"), "error: main is broken");
    }
    m.tick_until("the user is told", || !webhook.kinds().is_empty());
    m.settle();
    assert_eq!((m.launches().len(), webhook.kinds().len()), (2, 1));
    assert_eq!(m.standing(&issue), "base_red");
}

#[test]
fn a_check_that_passes_when_it_is_run_again_lifts_the_hold() {
    let (m, shop, issue) = with_red_base();
    m.reach(&issue, "base_red");
    shop.report("main", "unit tests", Some("success"), "");
    m.started(&issue);
}
