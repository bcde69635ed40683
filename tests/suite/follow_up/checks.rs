//! Red checks go back to the agent.

use super::*;
use crate::support::github::{API, GRAPHQL, TOKEN, Token};
use crate::support::http::{Response, Server};

#[test]
fn a_red_check_goes_back_once_with_its_name_and_the_telling_part_of_its_log() {
    let o = opened();
    let noise = "Compiling something\n".repeat(20_000);
    o.shop.report(&o.pull.head(), "spelling", Some("success"), "All is well.");
    o.check(Some("failure"), &format!("{noise}\x1b[31merror: 2 is not 3\x1b[0m\n{noise}"));
    o.await_push();
    o.assert_at_rest();

    let [fix] = &o.m.launches_as("fix")[..] else { panic!("not one fix") };
    assert_eq!(fix.folder, o.m.nth_launch(1).folder);
    ["unit tests", "error: 2 is not 3"].iter().for_each(|text| assert_fenced(&fix.prompt, text));
    assert_omits(&fix.prompt, &["All is well.", "\x1b"]);
    assert_eq!(o.shop.pull_requests().len(), 1);
}

#[test]
fn pending_checks_results_for_an_older_commit_and_ci_turned_off_start_nothing() {
    let o = opened();
    o.check(None, "");
    o.assert_at_rest();
    o.check(Some("failure"), "Old news.");
    o.shop.push_to(&o.pull.branch(), &[("by-hand.txt", "Mended.")]);
    o.assert_at_rest();
    o.m.set("follow_up.ci = false");
    o.check(Some("failure"), "Not wanted.");
    o.assert_at_rest();
}

#[test]
fn a_fix_that_changes_nothing_is_not_asked_for_again() {
    let o = opened();
    o.m.script_for(Cue::Role("fix"), "true");
    o.check(Some("failure"), "error: flaky");
    o.m.tick_until("a fix starts", || !o.m.launches_as("fix").is_empty());
    o.m.reach(1, "awaiting_review");
    o.assert_at_rest();
}

#[test]
fn after_max_rounds_the_user_is_told_once() {
    let o = opened();
    for _ in 0..2 {
        o.check(Some("failure"), "error: still");
        o.await_push();
    }
    let webhook = o.m.webhook();
    o.m.set("notifications.events = ['needs_input', 'failure']");
    o.check(Some("failure"), "error: still");
    o.assert_at_rest();
    assert_eq!(webhook.kinds().len(), 1);
    assert_mentions(&o.m.ok("why 1"), &["needs you", "max_rounds"]);
}

#[test]
fn a_fix_passes_the_gates_before_it_is_pushed_and_keeps_what_others_pushed() {
    let o = opened();
    let by_hand = o.shop.push_to(&o.pull.branch(), &[("by-hand.txt", "A touch.")]);
    o.m.set("build.gates = ['! test -f broken']");
    o.m.script_for(
        Cue::Role("fix"),
        "if [ -f broken ]; then git rm -q broken; save fix.txt; else save broken; fi",
    );
    o.check(Some("failure"), "error: 2 is not 3");
    o.await_push();
    let files = git(&o.shop.folder, &["ls-tree", "--name-only", &o.pull.head()]);
    assert_eq!(files, "1.txt\nREADME\nby-hand.txt\nfix.txt");
    git(&o.shop.folder, &["merge-base", "--is-ancestor", &by_hand, &o.pull.head()]);
}

#[test]
fn a_fix_waits_for_a_slot() {
    let o = opened();
    o.m.script("work");
    let other = o.shop.issue("Takes the only slot");
    o.m.started(&other);
    o.check(Some("failure"), "error: 2 is not 3");
    o.m.settle();
    assert_eq!(o.m.item(1).sessions().len(), 1);
    o.m.ok(format!("cancel {other} --yes"));
    o.await_push();
}

#[test]
fn a_log_on_another_host_is_fetched_without_the_token() {
    let o = opened();
    let storage = Server::start(|_| Some(Response::new(200, "error: kept elsewhere")));
    let moved = Response::new(302, "").with("Location", format!("{}/signed", storage.url()));
    o.m.github.fail("GET */logs", Fault::Answer(moved));
    o.check(Some("failure"), "");
    o.await_push();
    assert_mentions(&o.m.launches_as("fix")[0].prompt, &["kept elsewhere"]);
    assert_omits(&format!("{:?}", storage.requests("*")), &[TOKEN]);
}

