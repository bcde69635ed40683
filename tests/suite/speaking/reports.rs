//! A report is a result, and never a way round the gates.

use super::*;

const REPORT: &str = "The feed lacks an index.";

#[test]
fn a_report_awaits_review_and_delivers_nothing() {
    let m = Machine::new();
    leave(&m);
    let inbox = m.webhook();
    m.set("notifications.events = ['completion']");
    m.script(&format!("echo scratch > scratch.txt\n{}", ends_with("report", REPORT)));
    let shop = m.project("shop");
    let item = m.reach(shop.issue("Find out why the feed is slow"), "awaiting_review");
    m.settle();
    assert_eq!((&item["strikes"], m.launches().len()), (&json!(0), 1));
    assert!(shop.pull_requests().is_empty());
    assert_mentions(&m.ok("status"), &[REPORT]);
    assert_mentions(&m.ok("why 1"), &[REPORT, "robot-army show 1"]);
    assert_in_order(&m.ok("show 1"), &["scripted reported", REPORT]);
    let mut told = inbox.messages();
    told.retain(|message| message["kind"] == "completion");
    assert_mentions(text(&told[0]["detail"]), &[REPORT]);
}

#[test]
fn a_fixer_cannot_report_its_way_out_of_a_failed_gate() {
    let w = Workshop::new(&["US-1 Say hello"]);
    w.set("build = { gates = ['! test -e US-1.txt'], strikes = 1 }");
    w.script_for(Cue::Role("fix"), &ends_with("report", "It is fine as it is."));
    assert_mentions(text(&w.go(4)["failed"]["US-1"]), &["strike 1 of 1"]);
    assert_omits(&w.launches_as("fix")[0].prompt, &[r#""report""#]);
}

#[test]
fn a_race_in_which_no_lane_changes_anything_ends_with_a_report() {
    let w = Workshop::new(&["US-1 Find out why the feed is slow"]);
    w.script(&ends_with("report", REPORT));
    assert_eq!(w.json("go --race 2")["unpushed"], json!(["US-1"]));
    assert_mentions(text(&w.story("US-1")["reason"]), &[REPORT]);
}
