//! The forge, Trello and the channels.

use super::*;
use crate::support::github::API;

#[test]
fn a_dead_token_is_on_every_screen_and_is_told_once_and_so_is_its_end() {
    let m = Machine::new();
    let webhook = m.webhook();
    m.set("notifications.events = ['failure']");
    let issue = m.project("shop").issue("Fix it");
    m.github.fail(API, Fault::status(401));
    m.cli("run --once").exits(1);
    assert_eq!(troubles(&m), ["forge github token_refused"]);

    let status = m.ok("status");
    assert!(status.starts_with("Trouble"), "{status}");
    assert_omits(&status, &["Label an issue"]);
    for screen in [status, m.ok("why"), m.ok("repos"), m.cli("health").exits(4).stdout] {
        assert_mentions(&screen, &["does not accept the token"]);
    }
    assert_mentions(&m.cli("doctor").exits(4).stdout, &["trouble github"]);
    assert_eq!(m.json("repos")["repos"][0]["troubles"][0]["needs_person"], true);
    let web = m.serve();
    for path in ["/", "/queue", "/repos", "/cards", "/log"] {
        assert_mentions(&web.page(path), &["does not accept the token"]);
        assert_omits(&web.page(path), &["Nothing needs you", "Nothing is queued"]);
    }

    await_failed_probe(&m);
    m.cli("health --notify").exits(4);
    assert_eq!(webhook.kinds(), ["failure"]);

    m.github.heal();
    m.reach(&issue, "active");
    assert!(troubles(&m).is_empty());
    m.tick();
    assert_mentions(&titles(&webhook).join("\n"), &["Trouble with github", "is over"]);
    assert_eq!(webhook.kinds(), ["failure"; 2]);
    m.ok("health");
}

#[test]
fn an_outage_alarms_only_once_it_has_lasted_and_waiting_for_it_is_no_failure() {
    let m = Machine::new();
    let webhook = m.webhook();
    m.set("notifications.events = ['failure']");
    m.set_clock("+0");
    for name in ["shop", "blog", "wiki"] {
        m.project(name);
    }
    m.github.fail(API, Fault::status(502));
    m.cli("run --once").exits(1);
    assert_eq!(troubles(&m), ["forge github unreachable"]);
    m.ok("health");

    for hours in 1..8 {
        m.set_clock(&format!("+{hours}h"));
        let requests = m.github.requests_during(API, || drop(m.cli("run --once").exits(1)));
        assert!(requests.len() <= 2, "one probe serves every repository");
    }
    assert!(m.github.requests_during(API, || m.tick()).is_empty());
    assert_eq!(m.cli("health --json").exits(4).json()["verdict"], "trouble");
    assert_eq!(webhook.kinds(), ["failure"]);
}

#[test]
fn without_the_failure_event_health_tells_of_a_trouble_once() {
    let m = Machine::new();
    let webhook = m.webhook();
    m.project("shop");
    m.github.fail(API, Fault::status(401));
    m.try_tick();
    for _ in 0..2 {
        m.cli("health --notify").exits(4);
    }
    assert_eq!(webhook.kinds(), ["health"]);
}

#[test]
fn a_dead_token_holds_no_local_backlog() {
    let m = Machine::new();
    m.project("shop");
    m.github.fail(API, Fault::status(401));
    m.notes(&todo(&["US-1 A"]));
    await_trouble(&m, "forge github token_refused");
    m.reach("local:notes#US-1", "active");
    assert!(list(&m.json("repos")["repos"][1]["troubles"]).is_empty());
}

#[test]
fn a_trello_board_that_cannot_be_read_is_not_called_empty() {
    let m = Machine::new();
    m.project("shop");
    let trello = m.trello();
    trello.fail("*", Fault::status(401));
    await_trouble(&m, "forge trello token_refused");
    assert_mentions(&m.serve().page("/cards"), &["The board cannot be read"]);
    trello.heal();
    m.tick_until("it lifts", || troubles(&m).is_empty());
}

#[test]
fn a_trello_read_that_a_rate_limit_holds_back_lifts_no_trouble() {
    let m = Machine::new();
    m.project("shop");
    let trello = m.trello();
    let limit = http::Response::error(429, "Slow down").with("Retry-After", 600);
    trello.fail("*", Fault::Answer(limit));
    m.cli("poll --all").exits(1);
    let before = troubles(&m);
    assert_eq!(before.len(), 1);

    m.ok("rescan");
    assert_eq!(troubles(&m), before);
    assert_eq!(trello.requests("*").len(), 1);
}

/// Has a notice sent to a webhook that answers with this status.
fn lose_webhook(m: &Machine, status: u16) -> inbox::Inbox {
    let webhook = m.webhook();
    m.set("notifications.events = ['dispatch']");
    m.set_clock("+0");
    m.notes(&todo(&["US-1 A"]));
    webhook.fail("*", Fault::status(status));
    await_trouble(m, "machine webhook webhook_gone");
    webhook
}

#[test]
fn a_webhook_that_is_gone_gets_nothing_more_until_health_gets_through() {
    let m = Machine::offline();
    let webhook = lose_webhook(&m, 404);
    webhook.heal();
    m.set_clock("+1h");
    m.settle();
    m.cli("drain").exits(1);
    assert_eq!(webhook.requests("*").len(), 1);

    m.cli("health --notify").exits(4);
    assert!(troubles(&m).is_empty());
    assert_eq!(webhook.kinds()[0], "dispatch");
}

#[test]
fn a_new_url_gets_what_the_webhook_that_is_gone_did_not() {
    let m = Machine::offline();
    let old = lose_webhook(&m, 410);
    let new = m.webhook();
    m.tick_until("it arrives", || new.kinds() == ["dispatch"]);
    assert_eq!((old.requests("*").len(), troubles(&m).len()), (1, 0));
}
