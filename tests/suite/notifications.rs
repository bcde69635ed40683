//! Being told, by webhook, ntfy and Pushover.

use crate::support::inbox::{
    NTFY_TOKEN, NTFY_TOPIC, PUSHOVER_TOKEN, PUSHOVER_USER, WEBHOOK_SECRET,
};
use crate::support::*;

/// Fails an item, and leaves the rest to the test.
fn fail_an_item(m: &Machine, title: &str) -> Issue {
    m.set("notifications.events = ['failure']");
    m.script("exit 1");
    let issue = m.project("shop").issue(title);
    m.reach(&issue, "failed");
    issue
}

#[test]
fn only_the_chosen_events_are_sent_each_once() {
    let m = Machine::new();
    let webhook = m.webhook();
    m.set(
        "notifications.events = ['dispatch', 'needs_input', 'completion']\ndaemon.idle_seconds = 1",
    );
    m.script("echo 'Shall I go on?'; work");
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    let launch = m.started(&issue);
    m.tick_until("the wait is reported", || webhook.kinds().len() == 2);
    m.settle();
    launch.finish();
    m.reach(&issue, "awaiting_review");
    m.script("exit 1");
    m.reach(shop.issue("Fails unannounced"), "failed");
    m.settle();
    assert_eq!(webhook.kinds(), ["dispatch", "needs_input", "completion", "dispatch"]);
}

#[test]
fn a_message_has_its_six_fields_suits_slack_and_discord_and_pings_nobody() {
    let m = Machine::new();
    let webhook = m.webhook();
    let issue = fail_an_item(&m, &format!("<!channel> @everyone {}", "long ".repeat(500)));
    m.ok("drain");
    let [message] = &webhook.messages()[..] else { panic!("{:?}", webhook.messages()) };
    assert_eq!([&message["kind"], &message["repo_key"]], ["failure", "acme/shop"]);
    assert_eq!((&message["item_id"], text(&message["url"])), (&json!(1), issue.url().as_str()));
    assert!(message["title"].is_string() && message["detail"].is_string());
    assert_omits(text(&message["text"]), &["<!channel>"]);
    assert!((1..=2000).contains(&text(&message["content"]).chars().count()));
    assert_eq!(message["allowed_mentions"]["parse"], json!([]));
}

#[test]
fn pushover_gets_a_message_within_its_limits() {
    let m = Machine::new();
    let pushover = m.pushover();
    m.set("hooks.post_create = [{ run = 'seq 5000; false' }]");
    let issue = fail_an_item(&m, &"修".repeat(256));
    m.ok("drain");
    let [message] = &pushover.accepted()[..] else { panic!("{:?}", pushover.requests("*")) };
    assert_eq!(message.param("url"), Some(issue.url()));
}

#[test]
fn ntfy_gets_a_readable_message_within_its_limits() {
    let m = Machine::new();
    let ntfy = m.ntfy();
    m.set(&format!("hooks.post_create = [{{ run = 'echo {}; false' }}]", "😀".repeat(3000)));
    let issue = fail_an_item(&m, &format!("Réparer {}", "😀".repeat(240)));
    m.ok("drain");
    let [message] = &ntfy.messages()[..] else { panic!("{:?}", ntfy.requests("*")) };
    assert_eq!([text(&message["topic"]), text(&message["click"])], [NTFY_TOPIC, &issue.url()]);
    assert_mentions(text(&message["title"]), &["failure", "acme/shop", "Réparer 😀"]);
    assert_mentions(text(&message["message"]), &["😀"]);
}

#[test]
fn a_message_waits_while_ntfy_refuses_the_token_and_no_secret_is_stored() {
    let m = Machine::new();
    let ntfy = m.ntfy();
    let token_file = m.home.join("ntfy-token");
    files::write_secret(&token_file, "tk_expired");
    fail_an_item(&m, "Fix it");
    assert_mentions(&m.cli("drain").exits(1).stderr, &["ntfy", "401"]);

    files::write_secret(&token_file, NTFY_TOKEN);
    m.ok("drain");
    m.ok("drain");
    assert_eq!(ntfy.accepted().len(), 3, "the item's failure, then ntfy's trouble and its end");
    for secret in [NTFY_TOKEN, NTFY_TOPIC] {
        files::assert_not_stored(&m.state, secret);
    }
}

#[test]
fn an_outage_delays_a_message_on_one_channel_only_and_leaks_no_secret() {
    let m = Machine::new();
    let (webhook, pushover) = (m.webhook(), m.pushover());
    webhook.fail("*", Fault::HangUp);
    fail_an_item(&m, "Fix it");
    let said = m.cli("drain").output().said();
    assert_eq!((webhook.accepted().len(), pushover.accepted().len()), (0, 1));

    webhook.heal();
    m.ok("drain");
    assert_eq!((webhook.accepted().len(), pushover.accepted().len()), (1, 1));
    let log = m.ok("log --json");
    assert_mentions(&log, &["notify.channel"]);
    assert_omits(&(said + &log), &[WEBHOOK_SECRET, PUSHOVER_TOKEN, PUSHOVER_USER]);
}

#[test]
fn the_passes_retry_unaided_after_a_back_off() {
    let m = Machine::new();
    let webhook = m.webhook();
    webhook.fail_times(1, "*", Fault::status(503));
    fail_an_item(&m, "Fix it");
    m.tick_until("the message arrives", || webhook.kinds() == ["failure"]);
}

#[test]
fn pushover_is_never_asked_again_after_a_refusal() {
    let m = Machine::new();
    let pushover = m.pushover();
    pushover.fail("*", Fault::status(400));
    fail_an_item(&m, "Fix it");
    (0..3).for_each(|_| drop(m.cli("drain").output()));
    assert_eq!(pushover.requests("*").len(), 1);
}

#[test]
fn a_crash_while_sending_loses_nothing() {
    let m = Machine::new();
    let webhook = m.webhook();
    m.set("notifications.events = ['completion']");
    let launch = m.started(m.project("shop").issue("Fix it"));
    webhook.fail("*", Fault::Stall);
    let wrapper = launch.wrapper();
    launch.finish();
    wrapper.wait_until_gone();
    let _drain = m.cli("drain").spawn();
    webhook.await_request("*");
    m.lose_power();

    let after_the_crash = m.webhook();
    m.ok("drain");
    assert_eq!(after_the_crash.kinds(), ["completion"]);
    assert_eq!(m.standing(1), "awaiting_review");
}

#[test]
fn past_max_per_cycle_the_rest_wait() {
    let m = Machine::new();
    let webhook = m.webhook();
    m.set("notifications = { events = ['completion'], max_per_cycle = 2 }");
    m.set_for("acme/shop", "max_sessions = 3");
    let shop = m.project("shop");
    let launches = ["One", "Two", "Three"].map(|title| m.started(shop.issue(title)));
    launches.iter().for_each(Launch::finish);
    eventually("the sessions end", || m.processes().is_empty());
    for total in [2, 3, 3] {
        m.ok("reconcile");
        assert_eq!(webhook.accepted().len(), total);
    }
}
