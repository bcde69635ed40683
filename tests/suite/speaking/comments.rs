//! Whose comments reach an agent, and when.

use super::*;
use crate::support::github::API;

#[test]
fn only_the_next_comment_of_someone_trusted_answers_a_question() {
    let (m, shop, issue) = one_issue(&asks_until("THIRTY"));
    m.set("follow_up.trusted = ['friend']");
    issue.comment("acme", "THIRTY EARLY");
    await_comment(&m, &issue, QUESTION);
    issue.comment("stranger", "/agent THIRTY STRANGE");
    issue.edited_comment("acme", "stranger", "THIRTY EDITED");
    m.settle();
    assert_eq!(m.standing(&issue), "needs_answer");

    issue.edited_comment("friend", "friend", "THIRTY days");
    issue.comment("acme", "LATER, thanks");
    await_pull(&m, &shop);
    let prompt = m.nth_launch(2).prompt;
    assert_fenced(&prompt, "THIRTY days");
    assert_omits(&prompt, &["EARLY", "STRANGE", "EDITED", "LATER"]);
    assert_eq!(m.launches().len(), 2);
    assert_eq!(issue.comments().iter().filter(|it| it.contains(QUESTION)).count(), 1);
}

#[test]
fn a_plan_is_revised_by_words_and_approved_only_after_it_was_posted() {
    let (m, shop, issue) = one_issue(BUILD);
    m.set("build.approve_plan = true");
    let design = "grep -q SHORTER \"$RA_PROMPT_FILE\" && echo PLAN B || echo PLAN A";
    m.script_for(Cue::Role("design"), design);
    issue.comment("acme", "/agent approve");
    await_comment(&m, &issue, "PLAN A");
    issue.comment("acme", "SHORTER please");
    await_comment(&m, &issue, "PLAN B");
    m.settle();
    assert!(m.launches_as("build").is_empty());

    issue.comment("acme", "/agent approve");
    assert_mentions(&await_pull(&m, &shop).body(), &["PLAN B"]);
}

#[test]
fn an_addressed_comment_on_the_pull_request_or_the_issue_is_obeyed_once() {
    let (m, shop, issue) = one_issue(BUILD);
    let pull = await_pull(&m, &shop);
    pull.comment("acme", "Thanks, THAT IS NICE");
    pull.comment("acme", "/agent ADD A TEST");
    issue.comment("acme", "/agent AND A DOC");
    pull.review("acme", "COMMENTED", "", &[("a.txt", "/agent RENAME"), ("b.txt", "UNRELATED")]);
    pull.review("acme", "PENDING", "/agent A DRAFT", &[]);
    let head = pull.head();
    m.tick_until("a push", || pull.head() != head);
    m.reach(1, "awaiting_review");
    pull.comment("acme", "Good");
    m.settle();
    let fixes = m.launches_as("fix");
    assert_eq!(fixes.len(), 1);
    assert_mentions(&fixes[0].prompt, &["ADD A TEST", "AND A DOC", "a.txt:1: RENAME"]);
    assert_omits(&fixes[0].prompt, &["NICE", "UNRELATED", "DRAFT"]);
}

#[test]
fn a_comment_holds_the_merge_until_its_work_is_done_and_waits_out_a_hold() {
    let (m, shop, _) = one_issue(BUILD);
    let pull = await_pull(&m, &shop);
    m.set("follow_up.auto_merge = true");
    m.ok("hold 1");
    pull.comment("acme", "/agent ADD A TEST");
    shop.report(&pull.head(), "tests", Some("success"), "");
    m.settle();
    assert!(m.launches_as("fix").is_empty());

    m.ok("unhold 1");
    let head = pull.head();
    m.tick_until("a push", || pull.head() != head);
    assert!(!pull.is_merged());
}

#[test]
fn a_comment_wakes_an_interactive_item_and_is_typed_to_one_that_waits() {
    let m = Machine::new();
    let issue = m.project("shop").issue("Expire carts");
    m.script("exit 0");
    m.reach(&issue, "awaiting_review");
    m.set("daemon.idle_seconds = 1");
    m.script_for(Cue::Role("fix"), "cat >~/typed");
    m.script("cat >~/typed");
    issue.comment("acme", "/agent ADD A TEST");
    m.tick_until("it is woken", || m.launches().len() == 2);
    assert_mentions(&m.nth_launch(2).prompt, &["ADD A TEST"]);

    issue.comment("acme", "/agent !ls");
    let typed = || std::fs::read_to_string(m.home.join("typed")).unwrap_or_default();
    m.tick_until("it is typed", || typed().contains("!ls"));
    assert!(typed().starts_with("acme wrote:"), "{}", typed());
    assert_omits(&typed(), &["ADD A TEST"]);
}

#[test]
fn run_notices_a_comment_without_waiting_for_reconcile_and_reads_no_thread_while_idle() {
    let (m, shop, issue) = one_issue(&asks_until("THIRTY"));
    await_comment(&m, &issue, QUESTION);
    m.settle();
    let idle = m.github.requests_during(API, || m.tick());
    assert!(
        idle.iter().all(|request| !String::from_utf8_lossy(&request.body).contains("originalLine"))
    );

    m.set("daemon = { tick_seconds = 1, reconcile_seconds = 3600 }");
    let queries = || m.github.requests("POST /api/graphql").len();
    let before = queries();
    let _run = m.cli("run").spawn();
    eventually("its first reconcile and poll have asked", || queries() >= before + 2);
    issue.comment("acme", "THIRTY days");
    eventually("the work is published", || !shop.pull_requests().is_empty());
}

#[test]
fn nothing_from_before_the_upgrade_is_obeyed_and_such_a_repository_gets_no_new_comments() {
    let (m, shop, issue) = one_issue(BUILD);
    let pull = await_pull(&m, &shop);
    pull.comment("acme", "/agent OLD WISH");
    let unknown_to_0_1_0 =
        "DELETE FROM notes WHERE key LIKE '%obeyed-from' OR key LIKE '%all-comments/%'";
    let database = rusqlite::Connection::open(m.state.join("state.db")).unwrap();
    assert_eq!(database.execute(unknown_to_0_1_0, []).unwrap(), 2);
    m.settle();
    assert_eq!(m.launches().len(), 1);
    assert_mentions(&m.cli("doctor").output().stdout, &["comments = \"all\"", "acme/shop"]);

    m.script_for(Cue::Role("fix"), &ends_with("question", QUESTION));
    m.tick_until("a comment from a later second is obeyed", || {
        if m.records("comment.kept").is_empty() {
            pull.comment("acme", "/agent NEW WISH");
        }
        m.standing(&issue) == "needs_answer"
    });
    m.settle();
    assert_omits(&m.nth_launch(2).prompt, &["OLD WISH"]);
    assert_omits(&issue.comments().join("\n"), &[QUESTION]);
}