#[test]
fn a_log_host_that_is_blocked_or_busy_neither_hides_the_failure_nor_rests_github() {
    for fault in [Fault::HangUp, Fault::status(429)] {
        let o = opened();
        let storage = Server::start(|_| None);
        storage.fail("*", fault);
        let moved = Response::new(302, "").with("Location", format!("{}/signed", storage.url()));
        o.m.github.fail("GET */logs", Fault::Answer(moved));
        o.check(Some("failure"), "");
        o.await_push();
        assert_mentions(&o.m.launches_as("fix")[0].prompt, &["unit tests", "not to be had"]);
    }
}

#[test]
fn only_the_newest_run_of_a_check_counts() {
    let o = opened();
    o.m.set("follow_up.auto_merge = true");
    for conclusion in ["failure", "cancelled", "success"] {
        o.check(Some(conclusion), "");
    }
    o.m.reach(1, "done");
    assert!(o.m.launches_as("fix").is_empty());
}

#[test]
fn a_job_of_the_same_name_in_another_workflow_is_another_check() {
    let o = opened();
    o.shop.report_in("Nightly", &o.pull.head(), "unit tests", Some("failure"), "error: at night");
    o.check(Some("success"), "");
    o.await_push();
    assert_mentions(&o.m.launches_as("fix")[0].prompt, &["at night"]);
}

#[test]
fn a_fine_grained_token_goes_by_the_summary_of_the_checks() {
    let o = opened();
    o.m.github.issue_token(Token::FineGrained);
    o.m.set("follow_up.auto_merge = true");
    o.check(Some("failure"), "");
    o.await_push();
    o.check(Some("success"), "");
    o.m.reach(1, "done");
}

#[test]
fn a_log_that_has_expired_does_not_hide_the_failure() {
    let o = opened();
    o.m.github.fail("GET */logs", Fault::status(410));
    o.check(Some("timed_out"), "");
    o.await_push();
    assert_mentions(&o.m.launches_as("fix")[0].prompt, &["unit tests"]);
}

#[test]
fn watching_a_pull_request_costs_no_request_beyond_the_one_query() {
    let o = opened();
    o.check(Some("success"), "");
    o.m.tick();
    let requests = o.m.github.requests_during(API, || drop(o.m.ok("reconcile")));
    assert!(requests.len() == 1 && requests[0].matches(GRAPHQL), "{requests:#?}");
}

/// An interactive agent has opened a pull request whose check is red, and then does this.
fn red_while(then: &str) -> (Machine, Launch) {
    let m = Machine::new();
    m.set("daemon.idle_seconds = 2");
    m.script(&format!("save a; publish; touch pushed; {then}"));
    let shop = m.project("shop");
    let launch = m.started(shop.issue("Fix it"));
    launch.wrote("pushed");
    let pull = shop.pull_request(m.item(1).branch(), "Closes #1");
    shop.report(&pull.head(), "unit tests", Some("failure"), "error: 2 is not 3");
    (m, launch)
}

#[test]
fn the_message_waits_while_an_open_session_works_and_is_then_typed_into_it() {
    let (m, launch) = red_while(
        "stty raw -echo; cat </dev/tty >~/heard & until [ -e ~/rest ]; do echo busy; sleep 0.1; done; work",
    );
    let heard = || std::fs::read_to_string(m.home.join("heard")).unwrap_or_default();
    m.settle();
    assert_eq!(heard(), "");
    write(m.home.join("rest"), "");
    m.tick_until("the message is typed", || heard().contains("2 is not 3"));
    m.settle();
    assert_eq!((heard().matches("2 is not 3").count(), m.session_count()), (1, 1));
    assert!(launch.process.is_alive());
}

#[test]
fn the_message_is_not_typed_at_a_question_that_enter_would_answer() {
    let (m, _) = red_while("echo 'Run it? (y/n)'; stty raw -echo; cat </dev/tty >~/heard & work");
    m.tick_until("the agent waits", || m.item(1)["phase"] == "waiting");
    m.settle();
    assert_mentions(&m.ok("log --action follow_up.queued"), &["checks"]);
    assert_omits(&m.ok("log"), &["follow_up.typed"]);
    assert_eq!(read(m.home.join("heard")), "");
}

#[test]
fn after_an_interactive_session_has_ended_a_fix_starts_in_its_worktree() {
    let (m, launch) = red_while("true");
    m.tick_until("a fix starts", || !m.launches_as("fix").is_empty());
    let fix = m.nth_launch(2);
    assert_eq!(fix.folder, launch.folder);
    assert_mentions(&fix.prompt, &["2 is not 3", "push"]);
}
