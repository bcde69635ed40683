//! `prove`: a change's tests must fail without it.

use super::weakening::tested;
use crate::support::*;
use crate::unattended::{SHIP, Workshop};

const IDLE_TEST: &str = "save feature.txt; save tests/feature.sh 'test -f README'";

fn proving(script: &str) -> Workshop {
    let w = tested();
    w.set("build = { prove = true, review = 'self' }");
    w.script(script);
    w.script_for(Cue::Role("review"), SHIP);
    w
}

#[track_caller]
fn proof_once_merged(w: &Workshop) -> Value {
    assert_eq!(w.merges(""), ["US-1"]);
    w.story("US-1")["evidence"]["proof"].clone()
}

#[test]
fn a_test_that_passes_without_the_change_goes_back() {
    let w = proving(IDLE_TEST);
    w.script_for(Cue::Role("fix"), "save tests/feature.sh 'test -f feature.txt'");
    assert_eq!(proof_once_merged(&w), "fails_without");
    assert_eq!(w.relay(), ["scripted build", "scripted fix"]);
    assert_mentions(&w.nth_launch(2).prompt, &["pass without the change", "tests/feature.sh"]);
}

#[test]
fn it_goes_back_only_once_and_then_the_reviewer_judges() {
    let w = proving(IDLE_TEST);
    w.script_for(Cue::Role("fix"), "true");
    assert_eq!(proof_once_merged(&w), "passes_without");
    assert_eq!(w.relay(), ["scripted build", "scripted fix", "scripted review"]);
    assert_mentions(&w.nth_launch(3).prompt, &["pass without the change"]);
}

#[test]
fn what_cannot_be_proven_is_said_and_does_not_go_back() {
    let shared = "save lib.rs 'fn a() {} #[test] fn b() { assert!(a()); }'";
    for (script, proof) in [("save feature.txt", "no_tests"), (shared, "unknown")] {
        let w = proving(script);
        assert_eq!(proof_once_merged(&w), proof);
        assert_eq!(w.relay(), ["scripted build"]);
    }
}
