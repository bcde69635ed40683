//! What is posted on an issue and in a pull request.

use super::*;

#[test]
fn a_report_is_posted_once_without_a_secret_a_path_a_mention_or_a_closing_word() {
    let secret = format!("ghp_{}", "a1".repeat(18));
    let report = format!("Ask @octocat.\\n```\\nCloses #8, see $PWD/feed.rs and {secret}");
    let (m, _, issue) = one_issue(&format!(
        "cat <<END\n{{\"verdict\": \"report\", \"report\": \"{}\"}}\nEND",
        report.replace('`', "\\`")
    ));
    let comment = await_comment(&m, &issue, "reports");
    assert_in_order(&comment, &["````text\n", "@octocat", "see feed.rs", "\n````\n"]);
    assert_omits(&comment, &[&secret, "Closes #8", &m.home.display().to_string()]);
    m.settle();
    assert_eq!(issue.comments().len(), 2);
}

#[test]
fn a_final_failure_is_posted_once_and_holds_no_output() {
    let (m, _, issue) = one_issue(BUILD);
    m.set("build = { gates = ['echo LOUD $PWD; false'], strikes = 2 }");
    let comment = await_comment(&m, &issue, "has failed");
    assert_omits(&comment, &["LOUD", &m.home.display().to_string()]);
    m.settle();
    assert_eq!(issue.comments().iter().filter(|it| it.contains("has failed")).count(), 1);
}

#[test]
fn a_split_is_posted_and_each_part_links_to_the_issue() {
    let stories = json!([{ "title": "Fixes #9 for @octocat", "description": "A" }]);
    let (m, shop, issue) = one_issue(BUILD);
    let verdict = json!({ "verdict": "too_big", "stories": stories });
    m.script_for(Cue::Ref("1"), &format!("echo '{verdict}'"));
    assert_mentions(&await_comment(&m, &issue, "too big"), &["1.1 Fixes issue #9"]);
    let pull = await_pull(&m, &shop);
    assert!(pull.body().starts_with("Part of #1\n"), "{}", pull.body());
    assert_eq!(pull.read(|thread| thread.title.clone()), "Fixes issue #9 for octocat");
}

#[test]
fn a_description_has_the_summary_the_plan_the_gates_and_the_review() {
    let (m, shop, _) = one_issue(&format!("{BUILD}\necho 'Carts expire. Fixes #8'"));
    m.set("build = { profile = 'designed', review = 'self', gates = ['true'] }");
    m.script_for(Cue::Role("design"), "echo Add a column.");
    m.script_for(Cue::Role("review"), &finding("ship", "low", "NO INDEX"));
    let body = await_pull(&m, &shop).body();
    assert_in_order(&body, &["Closes #1", "Carts expire.", "Add a column.", "`true`", "NO INDEX"]);
    assert_omits(&body, &["Fixes #8"]);
}

#[test]
fn with_comments_start_a_question_stays_off_the_issue_and_needs_the_prefix() {
    let (m, shop, issue) = one_issue(&asks_until("THIRTY"));
    m.set("follow_up.comments = 'start'");
    m.tick_until("it asks", || m.standing(&issue) == "needs_answer");
    issue.comment("acme", "Who is on this?");
    m.settle();
    assert_eq!((issue.comments().len(), m.launches().len()), (2, 1));

    m.tick_until("a later second has begun", || {
        issue.comment("acme", "/agent THIRTY");
        m.tick();
        m.standing(&issue) != "needs_answer"
    });
    await_pull(&m, &shop);
}
