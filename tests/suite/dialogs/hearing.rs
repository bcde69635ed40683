//! The question, as each real agent's signals give it.

use super::actor::{Actor, KINDS};
use crate::support::*;

const QUESTION: &str = "Should a cart expire after 7 or 30 days?";
const CHOICE: &str =
    "How long should a cart last?\n- 7 days: Keeps the table small\n- 30 days: Suits the cookie";

#[test]
fn each_agent_is_heard_in_its_own_words() {
    let lines: String = (0..70).map(|n| format!("print('line number {n}')\n")).collect();
    let tall = format!("$ python3 - <<'END'\n{lines}END");
    let wide =
        format!("$ python3 -c \"print('{}')\"\npython3 -c 'print(2)'", "wide words ".repeat(25));
    for kind in KINDS {
        let actor = Actor::start(kind);
        for (scene, asks_for, words) in [
            ("message", "message", QUESTION),
            ("command", "permission", "$ python3 migrate.py --all"),
            ("denied", "message", "It was interrupted, and waits to be told what to do."),
            ("tall", "permission", &tall),
            ("choice", "message", CHOICE),
            ("wide", "permission", &wide),
        ] {
            let question = actor.asks(scene, words);
            assert_eq!([&question["kind"], &question["text"]], [asks_for, words], "{kind} {scene}");
            assert!(question["since"].is_string());
            assert_eq!(actor.m.item(1)["phase"], "waiting");
        }
        assert_eq!(actor.asks("file", "notes.txt")["kind"], "permission", "{kind}");
        actor.play("working");
        eventually("it works", || actor.m.item(1)["phase"] == "working");
        assert_eq!(actor.m.item(1)["question"], Value::Null);
    }
}

#[test]
fn a_plan_is_known_as_one() {
    for kind in ["claude", "gemini"] {
        assert_eq!(Actor::start(kind).asks("plan", "2. Expire carts nightly.")["kind"], "plan");
    }
}

#[test]
fn claude_waits_although_a_shell_of_its_own_runs_on() {
    let actor = Actor::start("claude");
    assert_eq!(actor.asks("shell", QUESTION)["kind"], "message");
    assert_in_order(&actor.m.ok("status"), &["Needs you", "Fix it", QUESTION]);
    assert_omits(&actor.m.ok("status"), &["accept edits"]);
}

#[test]
fn a_request_that_is_not_in_the_transcript_is_read_off_the_screen() {
    let question = Actor::start("claude").asks("subagent", "python3 migrate.py --all");
    assert_eq!(question["kind"], "permission");
    assert_mentions(text(&question["text"]), &["from the general-purpose agent", "4. No"]);
    assert_omits(text(&question["text"]), &[QUESTION]);
}

#[test]
fn a_dispatch_tells_of_a_request_once_although_codex_keeps_redrawing_its_title() {
    let actor = Actor::start("codex");
    let m = &actor.m;
    let webhook = m.webhook();
    m.set("notifications.events = ['needs_input']");
    actor.asks("command", "migrate.py");
    for mark in ["!", ".", "!"] {
        actor.print(&format!("\x1b]0;[ {mark} ] Action Required | issue-1\x07"));
        m.ok("dispatch");
    }
    assert_eq!(webhook.kinds(), ["needs_input"]);
    m.settle();
    let [notice] = &webhook.messages()[..] else { panic!("{:?}", webhook.messages()) };
    let approve = format!("approve 1 --request {}", text(&m.item(1)["question_id"]));
    assert_mentions(text(&notice["detail"]), &["$ python3 migrate.py --all", &approve]);

    actor.asks("message", QUESTION);
    m.ok("dispatch");
    assert_mentions(text(&webhook.messages()[1]["detail"]), &[QUESTION]);
}

#[test]
fn a_secret_in_the_transcript_is_not_shown() {
    let m = Machine::new();
    m.set_for("acme/shop", "env = { SHOP_API_KEY = 'open-sesame-4711' }");
    let actor = Actor::start_on(m, "codex");
    actor.play_with("command", |recorded| recorded.replace("--all", "open-sesame-4711"));
    assert_omits(&actor.question_with("$ python3 migrate.py").to_string(), &["sesame"]);
}
