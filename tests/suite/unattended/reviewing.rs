//! Independent review, and design.

use super::*;

fn reviewed(rows: &[&str]) -> Workshop {
    let w = Workshop::new(rows);
    w.add_agent("second");
    w.set("roles = { build = ['scripted'], review = ['scripted', 'second'] }");
    w.set("build = { profile = 'verified', review = 'auto' }");
    w.script_for(Cue::Role("review"), SHIP);
    w
}

#[test]
fn another_family_reviews_the_diff_and_whatever_it_changes_is_dropped() {
    let w = reviewed(&["US-1 Say hello"]);
    w.script("save hello.txt 'Good morning.'");
    w.script_for(
        Cue::Role("review"),
        &format!("save meddled; echo more >>hello.txt; touch loose; {SHIP}"),
    );
    w.go(0);
    assert_eq!(w.relay(), ["scripted build", "second review"]);
    assert_mentions(&w.nth_launch(2).prompt, &["Say hello", "Good morning.", "verdict"]);
    assert_eq!(w.delivered(), ["hello.txt"]);
    assert_eq!(read(w.clone.join("hello.txt")), "Good morning.\n");
}

#[test]
fn a_block_or_a_grave_finding_goes_back_and_is_gated_and_reviewed_again() {
    for (verdict, severity) in [("block", "low"), ("ship", "high"), ("ship", "critical")] {
        let w = reviewed(&["US-1 A"]);
        w.set("build.gates = ['ls >>~/gated']");
        let objection = finding(verdict, severity, "It lacks a test");
        w.script_for(
            Cue::Role("review"),
            &format!("if [ -f mended ]; then {SHIP}; else {objection}; fi"),
        );
        w.script_for(Cue::Role("fix"), "save mended");
        w.go(0);
        assert_eq!(w.relay(), ["scripted build", "second review", "scripted fix", "second review"]);
        assert_mentions(&w.nth_launch(3).prompt, &["It lacks a test"]);
        assert_mentions(&read(w.home.join("gated")), &["mended"]);
    }
}

#[test]
fn a_minor_finding_ships() {
    let w = reviewed(&["US-1 A"]);
    w.script_for(Cue::Role("review"), &finding("ship", "medium", "A name could be better"));
    w.go(0);
    assert!(w.launches_as("fix").is_empty());
}

#[test]
fn an_unreadable_answer_moves_on_to_the_next_reviewer() {
    let w = reviewed(&["US-1 A"]);
    w.script_for(Cue::Agent("second"), "echo Looks good to me, ship it");
    w.go(0);
    assert_eq!(w.relay(), ["scripted build", "second review", "scripted review"]);
}

#[test]
fn no_readable_answer_is_never_a_pass() {
    let quoted_from_the_diff =
        format!("echo The diff says:; {SHIP}; echo which I doubt. My verdict is");
    for answer in [
        "true",
        r#"echo '{"verdict": "maybe"}'"#,
        &format!("{SHIP}; exit 1"),
        &quoted_from_the_diff,
    ] {
        let w = reviewed(&["US-1 A"]);
        w.script_for(Cue::Role("review"), answer);
        assert!(w.merges("--max-cycles 1").is_empty() && w.delivered().is_empty(), "{answer}");
        assert!(!w.launches_as("review").is_empty());
    }
}

#[test]
fn the_policy_chooses_the_reviewers_family() {
    for (policy, reviewers, relay) in [
        ("self", "['second', 'scripted']", &["scripted build", "scripted review"][..]),
        ("auto", "['scripted']", &["scripted build", "scripted review"]),
        ("off", "['second']", &["scripted build"]),
    ] {
        let w = reviewed(&["US-1 A"]);
        w.set(&format!("build.review = '{policy}'\nroles.review = {reviewers}"));
        w.go(0);
        assert_eq!(w.relay(), relay, "{policy}");
        let fell_back =
            w.records("build.review").iter().any(|review| review["detail"]["fallback"].is_string());
        assert_eq!(fell_back, policy == "auto");
    }
}

#[test]
fn hetero_never_settles_for_the_builders_own_family() {
    let w = reviewed(&["US-1 A"]);
    w.set("build.review = 'hetero'\nagents.second.family = 'scripted'");
    w.cli("go").output();
    assert!(w.launches_as("review").is_empty() && w.delivered().is_empty());
}

#[test]
fn a_designers_plan_reaches_the_builder_and_the_reviewer() {
    let w = reviewed(&["US-1 A"]);
    w.set("build.profile = 'designed'\nroles.design = ['second']");
    w.script_for(Cue::Role("design"), "save meddled; echo Use $((2*4)) boxes.");
    w.go(0);
    assert_eq!(w.relay(), ["second design", "scripted build", "second review"]);
    for count in [2, 3] {
        assert_mentions(&w.nth_launch(count).prompt, &["Use 8 boxes."]);
    }
    assert_eq!(w.delivered(), ["US-1.txt"]);
}

#[test]
fn auto_reviews_a_large_change_or_a_delicate_path_and_not_a_small_one() {
    for (change, reviews) in
        [("save notes.txt", 0), ("seq 2000 >large.rs", 1), ("save .github/workflows/ci.yml", 1)]
    {
        let w = reviewed(&["US-1 A"]);
        w.set("build.profile = 'auto'");
        w.script(change);
        w.go(0);
        assert_eq!(w.launches_as("review").len(), reviews, "{change}");
        assert!(w.records("build.profile")[0]["detail"]["reason"].is_string());
    }
}

#[test]
fn several_items_end_with_one_review_of_their_combined_diff() {
    let w = reviewed(&["US-1 A", "US-2 B"]);
    w.set("build.profile = 'standard'");
    w.go(0);
    let [review] = &w.launches_as("review")[..] else { panic!("{:?}", w.relay()) };
    assert_mentions(&review.prompt, &["US-1.txt", "US-2.txt"]);
}
