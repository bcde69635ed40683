//! "Could not ask" is never "no", and nothing is said twice.

use time::OffsetDateTime;

use crate::support::github::{API, GIT, GRAPHQL};
use crate::support::http::Response;
use crate::support::*;

const COMMENTING: &str = "POST */comments";

fn queued(m: &Machine) -> Issue {
    let issue = m.project("shop").issue("Fix it");
    m.ok("poll");
    issue
}

fn is_delivered(m: &Machine) -> bool {
    m.records("github.comment").iter().any(|record| record["outcome"] == "ok")
}

#[test]
fn an_item_waits_as_unreachable_while_github_or_the_remote_cannot_be_asked() {
    let limited =
        json!({ "data": null, "errors": [{ "type": "SERVICE_UNAVAILABLE", "message": "No" }] });
    for (pattern, fault) in [
        (API, Fault::status(502)),
        (API, Fault::HangUp),
        (GRAPHQL, Fault::Answer(Response::json(200, &limited))),
        (GIT, Fault::status(503)),
    ] {
        let m = Machine::new();
        let issue = queued(&m);
        m.github.fail(pattern, fault);
        m.cli("dispatch").output();
        assert_eq!(m.standing(&issue), "unreachable", "{pattern}");
        assert_eq!(m.session_count(), 0);
        m.github.heal();
        m.reach(&issue, "active");
    }
}

#[test]
fn a_failed_read_is_retried_and_the_retry_is_recorded() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.set("github.max_retries = 1");
    m.github.fail_times(1, API, Fault::status(502));
    m.ok("poll");
    assert_eq!(m.item(issue)["state"], "ready");
    assert_eq!(m.records("github.retry").len(), 1);
}

#[test]
fn a_request_that_hangs_is_given_up() {
    let m = Machine::new();
    m.project("shop");
    m.set("github.timeout_seconds = 1");
    m.github.fail_times(1, API, Fault::Stall);
    m.cli("poll").exits(1);
}

#[test]
fn after_a_rate_limit_no_command_asks_again() {
    let in_an_hour = OffsetDateTime::now_utc().unix_timestamp() + 3600;
    for limited in [
        Response::error(429, "Slow down").with("Retry-After", 3600),
        Response::error(403, "API rate limit exceeded")
            .with("X-RateLimit-Remaining", 0)
            .with("X-RateLimit-Reset", in_an_hour),
        Response::error(403, "You have exceeded a secondary rate limit"),
    ] {
        let m = Machine::new();
        m.project("shop").issue("Fix it");
        m.set("github.max_retries = 4");
        m.github.fail_times(1, API, Fault::Answer(limited));
        let requests = m.github.requests_during(API, || {
            m.try_tick();
            m.try_tick();
            assert_mentions(&m.cli("prompt acme/shop 1").exits(1).stderr, &["wait until"]);
        });
        assert_eq!(requests.len(), 1);
    }
}

#[test]
fn a_rate_limit_reported_inside_a_graphql_reply_is_honoured_too() {
    let m = Machine::new();
    let issue = queued(&m);
    let limited =
        json!({ "errors": [{ "type": "RATE_LIMITED", "message": "API rate limit exceeded" }] });
    m.github.fail_times(1, GRAPHQL, Fault::Answer(Response::json(200, &limited)));
    let requests = m.github.requests_during(GRAPHQL, || (0..2).for_each(|_| m.try_tick()));
    assert_eq!((requests.len(), m.standing(issue).as_str()), (1, "unreachable"));
}

#[test]
fn work_resumes_when_the_rate_limit_has_passed() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.github.fail_times(1, API, Fault::Answer(Response::error(429, "Wait").with("Retry-After", 1)));
    m.reach(issue, "active");
}

#[test]
fn a_missing_permission_is_not_taken_for_a_rate_limit() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    let forbidden = Response::error(403, "Resource not accessible by personal access token");
    m.github.fail(API, Fault::Answer(forbidden));
    assert_mentions(&m.cli("poll").exits(1).stderr, &["not accessible"]);
    m.github.heal();
    m.reach(issue, "active");
}

#[test]
fn an_outage_ends_nothing_and_exits_are_still_applied() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    m.github.fail("*", Fault::status(500));
    m.cli("reconcile").exits(1);
    assert_eq!(m.standing(&issue), "active");
    launch.finish();
    m.reach(&issue, "awaiting_review");
}

#[test]
fn the_comment_is_posted_once_whether_the_request_or_its_reply_is_lost() {
    for fault in [Fault::HangUp, Fault::status(502), Fault::LoseReply] {
        let m = Machine::new();
        m.set("github.max_retries = 4");
        let issue = queued(&m);
        m.github.fail_times(1, COMMENTING, fault);
        m.reach(&issue, "active");
        m.tick_until("the comment is known to have arrived", || is_delivered(&m));
        m.ok("drain");
        assert_eq!(issue.comments().len(), 1);
    }
}

#[test]
fn the_comment_is_posted_once_when_its_poster_is_killed_awaiting_the_reply() {
    let m = Machine::new();
    let issue = queued(&m);
    (0..120).for_each(|_| issue.comment("chatty", "This pushes ours to a later page."));
    m.github.fail_times(1, COMMENTING, Fault::StallReply);
    let _tick = m.cli("run --once").spawn();
    eventually("the comment arrives", || issue.comments().len() == 121);
    m.lose_power();

    m.tick_until("the comment is known to have arrived", || is_delivered(&m));
    m.ok("drain");
    assert_eq!(issue.comments().len(), 121);
}
