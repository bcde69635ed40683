//! Reaching GitHub: its budgets, SSO, a token from `gh`, and proxies.

use std::fs;

use crate::support::github::{API, GRAPHQL, TOKEN};
use crate::support::http::{Response, Server};
use crate::support::*;

#[test]
fn issues_are_still_found_when_the_graphql_budget_is_spent() {
    let m = Machine::new();
    let shop = m.project("shop");
    m.started(shop.issue("Fix it"));
    m.github.spend("graphql");
    let queries = m.github.requests_during(GRAPHQL, || {
        m.try_tick();
        shop.issue("And this");
        m.try_tick();
    });
    assert_eq!((queries.len(), m.items().len()), (1, 2));
}

#[test]
fn work_is_still_followed_when_the_rest_budget_is_spent() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.started(&issue);
    m.settle();
    m.github.spend("core");
    let requests = m.github.requests_during("* /api/v3/*", || {
        m.try_tick();
        issue.close();
        m.reach(&issue, "done");
    });
    assert_eq!(requests.len(), 1);
}

#[test]
fn a_repository_behind_sso_keeps_no_other_from_being_followed() {
    let m = Machine::new();
    m.script("exit");
    let (corp, shop) = (m.project("corp"), m.project("shop"));
    let issues = [corp.issue("Hidden"), shop.issue("Fix it")];
    let state = |key| text(&m.item(format!("acme/{key}#1"))["state"]).to_owned();
    let states = || ["corp", "shop"].map(state);
    m.tick_until("both await review", || {
        m.items().len() == 2 && states() == ["awaiting_review"; 2]
    });

    corp.rule(|rules| rules.needs_sso = true);
    for issue in &issues {
        issue.close();
    }
    m.try_tick();
    assert_eq!(states(), ["awaiting_review", "done"]);
    corp.rule(|rules| rules.needs_sso = false);
    m.tick_until("both are done", || states() == ["done"; 2]);
}

#[test]
fn an_issue_that_a_bot_wrote_starts_if_that_bot_is_the_author() {
    let m = Machine::new();
    let shop = m.project("shop");
    m.set("github.author = 'planner[bot]'");
    m.started(shop.issue_by("planner[bot]", "Fix it", None).label(github::LABEL));
}

/// A `gh` that is logged in, and counts how often it is asked for its token.
fn with_gh() -> Machine {
    let m = Machine::new();
    m.project("shop");
    m.remove_env("GITHUB_TOKEN");
    m.install(
        "gh",
        &format!(
            r#"[ -e ~/logged-out ] && exit 1
            [ "$1" = config ] && echo acme && exit
            echo >>~/asked
            [ ! -e ~/locked ] && echo {TOKEN}"#
        ),
    );
    m
}

fn times_asked(m: &Machine) -> usize {
    read(m.home.join("asked")).len()
}

/// As `gh` does whenever its login changes.
fn rewrite_hosts(m: &Machine) {
    write(m.home.join(".config/gh/hosts.yml"), "");
}

#[test]
fn gh_is_asked_again_only_when_its_login_changes_or_its_token_is_refused() {
    let m = with_gh();
    m.ok("poll");
    m.ok("poll");
    assert_eq!(times_asked(&m), 1);
    assert_not_stored(&m.home, TOKEN);

    m.github.fail_times(1, API, Fault::Answer(Response::error(401, "Bad credentials")));
    m.cli("poll").output();
    m.ok("poll --all");
    assert_eq!(times_asked(&m), 2);

    rewrite_hosts(&m);
    m.ok("poll --all");
    assert_eq!(times_asked(&m), 3);
}

#[test]
fn a_locked_keyring_is_named_and_stops_nothing_once_the_token_is_known() {
    let m = with_gh();
    write(m.home.join("locked"), "");
    assert_mentions(&m.cli("poll").output().stderr, &["logged in as acme", "keyring"]);
    fs::remove_file(m.home.join("locked")).unwrap();
    m.ok("poll --all");

    write(m.home.join("locked"), "");
    rewrite_hosts(&m);
    m.ok("poll --all");

    write(m.home.join("logged-out"), "");
    rewrite_hosts(&m);
    assert_mentions(&m.cli("poll --all").output().stderr, &["gh auth login"]);
    assert_not_stored(&m.runtime, TOKEN);
}

#[test]
fn https_proxy_wins_over_all_proxy() {
    let m = Machine::new();
    m.project("shop");
    let proxy = Server::start(|_| Some(Response::new(403, "")));
    m.remove_env("NO_PROXY");
    m.set_env("ALL_PROXY", &m.github.url().replace("http:", "socks5:"));
    m.set_env("https_proxy", proxy.url());
    assert!(m.github.requests_during(API, || drop(m.cli("poll").output())).is_empty());
    assert!(!proxy.requests("CONNECT *").is_empty());
}
