//! A builder's question holds its item, and nothing else, until it is answered.

use super::*;

#[test]
fn a_question_keeps_the_work_frees_the_slot_and_costs_no_strike() {
    let w = Workshop::new(&["US-1 Expire carts", "US-2 Say hello"]);
    let inbox = w.webhook();
    w.set("notifications.events = ['needs_input']");
    w.script_for(Cue::Ref("US-1"), &asks_until("THIRTY"));
    let report = w.go(0);
    assert_eq!(report["merged"], json!(["US-2"]));
    assert_mentions(text(&report["waiting"]["US-1"]), &[QUESTION]);

    w.settle();
    let item = w.story("US-1");
    assert_eq!((&item["state"], item.standing()), (&json!("ready"), "needs_answer"));
    assert_eq!(item["strikes"], 0);
    assert_eq!(git(&w.clone, &["show", &format!("{}:draft.txt", item.branch())]), "draft");
    assert_eq!(w.launches_of(item.name()).len(), 1);
    let mut told = inbox.messages();
    told.retain(|message| message["kind"] == "needs_input");
    assert_eq!(told.len(), 1);
    assert_mentions(text(&told[0]["detail"]), &[QUESTION]);
}

#[test]
fn every_view_has_the_question_and_the_answer_continues_the_work() {
    let w = Workshop::new(&["US-1 Expire carts"]);
    w.script(&asks_until("THIRTY"));
    assert_mentions(&w.cli("go").exits(0).said(), &[QUESTION, "robot-army say 1 TEXT"]);
    let question = &w.item(1)["question"];
    assert_eq!((text(&question["kind"]), text(&question["text"])), ("message", QUESTION));
    assert_in_order(&w.ok("status"), &["Needs you", "needs_answer", QUESTION, "say 1 TEXT"]);
    assert_mentions(&w.ok("why 1"), &[QUESTION, "robot-army show 1"]);
    assert_mentions(&w.refused("approve 1"), &["say 1 TEXT"]);
    w.cli("say 1").arg(" ").exits(2);

    w.ok("say 1 THIRTY days, see @notes");
    w.ok("say 1 And log it");
    assert_eq!(w.item(1)["question"], Value::Null);
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(w.delivered(), ["US-1.txt", "draft.txt"]);
    for said in [QUESTION, r"THIRTY days, see \@notes", "And log it"] {
        assert_fenced(&w.nth_launch(2).prompt, said);
    }
    assert_in_order(&w.ok("show 1"), &["scripted asked", QUESTION, "you said", "THIRTY days"]);
}

#[test]
fn the_page_shows_the_question_as_text_and_takes_the_answer() {
    let w = Workshop::new(&["US-1 Expire carts"]);
    w.script(&ends_with("question", "Is <b>bold</b> wanted?"));
    w.go(0);
    let web = w.serve();
    assert_mentions(&web.page("/"), &["Is &lt;b&gt;bold", ">Reply<"]);
    assert_mentions(&web.page("/item/1"), &["Is &lt;b&gt;bold", r#"action="/item/1/say""#]);
    web.post("/item/1/say", &[("text", "Yes")]).is(303);
    eventually("the answer is taken", || w.standing(1) == "ready");
}

#[test]
fn a_fourth_question_goes_back_and_its_unfinished_work_is_not_delivered() {
    let w = Workshop::new(&["US-1 Expire carts"]);
    w.set("build.strikes = 1");
    for role in ["build", "fix"] {
        w.script_for(Cue::Role(role), &asks_until("NEVER-SAID"));
    }
    for _ in 0..3 {
        w.go(0);
        assert_eq!(w.standing(1), "needs_answer");
        w.ok("say 1 You choose");
    }
    assert_mentions(text(&w.go(4)["failed"]["US-1"]), &["more than 3 questions"]);
    assert!(w.delivered().is_empty());
    let may_ask = |launch: &Launch| launch.prompt.contains(r#""verdict": "question""#);
    assert_eq!(
        w.launches().iter().map(may_ask).collect::<Vec<_>>(),
        [true, true, true, false, false]
    );
}

#[test]
fn an_answer_outlasts_a_strike_and_reaches_the_reviewer_but_not_a_reset() {
    let w = Workshop::new(&["US-1 Expire carts"]);
    w.set("build = { profile = 'verified', review = 'self', repair_rounds = 0 }");
    w.script(&asks_until("THIRTY"));
    w.script_for(Cue::Role("review"), &finding("block", "high", "It leaks"));
    w.go(0);
    w.ok("say 1 THIRTY");
    w.go(4);
    assert_eq!(w.launches().len(), 5);
    for launch in &w.launches()[1..] {
        assert_fenced(&launch.prompt, "THIRTY");
    }
    w.ok("reset 1 --yes");
    w.go(0);
    assert_eq!(w.standing(1), "needs_answer");
}

#[test]
fn a_fixer_may_ask_and_then_goes_on_with_its_fix() {
    let w = Workshop::new(&["US-1 Expire carts"]);
    w.set("build.gates = ['test -e mended.txt']");
    let fixer = asks_until("THIRTY").replace(BUILD, "save mended.txt");
    w.script_for(Cue::Role("fix"), &fixer);
    w.go(0);
    w.ok("say 1 THIRTY");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(w.relay(), ["scripted build", "scripted fix", "scripted fix"]);
}
