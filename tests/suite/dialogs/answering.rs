//! Which keys reach a real agent, and when.

use super::actor::{Actor, ESCAPE, KINDS};
use crate::support::*;

const SUBMITTED: &str = "\x1b[201~\r";

#[test]
fn say_presses_no_key_at_a_request_and_approve_presses_one() {
    for kind in KINDS {
        let actor = Actor::start(kind);
        let m = &actor.m;
        actor.asks("command", "$ python3 migrate.py");
        let refusal = m.refused("say 1 No, do not run that.");
        assert_mentions(&refusal, &["approve 1", "deny 1", "migrate.py"]);

        let approving = m.cli("approve 1").spawn();
        assert_eq!(actor.await_keys("1"), "1", "{kind}");
        actor.play("working");
        approving.exits(0);
        eventually("it is seen to work", || m.item(1)["question"].is_null());
        m.refused("approve 1");
        m.refused("deny 1");
        assert_eq!(actor.keys(), "1");
        assert_mentions(&m.ok("log --action session.approve --json"), &["migrate.py"]);
    }
}

#[test]
fn deny_closes_the_dialog_and_only_then_types_the_words() {
    for kind in KINDS {
        let actor = Actor::start(kind);
        actor.asks("command", "$ python3 migrate.py");
        let denying = actor.m.cli("deny 1 Use the script.").spawn();
        assert_eq!(actor.await_keys(ESCAPE), ESCAPE);
        actor.play("denied");
        let keys = actor.await_keys(&format!("Use the script.{SUBMITTED}"));
        // Gemini drops a refused call from its conversation.
        assert_eq!(keys.contains("migrate.py"), kind == "gemini", "{keys:?}");
        actor.play("message");
        assert_eq!(denying.exits(0).stderr, "");
    }
}

#[test]
fn words_that_an_input_box_would_run_or_complete_stay_words() {
    for kind in KINDS {
        let actor = Actor::start(kind);
        actor.asks("command", "$ python3 migrate.py");
        let _denying = actor.m.cli("deny 1 !touch it, as in @index").spawn();
        actor.await_keys(ESCAPE);
        actor.play("denied");
        let keys = actor.await_keys(&format!("!touch it, as in @index .{SUBMITTED}"));
        assert!(!keys.contains("\x1b[200~!"), "{keys:?}");
    }
}

#[test]
fn a_plan_is_approved_without_allowing_anything_else() {
    for kind in ["claude", "gemini"] {
        let actor = Actor::start(kind);
        actor.asks("plan", "Add a table.");
        let approving = actor.m.cli("approve 1").spawn();
        assert_eq!(actor.await_keys("2"), "2");
        actor.play("working");
        approving.exits(0);
    }
}

#[test]
fn a_multiple_choice_question_is_answered_in_words_and_no_option_is_picked() {
    for kind in KINDS {
        let actor = Actor::start(kind);
        actor.asks("choice", "- 7 days");
        assert_mentions(&actor.m.refused("approve 1"), &["say 1"]);
        let saying = actor.m.cli("say 1 14 days").spawn();
        assert_eq!(actor.await_keys(ESCAPE), ESCAPE);
        actor.play("denied");
        actor.await_keys(&format!("14 days{SUBMITTED}"));
        actor.play("message");
        saying.exits(0);
    }
}

#[test]
fn only_the_request_that_was_shown_is_answered() {
    let actor = Actor::start("claude");
    let m = &actor.m;
    actor.asks("command", "$ python3 migrate.py");
    let first = m.item(1)["question_id"].clone();
    actor.play("wide");
    let web = m.serve();
    // The page notes nothing, since its forms name their request.
    eventually("it asks again", || web.page("/").contains("$ python3 -c"));

    assert_mentions(&m.refused("approve 1"), &["not been shown", "wide words"]);
    m.refused(format!("approve 1 --request {}", text(&first)));
    m.refused(format!("deny 1 --request {}", text(&first)));
    assert_eq!(actor.keys(), "");
    let approving = m.cli("approve 1").spawn();
    actor.await_keys("1");
    actor.play("working");
    approving.exits(0);
}

#[test]
fn approve_fails_if_the_dialog_stays() {
    let actor = Actor::start("codex");
    actor.asks("command", "$ python3 migrate.py");
    assert_mentions(&actor.m.cli("approve 1").exits(1).stderr, &["has not closed"]);
    assert_eq!(actor.keys(), "1");
}

#[test]
fn approve_refuses_where_every_yes_would_allow_more() {
    let actor = Actor::start("claude");
    actor.play_with("command", |recorded| recorded.replace("1. Yes\n", "1. Yes, always\n"));
    actor.question_with("$ python3 migrate.py");
    assert_mentions(&actor.m.refused("approve 1"), &["attach 1"]);
    assert_eq!(actor.keys(), "");
}

#[test]
fn words_for_an_agent_at_work_wait_out_its_turn_and_its_dialogs() {
    let actor = Actor::start("gemini");
    let m = &actor.m;
    actor.play("working");
    assert_mentions(&m.ok("say 1 Add a test too."), &["when its turn has ended"]);
    assert_eq!(m.item(1)["deferred_messages"], 1);
    for (scene, words) in [("command", "$ python3"), ("choice", "- 7 days")] {
        actor.asks(scene, words);
        m.settle();
    }
    assert_eq!(actor.keys(), "");

    actor.asks("message", "Should a cart");
    m.ok("dispatch");
    assert_eq!(actor.await_keys(SUBMITTED), format!("\x1b[200~Add a test too.{SUBMITTED}"));
    assert_eq!(m.item(1)["deferred_messages"], 0);
}

#[test]
fn say_tells_when_the_agent_does_not_take_the_message_up() {
    let actor = Actor::start("codex");
    actor.asks("message", "Should a cart");
    assert_mentions(&actor.m.cli("say 1 Hello").exits(0).stderr, &["begun no turn"]);
}

#[test]
fn nothing_is_typed_into_a_real_agent_that_gives_no_signals() {
    let actor = Actor::start("gemini");
    actor.print("Some dialog of a later release");
    assert_mentions(&actor.m.refused("say 1 Hello"), &["attach 1"]);
    assert_eq!(actor.keys(), "");
}
