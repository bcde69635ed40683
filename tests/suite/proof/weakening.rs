//! Work that removes, empties, skips or narrows tests.

use crate::support::*;
use crate::unattended::{SHIP, Workshop, finding, leave};

const GATE: &str = r#"build.gates = ['for t in tests/*.sh; do sh "$t" || exit; done']"#;
const FILES: [(&str, &str); 3] = [
    ("total.txt", "3\n"),
    ("tests/a.sh", "test -f total.txt\n"),
    ("tests/total.sh", "grep -qx 3 total.txt\n"),
];
const WARNING: &str = "**This removes or weakens tests.**";
const DELETE: &str = "git rm -q tests/total.sh; save total.txt 4";

/// One row, and a gate that runs two tests.
pub fn tested() -> Workshop {
    let w = Workshop::new(&["US-1 A"]);
    for (path, content) in FILES {
        write(w.clone.join(path), content);
    }
    git(&w.clone, &["add", "."]);
    git(&w.clone, &["commit", "-m", "Add tests"]);
    w.set(GATE);
    w
}

#[track_caller]
fn assert_held(w: &Workshop) {
    assert!(w.merges("").is_empty());
    let item = w.story("US-1");
    assert_eq!(item.standing(), "awaiting_review");
    assert_mentions(text(&item["reason"]), &["tests/total.sh", "robot-army land"]);
    assert!(w.records("build.strike").is_empty());
}

#[test]
fn unreviewed_it_awaits_review_and_land_takes_it_from_there() {
    for script in [DELETE, "save tests/total.sh 'exit 0; grep -qx 3 total.txt'; save total.txt 4"] {
        let w = tested();
        w.script(script);
        assert_held(&w);
        w.ok("land 1 --yes");
        assert_eq!(read(w.clone.join("total.txt")), "4\n");
        assert_eq!(w.story("US-1")["phase"], "merged");
    }
}

#[test]
fn the_text_of_a_new_item_may_give_its_scope() {
    let w = Workshop::new(&[]);
    w.script("save docs.txt");
    w.ok("new --repo local:notes --key in --unattended scope:./docs.txt Tidy up");
    assert_eq!(w.merges(""), ["KEY-in"]);
    w.script("save other.txt");
    w.ok("new --repo local:notes --key out --unattended scope:/docs.txt Stray");
    w.script_for(Cue::Role("fix"), "git rm -q other.txt; save docs.txt again");
    assert_eq!(w.merges(""), ["KEY-out"]);
    assert!(!w.clone.join("other.txt").exists());
}

#[test]
fn a_moved_test_merges_unreviewed() {
    let w = tested();
    w.set("build.review = 'auto'");
    w.script("git mv tests/total.sh tests/sum.sh; save other.txt");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(w.relay(), ["scripted build"]);
}

#[test]
fn the_globs_say_what_a_test_is() {
    let w = tested();
    w.set("build.tests = ['checks/**']");
    w.script(DELETE);
    assert_eq!(w.merges(""), ["US-1"]);
}

#[test]
fn it_is_never_small_and_its_reviewer_is_told_what_went() {
    let w = tested();
    w.script(DELETE);
    w.script_for(Cue::Role("review"), SHIP);
    assert_eq!(w.merges("--review self"), ["US-1"]);
    let told = ["tests/total.sh: the file is deleted", "no longer checks `grep -qx 3 total.txt`"];
    assert_mentions(&w.launches_as("review")[0].prompt, &told);
}

#[test]
fn a_fix_of_what_the_reviewer_blocked_is_reviewed_too() {
    let w = tested();
    w.set("build.review = 'auto'");
    w.script(DELETE);
    let objection = finding("block", "high", "Put it back");
    let review = format!("if [ -f tests/total.sh ]; then {SHIP}; else {objection}; fi");
    w.script_for(Cue::Role("review"), &review);
    w.script_for(Cue::Role("fix"), "save tests/total.sh 'grep -qx 4 total.txt'");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(w.launches_as("review").len(), 2);
}

#[test]
fn it_does_not_wait_for_a_reviewer_that_is_absent_or_cannot_be_read() {
    for policy in ["hetero", "self"] {
        let w = tested();
        w.set(&format!("build.review = '{policy}'"));
        w.script(DELETE);
        w.script_for(Cue::Role("review"), "echo Fine by me");
        assert_held(&w);
    }
}

/// A pull request that would be merged once its checks pass.
pub fn pull_by(script: &str) -> (Machine, Project, Issue) {
    let m = Machine::new();
    leave(&m);
    m.set("follow_up.auto_merge = true");
    m.script(script);
    let shop = m.project_with("shop", &FILES);
    m.reach(shop.issue("Fix it"), "awaiting_review");
    m.tick_until("the pull request is tracked", || m.item(1)["pull_requests"] != json!([]));
    let pull = shop.pull_requests().remove(0);
    (m, shop, pull)
}

#[track_caller]
pub fn assert_left_alone(m: &Machine, shop: &Project, pull: &Issue, why: &str) {
    shop.report(&pull.head(), "unit tests", Some("success"), "");
    m.settle();
    assert!(!pull.is_merged());
    assert_mentions(&m.ok("show 1"), &["is not merged", why]);
}

#[test]
fn its_pull_request_says_so_at_the_top_and_only_land_merges_it() {
    let (m, shop, pull) = pull_by(DELETE);
    let body = pull.body();
    assert!(body.starts_with(WARNING), "{body}");
    assert_left_alone(&m, &shop, &pull, "tests/total.sh");
    m.ok("land 1 --yes");
    assert!(pull.is_merged());
}

#[test]
fn a_later_push_that_weakens_tests_stops_auto_merge() {
    let (m, shop, pull) = pull_by("save other.txt");
    let body = pull.body();
    assert_mentions(&body, &["### Tests", "none added"]);
    shop.push_to(&pull.branch(), &[("tests/total.sh", "# grep -qx 3 total.txt\n")]);
    assert_left_alone(&m, &shop, &pull, "tests/total.sh");
    assert!(pull.body().starts_with(WARNING) && pull.body().ends_with(&body));

    shop.push_to(&pull.branch(), &[FILES[2]]);
    m.tick_until("the warning is taken away", || pull.body() == body);
}

#[test]
fn a_fix_that_weakens_tests_stops_auto_merge() {
    let (m, shop, pull) = pull_by("save other.txt");
    m.script_for(Cue::Role("fix"), DELETE);
    let head = pull.head();
    shop.report(&head, "unit tests", Some("failure"), "");
    m.tick_until("a push", || pull.head() != head);
    m.reach(1, "awaiting_review");
    assert_left_alone(&m, &shop, &pull, "tests/total.sh");
    assert!(pull.body().starts_with(WARNING));
}
