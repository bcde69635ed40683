//! A race goes to the first lane that passes all that is asked.

use super::{SHIP, Workshop, finding};
use crate::support::*;

/// `hasty` and `sound` build, each as scripted, and `critic` blocks whatever holds `flaw.txt`.
fn race(hasty: &str, sound: &str) -> Workshop {
    let w = Workshop::new(&["US-1 A"]);
    for name in ["hasty", "sound", "critic"] {
        w.add_agent(name);
    }
    w.set("roles = { build = ['hasty', 'sound'], review = ['critic'] }");
    w.set("build = { profile = 'verified', review = 'auto', gates = ['echo >>~/gated; ! test -f red.txt'] }");
    w.script_for(Cue::Agent("hasty"), hasty);
    w.script_for(Cue::Agent("sound"), sound);
    let block = finding("block", "high", "IT LEAKS");
    w.script_for(
        Cue::Agent("critic"),
        &format!("if [ -f flaw.txt ]; then {block}; else {SHIP}; fi"),
    );
    w
}

/// Waits, in an agent's script, until the first lane has been judged.
fn after_first_lane(script: &str) -> String {
    let result = r#""$(dirname "$RA_PROMPT_FILE")/lane-0.json""#;
    format!("until [ -e {result} ]; do sleep 0.05; done; {script}")
}

fn standings(w: &Workshop) -> Value {
    let item = w.story("US-1");
    list(&item["race"]["lanes"])
        .iter()
        .map(|lane| json!([lane["agent"], lane["standing"]]))
        .collect()
}

#[test]
fn a_lane_that_review_blocks_loses_and_the_winner_is_judged_once() {
    let w = race("save flaw.txt", &after_first_lane("save good.txt"));
    assert_eq!(w.merges("--race 2"), ["US-1"]);
    assert_eq!(w.delivered(), ["good.txt"]);
    assert_eq!(w.launches_as("review").len(), 2);
    assert!(w.launches_as("fix").is_empty());
    // Once for each lane, and once for the tree in which the row is marked.
    assert!(read(w.home.join("gated")).lines().count() <= 3);

    assert_eq!(standings(&w), json!([["hasty", "blocked"], ["sound", "won"]]));
    assert_eq!(w.story("US-1")["evidence"]["review"]["verdict"], "ship");
    let told = ["hasty: was blocked in review", "sound: won"];
    assert_mentions(&w.ok("show 1"), &["sound: it won the race", told[0], told[1]]);
    assert_mentions(&w.serve().page("/item/1"), &told);
    let report = w.json("report agents");
    let record = |agent: &Value| json!([agent["agent"], agent["merged"], agent["races_won"]]);
    let records: Value = list(&report["agents"]).iter().map(record).collect();
    assert_eq!(records, json!([["sound", 1, 1], ["hasty", 0, 0]]));
}

#[test]
fn a_lane_that_deletes_a_test_loses_to_a_slower_one_that_keeps_it() {
    let w = race("git rm -q tests/a.sh; save a.txt", &after_first_lane("save good.txt"));
    commit(&w.clone, &[("tests/a.sh", "test -f README\n")]);
    w.set("build.review = 'off'");
    assert_eq!(w.merges("--race 2"), ["US-1"]);
    assert_eq!(w.delivered(), ["good.txt", "tests/a.sh"]);
    assert_eq!(standings(&w), json!([["hasty", "weakened_tests"], ["sound", "won"]]));
    assert_eq!(w.story("US-1")["evidence"]["tests"]["removed"], json!([]));
}

#[test]
fn with_no_winner_the_lane_that_got_furthest_is_repaired() {
    let w = race("save red.txt", "save flaw.txt");
    w.script_for(Cue::Role("fix"), "git rm -q flaw.txt; save mended.txt");
    assert_eq!(w.merges("--race 2"), ["US-1"]);
    assert_eq!(w.delivered(), ["mended.txt"]);
    assert_eq!(standings(&w), json!([["hasty", "failed_gates"], ["sound", "blocked"]]));
    let [fix] = &w.launches_as("fix")[..] else { panic!("there was not one repair") };
    assert_eq!(fix.agent, "sound");
    assert_mentions(&fix.prompt, &["IT LEAKS"]);
    assert_eq!(w.launches_as("review").len(), 2);
    assert_mentions(&w.ok("show 1"), &["none won, so its work went on"]);
}

#[test]
fn a_lane_that_is_still_at_work_is_said_to_have_been_stopped() {
    let w = race("work", "save good.txt");
    assert_eq!(w.merges("--race 2"), ["US-1"]);
    assert_eq!(standings(&w), json!([["hasty", "stopped"], ["sound", "won"]]));
}
