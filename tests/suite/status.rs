//! `status` and `show`.

use crate::support::*;

#[test]
fn an_item_has_every_documented_field_and_null_where_there_is_nothing() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Fix it");
    m.ok("poll");
    let status = m.json("status");
    assert_eq!(status["paused"], false);
    let expected = json!({
        "id": 1, "repo_key": "acme/shop", "source": "github", "ref": "1", "title": "Fix it",
        "url": issue.url(), "state": "ready", "hold": null, "failure_reason": null, "branch": null,
        "worktree_path": null, "cleanup_state": null, "phase": null, "speckit_phase": null,
        "simulated": false,
    });
    let shown = m.item(1);
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!([status["items"][0].get(field), shown.get(field)], [Some(value); 2], "{field}");
    }
    assert_eq!([&shown["sessions"], &shown["pull_requests"]], [&json!([]); 2]);
    assert_eq!(m.item(issue), shown);
}

#[test]
fn status_can_be_narrowed_to_a_state_or_a_repository() {
    let m = Machine::new();
    let (shop, blog) = (m.project("shop"), m.project("blog"));
    let _ = [shop.issue("Running"), shop.issue("Waiting"), blog.issue("Elsewhere")];
    m.tick();
    let titles = |filter: &str| -> Vec<Value> {
        list(&m.json(format!("status {filter}"))["items"])
            .iter()
            .map(|item| item["title"].clone())
            .collect()
    };
    assert_eq!(titles("--state ready"), ["Waiting"]);
    assert_eq!(titles("--repo acme/blog"), ["Elsewhere"]);
    m.cli("status --state sleepy").exits(2);
}

#[test]
fn an_unknown_item_is_refused() {
    let m = Machine::new();
    m.project("shop");
    for id in ["7", "acme/shop#7", "acme/blog#1"] {
        assert_mentions(&m.refused(format!("show {id}")), &[id]);
    }
}

#[test]
fn outside_text_cannot_drive_the_terminal() {
    let m = Machine::new();
    m.set(r#"hooks.post_create = [{ run = 'printf "\033]0;title\007"; false' }]"#);
    m.reach(m.project("shop").issue("Clear\x1b[2J\u{9b}2J\rthe screen"), "failed");
    for words in ["status", "show 1", "log"] {
        assert_omits(&m.ok(words), &["\x1b", "\u{9b}", "\x07", "\r"]);
    }
    assert_mentions(&m.ok("status"), &["Clear", "failed"]);
}

#[test]
fn looking_needs_no_token_and_no_network() {
    let m = Machine::new();
    m.started(m.project("shop").issue("Fix it"));
    m.remove_env("GITHUB_TOKEN");
    let look = || {
        ["status", "show 1", "repos", "anomalies", "log"].iter().for_each(|words| drop(m.ok(words)))
    };
    assert!(m.github.requests_during("*", look).is_empty());
}

#[test]
fn with_nothing_onboarded_status_and_run_say_what_to_do_first() {
    let m = Machine::new();
    assert_mentions(&m.ok("status"), &["robot-army onboard"]);
    assert_mentions(text(&m.json("status")["first_step"]), &["robot-army onboard"]);
    assert_mentions(&m.cli("run --once").exits(0).said(), &["robot-army onboard"]);
    assert_mentions(&m.serve().page("/"), &["No repository is onboarded"]);
    let run = m.cli("run").spawn();
    eventually("run says what to do", || run.said_so_far().contains("robot-army onboard"));
    eventually("run is up", || !m.records("daemon.start").is_empty());
    run.interrupt();
    run.exits(0);

    m.project("shop");
    assert_omits(&(m.ok("status") + &m.cli("run --once").exits(0).said()), &["onboard"]);
    assert_eq!(m.json("status")["first_step"], json!(null));
}

#[test]
fn a_hold_by_a_cap_names_the_key_that_raises_it_once() {
    let m = Machine::new();
    let shop = m.project("shop");
    let _ = [shop.issue("Running"), shop.issue("Second"), shop.issue("Third")];
    m.tick();
    let key = r#"max_sessions under [repos."acme/shop"]"#;
    assert_eq!(m.ok("status").matches(key).count(), 1);
    assert_mentions(&m.ok("why 3"), &[key]);
    m.set("daemon.max_concurrent_sessions = 1");
    assert_mentions(&m.ok("status"), &["max_concurrent_sessions under [daemon]"]);
}
