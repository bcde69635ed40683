//! `say` to an item that has stopped, and goes on unattended.

use super::*;

/// An issue whose pull request is open.
fn published() -> (Machine, Project) {
    let m = Machine::new();
    leave(&m);
    let shop = m.project("shop");
    m.reach(shop.issue("Fix it"), "awaiting_review");
    m.tick_until("the pull request is tracked", || m.item(1)["pull_requests"] != json!([]));
    m.tick_until("the session ends", || m.item(1)["live"] == false);
    (m, shop)
}

#[test]
fn a_message_after_a_report_has_the_work_done() {
    let w = Workshop::new(&["US-1 Find out why the feed is slow"]);
    w.script(&ends_with("report", "It lacks an index."));
    w.go(0);
    w.script(BUILD);
    w.ok("pause");
    assert_mentions(&w.refused("say 1 Never said"), &["paused", "--force"]);
    w.ok("say 1 --force Add it then");
    w.reach(1, "done");
    assert_fenced(&w.nth_launch(2).prompt, "Add it then");
    assert_omits(&w.nth_launch(2).prompt, &["Never said"]);
}

#[test]
fn a_failed_item_keeps_the_work_that_a_retry_would_discard() {
    let w = Workshop::new(&["US-1 Say hello"]);
    w.set("build = { gates = ['test -e mended.txt'], strikes = 1, repair_rounds = 0 }");
    w.go(4);
    w.script("save mended.txt");
    w.ok("say 1 Try harder");
    w.reach(1, "done");
    assert_eq!(w.delivered(), ["US-1.txt", "mended.txt"]);
}

#[test]
fn work_that_was_stopped_at_its_gates_goes_back_to_a_builder_first() {
    let w = Workshop::new(&["US-1 Say hello"]);
    w.set("build.gates = ['test -e mended.txt || sleep 600']");
    w.script_for(Cue::Role("fix"), "save mended.txt");
    w.tick_until("the gate runs", || !w.running("sleep").is_empty());
    assert_mentions(&w.refused("say 1 Too soon"), &["unattended"]);
    w.ok("cancel 1 --yes");
    w.ok("say 1 Try harder");
    w.reach(1, "done");
    assert_eq!(w.relay(), ["scripted build", "scripted fix"]);
    assert_fenced(&w.nth_launch(2).prompt, "Try harder");
}

#[test]
fn an_open_pull_request_gets_the_change_after_a_question_about_it() {
    let (m, shop) = published();
    let pull = shop.pull_requests().remove(0);
    let head = pull.head();
    m.script_for(Cue::Role("fix"), &asks_until("THIRTY").replace(BUILD, "save more.txt"));
    m.ok("say 1 Let carts expire too");
    assert_eq!(m.reach(1, "needs_answer")["state"], "awaiting_review");
    m.settle();
    assert_eq!((m.launches().len(), pull.head()), (2, head.clone()));

    m.ok("say 1 THIRTY");
    m.tick_until("a push", || pull.head() != head);
    m.reach(1, "awaiting_review");
    assert_eq!(shop.pull_requests().len(), 1);
}

#[test]
fn a_question_about_a_pull_request_may_be_met_with_a_report() {
    let (m, _shop) = published();
    m.script_for(Cue::Role("fix"), &ends_with("report", "It is the simplest way."));
    m.ok("say 1 Why a file?");
    m.reach(1, "awaiting_review");
    m.settle();
    assert_mentions(&m.ok("status"), &["It is the simplest way."]);
    assert_eq!(m.launches().len(), 2);
}
