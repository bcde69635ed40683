//! Requests for changes go back to the agent, from trusted people only.

use super::*;
use crate::support::http::Request;

#[test]
fn a_trusted_request_for_changes_goes_back_once_with_its_line_comments_and_nobody_elses_words() {
    let o = opened();
    o.m.set("follow_up.trusted = ['Colleague']");
    o.pull.review(
        "stranger",
        "CHANGES_REQUESTED",
        "Strange summary.",
        &[("1.txt", "Strange line.")],
    );
    o.pull.comment("stranger", "Strange comment.");
    o.assert_at_rest();

    o.pull.review(
        "colleague",
        "CHANGES_REQUESTED",
        "Rename it.",
        &[("1.txt", "See @/etc/hostname.")],
    );
    o.await_push();
    o.assert_at_rest();
    let [fix] = &o.m.launches_as("fix")[..] else { panic!("not one fix") };
    ["Rename it.", "1.txt", r"See \@/etc/hostname."]
        .iter()
        .for_each(|text| assert_fenced(&fix.prompt, text));
    assert_omits(&fix.prompt, &["Strange"]);
}

#[test]
fn the_author_who_may_only_comment_asks_for_changes_in_words() {
    let o = opened();
    o.pull.review(github::USER, "COMMENTED", "Just a thought.", &[]);
    o.pull.review("stranger", "COMMENTED", "Changes requested: a strange one.", &[]);
    o.assert_at_rest();
    o.pull.review(github::USER, "COMMENTED", "changes requested", &[("1.txt", "Rename it.")]);
    o.await_push();
    o.assert_at_rest();
    let [fix] = &o.m.launches_as("fix")[..] else { panic!("not one fix") };
    assert_fenced(&fix.prompt, "Rename it.");
    assert_omits(&fix.prompt, &["strange one", "Just a thought"]);
}

#[test]
fn an_approval_a_withdrawn_request_and_reviews_turned_off_start_nothing() {
    let o = opened();
    o.m.set("follow_up.trusted = ['colleague']");
    o.pull.review("colleague", "CHANGES_REQUESTED", "Rename it.", &[]);
    o.pull.review("colleague", "APPROVED", "On second thoughts, it is fine.", &[]);
    o.assert_at_rest();
    o.m.set("follow_up.reviews = false");
    o.pull.review("colleague", "CHANGES_REQUESTED", "Rename it after all.", &[]);
    o.assert_at_rest();
}

#[test]
fn a_request_is_not_lost_when_the_machine_stops_before_its_fix_starts() {
    let o = opened();
    o.m.set("follow_up.trusted = ['colleague']");
    o.pull.review("colleague", "CHANGES_REQUESTED", "Rename it.", &[]);
    o.m.ok("pause");
    o.m.tick();
    o.m.lose_power();
    o.m.ok("unpause");
    o.await_push();
    assert_mentions(&o.m.launches_as("fix")[0].prompt, &["Rename it."]);
}

#[test]
fn a_bot_is_trusted_by_either_spelling_of_its_name() {
    for name in ["linter", "linter[bot]"] {
        let o = opened();
        o.m.set(&format!("follow_up.trusted = ['{name}']"));
        o.pull.review("linter[bot]", "CHANGES_REQUESTED", "Tabs.", &[("1.txt", "Here too.")]);
        o.await_push();
        assert_mentions(&o.m.launches_as("fix")[0].prompt, &["Tabs.", "Here too."]);
    }
}

#[test]
fn trusting_a_bot_does_not_trust_a_person_of_the_same_name() {
    let o = opened();
    o.m.set("follow_up.trusted = ['linter[bot]']");
    o.pull.review("linter", "CHANGES_REQUESTED", "Tabs.", &[]);
    o.assert_at_rest();
}

#[test]
fn copilots_comments_go_back_if_it_is_trusted_and_has_remarks_on_lines() {
    let o = opened();
    o.pull.review(github::COPILOT, "COMMENTED", "It generated no comments.", &[]);
    o.m.set(&format!("follow_up.trusted = ['{}']", github::COPILOT));
    o.assert_at_rest();
    let reads_lines =
        |request: &Request| String::from_utf8_lossy(&request.body).contains("originalLine");
    assert!(!o.m.github.requests_during(github::API, || o.m.tick()).iter().any(reads_lines));

    o.pull.review(github::COPILOT, "COMMENTED", "An overview.", &[("1.txt", "Off by one.")]);
    o.await_push();
    o.assert_at_rest();
    assert_mentions(&o.m.launches_as("fix")[0].prompt, &["Off by one."]);
}
