//! `auto_merge`, and a pull request that is closed instead.

use super::*;

const MERGING: &str = "PUT */merge";

#[track_caller]
fn assert_not_merged(o: &Opened) {
    o.m.settle();
    assert!(!o.pull.is_merged() && o.m.github.requests(MERGING).is_empty());
}

#[test]
fn it_squashes_only_when_asked_to_and_when_every_check_has_passed_on_the_newest_commit() {
    let o = opened();
    o.check(Some("success"), "");
    assert_not_merged(&o);

    o.shop.push_to(&o.pull.branch(), &[("by-hand.txt", "Newer.")]);
    o.m.set("follow_up.auto_merge = true");
    assert_not_merged(&o);
    o.check(Some("success"), "");
    o.shop.report(&o.pull.head(), "slow tests", None, "");
    assert_not_merged(&o);

    o.shop.report(&o.pull.head(), "slow tests", Some("success"), "");
    o.m.reach(1, "done");
    assert_eq!(o.m.github.requests(MERGING)[0].param("sha"), Some(o.pull.head()));
}

#[test]
fn anyones_standing_request_for_changes_stops_it() {
    let o = opened();
    o.m.set("follow_up.auto_merge = true");
    o.check(Some("success"), "");
    o.pull.review("maintainer", "CHANGES_REQUESTED", "Not like this.", &[]);
    o.pull.review("maintainer", "COMMENTED", "A remark changes nothing.", &[]);
    assert_not_merged(&o);
    o.pull.review("maintainer", "APPROVED", "", &[]);
    o.m.reach(1, "done");
}

#[test]
fn a_request_in_words_that_has_not_gone_back_stops_it() {
    let o = opened();
    o.m.set("follow_up.auto_merge = true");
    o.m.set("follow_up.reviews = false");
    o.check(Some("success"), "");
    o.pull.review(github::USER, "COMMENTED", "Changes requested: rename it.", &[]);
    assert_not_merged(&o);
}

#[test]
fn a_pause_or_a_hold_stops_it() {
    for (stop, go_on) in [("pause", "unpause"), ("hold 1", "unhold 1")] {
        let o = opened();
        o.m.ok(stop);
        o.m.set("follow_up.auto_merge = true");
        o.check(Some("success"), "");
        assert_not_merged(&o);
        o.m.ok(go_on);
        o.m.reach(1, "done");
    }
}

#[test]
fn no_checks_at_all_is_a_pass_only_where_our_own_gates_passed() {
    let o = opened();
    o.m.set("follow_up.auto_merge = true");
    assert_not_merged(&o);

    o.m.set("build.gates = ['true']");
    o.m.reach(o.shop.issue("With a gate"), "done");
}

#[test]
fn a_merge_that_github_refuses_does_not_make_the_item_done() {
    let o = opened();
    o.m.set("follow_up.auto_merge = true");
    o.m.github.fail(MERGING, Fault::status(405));
    o.check(Some("success"), "");
    o.m.tick_until("a merge is tried", || !o.m.github.requests(MERGING).is_empty());
    o.m.try_tick();
    assert_eq!(o.m.standing(1), "awaiting_review");
}

#[test]
fn someone_elses_pull_request_for_the_same_issue_is_never_merged() {
    let o = opened();
    o.m.set("follow_up.auto_merge = true");
    o.shop.push_to("theirs", &[("theirs.txt", "Unreviewed.")]);
    let theirs = o.shop.pull_request_by("stranger", "theirs", "Closes #1");
    o.shop.report(&theirs.head(), "unit tests", Some("success"), "");
    assert_not_merged(&o);
}

#[test]
fn a_pull_request_closed_unmerged_keeps_its_branch_and_the_item_says_so() {
    let o = opened();
    o.m.set("cleanup.on_issue_close = true");
    o.pull.close();
    o.assert_at_rest();
    assert!(o.shop.has_branch(&o.pull.branch()));
    assert_mentions(&o.m.ok("why 1"), &["closed"]);
}
