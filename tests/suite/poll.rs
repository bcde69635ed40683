//! Which issues become work, and what finding them costs.

use crate::support::github::{API, LABEL, USER};
use crate::support::*;

#[test]
fn only_the_authors_open_labelled_issues_are_eligible() {
    let m = Machine::new();
    let shop = m.project("shop");
    let mine = shop.issue_by("ACME", "No body, and another case", None).label("Robot-Army");
    let strangers = shop.issue_by("stranger", "Not mine", Some("Hello.")).label(LABEL);
    let orphaned = shop.issue("By a deleted account").change(|issue| issue.author = None);
    shop.issue_by(USER, "Another label", None).label("bug");
    shop.issue("Closed").close();
    shop.push_to("topic", &[("a", "a")]);
    shop.pull_request("topic", "Not an issue.").label(LABEL);

    m.ok("poll");
    assert_eq!(m.items().len(), 3);
    assert_eq!(m.item(mine)["state"], "ready");
    assert_eq!([m.standing(&strangers), m.standing(orphaned)], ["discovered"; 2]);
    assert_mentions(&m.ok(format!("show {strangers}")), &["stranger"]);
}

#[test]
fn the_label_is_configurable_and_a_new_one_takes_effect_at_once() {
    let m = Machine::new();
    let issue = m.project("shop").issue_by(USER, "Fix it", None).label("go & do 🤖");
    m.ok("poll");
    assert!(m.items().is_empty());
    m.set("github.label = 'go & do 🤖'");
    m.ok("poll");
    assert_eq!(m.item(issue)["state"], "ready");
}

#[test]
fn an_issue_labelled_before_its_repository_was_onboarded_is_found() {
    let m = Machine::new();
    m.project("blog");
    let shop = m.github.create("acme/shop", "main", &[]);
    let issue = shop.issue("Fix it");
    m.ok("poll");
    m.onboard(shop);
    m.ok("poll");
    assert_eq!(m.item(issue)["state"], "ready");
}

#[test]
fn an_idle_poll_makes_at_most_two_conditional_requests_and_writes_no_record() {
    let m = Machine::new();
    let projects: Vec<Project> = (0..6).map(|n| m.project(&format!("shop{n}"))).collect();
    projects[0].issue("Known already");
    let listed =
        m.github.requests_during("GET /api/v3/repos/*/issues[?]*", || drop(m.ok("poll --all")));
    assert_eq!(listed.len(), projects.len());
    m.ok("poll");

    let records = m.log("").len();
    for _ in 0..8 {
        let requests = m.github.requests_during("*", || drop(m.ok("poll")));
        assert!(matches!(requests.len(), 1 | 2), "{requests:#?}");
        assert!(requests.iter().all(|request| request.status == 304), "{requests:#?}");
    }
    assert_eq!(m.log("").len(), records);

    let issue = projects[4].issue("New");
    m.ok("poll");
    assert_eq!(m.item(issue)["state"], "ready");
}

#[test]
fn a_repository_that_the_probe_misses_is_swept_and_then_listed_directly() {
    let m = Machine::new();
    let projects: Vec<Project> = (0..4).map(|n| m.project(&format!("shop{n}"))).collect();
    projects[2].unlist();
    m.ok("poll --all");
    let first = projects[2].issue("Found by the sweep");
    projects.iter().for_each(|_| drop(m.ok("poll")));
    assert_eq!(m.item(first)["state"], "ready");

    for _ in 0..2 {
        let later = projects[2].issue("Found at once");
        m.ok("poll");
        assert_eq!(m.item(later)["state"], "ready");
    }
}

#[test]
fn every_request_names_the_api_version() {
    let m = Machine::new();
    m.started(m.project("shop").issue("Fix it"));
    for request in m.github.requests(API) {
        assert_eq!(
            request.header("x-github-api-version"),
            Some("2022-11-28"),
            "{}",
            request.target
        );
    }
}

#[test]
fn all_of_230_issues_are_found_though_a_page_fails_and_none_is_taken_for_gone() {
    let m = Machine::new();
    let shop = m.project("shop");
    let issues: Vec<Issue> = (0..230).map(|_| shop.issue("Fix it")).collect();
    let queued = || {
        m.items()
            .iter()
            .filter(|item| item["state"] == "ready" && item["hold"] != "not_labelled")
            .count()
    };

    m.github.fail("GET *[?&]page=2*", Fault::status(502));
    m.cli("poll").exits(1);
    m.github.heal();
    eventually("all are found", || {
        m.ok("poll");
        queued() == 230
    });

    issues[0].comment(USER, "This moves it to the first page.");
    m.github.fail("GET *[?&]page=2*", Fault::status(502));
    m.cli("poll --all").exits(1);
    assert_eq!(queued(), 230);
}

#[test]
fn an_issue_that_loses_its_label_waits_until_it_has_it_again() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.ok("poll");
    issue.unlabel();
    m.reach(&issue, "not_labelled");
    assert_eq!(m.session_count(), 0);
    issue.label(LABEL);
    m.reach(&issue, "active");
}

#[test]
fn one_bad_repository_or_reply_does_not_stop_the_pass() {
    let m = Machine::new();
    let [gone, _, good] = ["a-gone", "b-garbled", "c-good"].map(|name| m.project(name));
    gone.vanish();
    m.github.fail("GET */b-garbled/issues*", Fault::Answer(http::Response::new(200, "<html>")));
    let issue = good.issue("Fix it");
    assert_mentions(&m.cli("poll --all").exits(1).stderr, &["a-gone", "b-garbled"]);
    assert_eq!(m.item(issue)["state"], "ready");
}

#[test]
fn a_renamed_repository_is_followed_with_the_token() {
    let m = Machine::new();
    m.project("shop");
    m.github.create("acme/store", "main", &[]).issue("Fix it");
    let now_at = format!("{}/api/v3/repos/acme/store/issues?labels={LABEL}", m.github.url());
    let moved = http::Response::error(301, "Moved Permanently").with("Location", now_at);
    m.github.fail("GET */acme/shop/issues*", Fault::Answer(moved));
    m.ok("poll --all");
    assert_eq!(m.item("acme/shop#1")["state"], "ready");
}

#[test]
fn items_found_together_are_numbered_oldest_first() {
    let m = Machine::new();
    let shop = m.project("shop");
    let issues = ["One", "Two", "Three"].map(|title| shop.issue(title));
    m.ok("poll");
    assert_eq!(issues.map(|issue| m.item(issue)["id"].clone()), [1, 2, 3]);
}
