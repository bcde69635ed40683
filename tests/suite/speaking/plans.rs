//! Nothing is built before its plan is approved, where that is asked for.

use super::*;

const PLAN: &str = "Add a table of carts.";

fn planning(rows: &[&str]) -> Workshop {
    let w = Workshop::new(rows);
    w.script_for(Cue::Role("design"), &format!("echo '{PLAN}'"));
    w
}

#[test]
fn the_tag_holds_only_its_own_row_and_the_key_holds_all() {
    let w = planning(&["US-1 Keep carts `approve:plan`", "US-2 Say hello"]);
    assert_eq!(w.merges(""), ["US-2"]);
    assert_eq!(w.relay(), ["scripted design", "scripted build"]);
    assert_eq!(w.story("US-1").standing(), "needs_answer");
    assert_eq!(w.story("US-1")["title"], "Keep carts");

    let w = planning(&["US-1 Keep carts"]);
    w.set("build.approve_plan = true");
    assert_mentions(text(&w.go(0)["waiting"]["US-1"]), &["plan", "approval"]);
    assert_eq!(w.relay(), ["scripted design"]);
}

#[test]
fn a_designer_that_says_nothing_has_made_no_plan_to_approve() {
    let w = planning(&["US-1 Keep carts approve:plan"]);
    w.script_for(Cue::Role("design"), "true");
    w.reach("local:notes#US-1", "failed");
    assert!(w.launches_as("build").is_empty());
}

#[test]
fn words_have_a_plan_revised_and_only_the_plan_that_was_shown_is_built() {
    let w = planning(&["US-1 Keep carts approve:plan"]);
    w.go(0);
    let first = w.item(1);
    assert_eq!(
        (text(&first["question"]["kind"]), text(&first["question"]["text"])),
        ("plan", PLAN)
    );

    w.script_for(Cue::Role("design"), "echo 'Use a file.'");
    w.ok("say 1 No tables");
    w.go(0);
    for said in [PLAN, "No tables"] {
        assert_fenced(&w.nth_launch(2).prompt, said);
    }
    assert_mentions(&w.refused("approve 1"), &["not been shown", "Use a file."]);
    w.refused(format!("approve 1 --request {}", text(&first["question_id"])));
    w.ok("deny 1");
    w.go(0);
    assert!(w.launches_as("build").is_empty());

    assert_mentions(&w.ok("status"), &["Use a file.", "robot-army approve 1"]);
    w.ok("approve 1");
    w.refused("approve 1");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_fenced(&w.launches_as("build")[0].prompt, "Use a file.");
    assert_in_order(&w.ok("show 1"), &[PLAN, "No tables", "Use a file.", "you approved the plan"]);
}

#[test]
fn a_plan_that_the_page_approved_holds_for_the_attempt_after_a_strike() {
    let w = planning(&["US-1 Keep carts approve:plan"]);
    w.script(&format!(r#"grep -q 'earlier attempt' "$RA_PROMPT_FILE" || exit 0; {BUILD}"#));
    w.go(0);
    let web = w.serve();
    assert_mentions(&web.page("/item/1"), &[PLAN, "/item/1/approve", "/item/1/deny"]);
    web.post("/item/1/approve", &[("request", text(&w.item(1)["question_id"]))]).is(303);
    eventually("the approval is taken", || w.standing(1) == "ready");
    assert_eq!(w.merges(""), ["US-1"]);
    assert_eq!(w.relay(), ["scripted design", "scripted build", "scripted build"]);
    assert_fenced(&w.nth_launch(3).prompt, PLAN);
}

#[test]
fn an_issue_asks_for_approval_in_a_line_of_its_own_and_the_notice_has_the_plan() {
    let m = Machine::new();
    leave(&m);
    let inbox = m.webhook();
    m.set("notifications.events = ['needs_input']");
    m.script_for(Cue::Role("design"), &format!("echo '{PLAN}'"));
    let shop = m.project("shop");
    shop.issue_saying("Keep carts", "For a month.\n\napprove:plan");
    let has_plan = |message: &Value| text(&message["detail"]).contains(PLAN);
    m.tick_until("the plan is sent", || inbox.messages().iter().any(has_plan));
    eventually("the session ends", || m.processes().is_empty());
    m.ok("approve 1");
    m.reach(1, "awaiting_review");
}
