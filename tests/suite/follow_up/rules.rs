//! What a repository's own rules refuse or hold up, and what the item says of it.

use super::*;
use crate::support::github::GRAPHQL;
use crate::support::http::Response;

const MERGING: &str = "PUT */merge";

fn green_and_wanted() -> Opened {
    let o = opened();
    o.m.set("follow_up.auto_merge = true");
    o.check(Some("success"), "");
    o
}

#[track_caller]
fn assert_held_up(o: &Opened, words: &[&str]) {
    o.m.settle();
    assert!(!o.pull.is_merged());
    assert_mentions(&o.m.ok("why 1"), words);
    assert_mentions(text(&o.m.item(1)["holdup"]), words);
}

#[test]
fn a_required_review_is_awaited_though_the_token_could_merge_without_it() {
    let o = green_and_wanted();
    o.shop.rule(|rules| rules.needs_approval = true);
    assert_held_up(&o, &["BLOCKED", "review is required"]);
    assert_mentions(&o.m.ok("status"), &["BLOCKED"]);
    assert_eq!(o.m.records("follow_up.held_up").len(), 1);
    o.pull.review("maintainer", "APPROVED", "", &[]);
    assert_eq!(o.m.reach(1, "done")["holdup"], json!(null));
}

#[test]
fn a_branch_that_must_be_up_to_date_is_not_merged_from_behind() {
    let o = green_and_wanted();
    o.shop.rule(|rules| rules.needs_up_to_date = true);
    o.shop.push(&[("newer.txt", "The base moves on.")]);
    assert_held_up(&o, &["BEHIND"]);
}

#[test]
fn the_first_method_that_the_repository_and_its_base_allow_is_used() {
    let o = green_and_wanted();
    o.shop.rule(|rules| rules.forbidden_methods = vec!["squash"]);
    o.shop.rule(|rules| rules.forbidden_on_base = vec!["merge"]);
    o.m.reach(1, "done");
    let tried = o.m.github.requests(MERGING);
    let methods: Vec<_> = tried.iter().map(|merge| merge.param("merge_method").unwrap()).collect();
    assert_eq!(methods, ["merge", "rebase"]);
}

#[test]
fn a_merge_queue_gets_each_head_once_and_its_reason_is_shown() {
    let o = green_and_wanted();
    o.shop.rule(|rules| rules.has_merge_queue = true);
    assert_held_up(&o, &["in the merge queue"]);
    assert!(o.pull.is_queued());

    o.pull.dequeue("failed_checks");
    assert_held_up(&o, &["taken out", "failed_checks"]);
    let is_mutation = |query: String| query.starts_with("mutation");
    let queries = o.m.github.requests(GRAPHQL);
    assert_eq!(queries.iter().filter(|one| is_mutation(one.param("query").unwrap())).count(), 1);

    o.shop.push_to(&o.pull.branch(), &[("by-hand.txt", "Mended.")]);
    o.check(Some("success"), "");
    o.m.tick_until("it is queued again", || o.pull.is_queued());
    o.pull.merge();
    o.m.reach(1, "done");
    assert!(o.m.github.requests(MERGING).is_empty());
}

#[test]
fn a_refused_merge_is_shown_in_githubs_words_until_it_goes_through() {
    let o = green_and_wanted();
    let refusal = Response::error(405, "Commits must have verified signatures.");
    o.m.github.fail(MERGING, Fault::Answer(refusal));
    assert_held_up(&o, &["verified signatures"]);
    o.m.github.heal();
    o.m.reach(1, "done");
}

#[test]
fn a_cancelled_check_is_shown_until_it_has_been_run_again() {
    let o = opened();
    o.check(Some("cancelled"), "");
    assert_held_up(&o, &["unit tests", "cancelled"]);
    o.check(Some("success"), "");
    o.m.tick_until("nothing holds it up", || o.m.item(1)["holdup"].is_null());
    assert!(o.m.launches_as("fix").is_empty());
}

#[test]
fn checks_that_were_all_skipped_merge_nothing() {
    let o = opened();
    o.m.set("follow_up.auto_merge = true");
    o.check(Some("skipped"), "");
    assert_held_up(&o, &["skipped"]);
    o.shop.report(&o.pull.head(), "lint", Some("success"), "");
    o.m.reach(1, "done");
}

#[test]
fn a_pull_request_that_is_refused_is_shown_until_someone_opens_one() {
    let m = Machine::new();
    leave(&m);
    let shop = m.project("shop");
    let refusal = Response::error(422, "Pull request creation is restricted.");
    m.github.fail("POST */pulls", Fault::Answer(refusal));
    let item = m.reach(shop.issue("Fix it"), "awaiting_review");
    m.settle();
    assert_mentions(&m.ok("why 1"), &["creation is restricted", item.branch()]);
    shop.pull_request(item.branch(), "Closes #1");
    m.tick_until("nothing holds it up", || m.item(1)["holdup"].is_null());
}
