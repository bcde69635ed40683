//! What is said on an issue, in both directions.

use super::*;

on_each_forge!(
    the_start_is_announced_once_though_the_reply_is_lost,
    a_question_is_posted_and_only_someone_trusted_answers_it,
    a_comment_for_the_agent_on_the_pull_request_is_obeyed_once,
);

fn the_start_is_announced_once_though_the_reply_is_lost(forge: &Forge) {
    let m = forge.machine();
    let shop = forge.project(&m, "shop");
    forge.server().fail_times(1, "POST */comments", Fault::LoseReply);
    let issue = shop.issue("Fix it");
    m.tick_until("the comment is posted", || !shop.comments(issue).is_empty());
    m.try_tick();
    m.settle();
    let [comment] = &shop.comments(issue)[..] else { panic!("{:?}", shop.comments(issue)) };
    assert_mentions(comment, &["started an agent", m.item(1).branch()]);
}

fn a_question_is_posted_and_only_someone_trusted_answers_it(forge: &Forge) {
    let question = "Should a cart expire after 7 or 30 days?";
    let asks = json!({ "verdict": "question", "question": question });
    let m = unattended(forge);
    m.script(&format!(
        "if grep -q THIRTY \"$RA_PROMPT_FILE\"; then {BUILD}; else echo '{asks}'; fi"
    ));
    let shop = forge.project(&m, "shop");
    let issue = shop.issue("Expire carts");
    let times_asked = || shop.comments(issue).iter().filter(|it| it.contains(question)).count();
    m.tick_until("the question is posted", || times_asked() > 0);

    shop.comment(issue, STRANGER, "/agent THIRTY STRANGE");
    shop.comment(issue, forge.user(), "Let me think.");
    shop.edit_comment(issue, COLLEAGUE, "THIRTY EDITED");
    m.settle();
    assert_eq!(m.standing(shop.item(issue)), "needs_answer");

    for _ in 0..GITEA_PAGE {
        shop.comment(issue, STRANGER, "Me too.");
    }
    shop.comment(issue, forge.user(), "THIRTY days");
    m.reach(shop.item(issue), "awaiting_review");
    let [_, resumed] = &m.launches()[..] else { panic!("not two launches") };
    assert_fenced(&resumed.prompt, "THIRTY days");
    assert_omits(&resumed.prompt, &["STRANGE", "EDITED"]);
    assert_eq!(times_asked(), 1);
}

fn a_comment_for_the_agent_on_the_pull_request_is_obeyed_once(forge: &Forge) {
    let o = Opened::on(forge);
    let pull = o.pull().number;
    o.shop.comment(pull, STRANGER, "/agent SOMETHING STRANGE");
    o.shop.comment(pull, forge.user(), "Thanks, THAT IS NICE");
    o.assert_at_rest();

    o.shop.comment(pull, forge.user(), "/agent ADD A TEST");
    let prompt = o.await_fix();
    assert_fenced(&prompt, "ADD A TEST");
    assert_omits(&prompt, &["STRANGE", "NICE"]);
}
