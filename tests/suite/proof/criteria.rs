//! Acceptance criteria, and the review policy of one run.

use crate::support::*;
use crate::unattended::{SHIP, Workshop};

fn with_criteria() -> Workshop {
    let w = Workshop::with(
        "| ID | Title | Acceptance criteria | Status |\n|-|-|-|-|\n\
         | US-1 | Greet | It says hello<br>It is polite | Todo |\n",
    );
    w.set("build = { profile = 'verified', review = 'self' }");
    w
}

fn answers(w: &Workshop) -> Vec<Value> {
    let item = w.story("US-1");
    list(&item["evidence"]["criteria"]).iter().map(|criterion| criterion["met"].clone()).collect()
}

#[test]
fn an_unmet_criterion_blocks_whatever_the_verdict() {
    let w = with_criteria();
    let answer = |met: bool| {
        let criteria = [json!({"number": 2, "met": met, "evidence": "see line 1"})];
        format!("echo '{}'", json!({"verdict": "ship", "criteria": criteria}))
    };
    let review = format!("if [ -f mended ]; then {}; else {}; fi", answer(true), answer(false));
    w.script_for(Cue::Role("review"), &review);
    w.script_for(Cue::Role("fix"), "save mended");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_mentions(&w.nth_launch(2).prompt, &["\n1. It says hello\n2. It is polite\nEND-"]);
    assert_mentions(&w.nth_launch(3).prompt, &["2. not met: It is polite (see line 1)"]);
    assert_eq!(answers(&w), [Value::Null, json!(true)]);
}

#[test]
fn an_answer_without_criteria_leaves_them_unanswered() {
    let w = with_criteria();
    w.script_for(Cue::Role("review"), SHIP);
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(answers(&w), [Value::Null, Value::Null]);
}

#[test]
fn land_keeps_a_pass_only_for_the_work_that_had_it() {
    for is_edited in [false, true] {
        let w = with_criteria();
        w.set("build.deliver = 'branch'");
        w.script_for(Cue::Role("review"), SHIP);
        w.go(0);
        if is_edited {
            write(w.story("US-1").worktree().join("US-1.txt"), "By hand.");
        }
        w.ok("land 1 --yes");
        assert_eq!(w.story("US-1")["evidence"]["review"].is_null(), is_edited);
    }
}

#[test]
fn go_sets_the_review_for_its_own_run_alone() {
    let w = with_criteria();
    w.cli("go --review sometimes").exits(2);
    assert!(w.merges("--review hetero").is_empty());
    assert_eq!(w.merges("--review off"), ["US-1"]);
    assert_eq!(w.relay(), ["scripted build"]);
}
