//! Opening the pull request.

use super::*;

on_each_forge!(one_pull_request_is_opened_though_the_reply_is_lost);

fn one_pull_request_is_opened_though_the_reply_is_lost(forge: &Forge) {
    let m = unattended(forge);
    let shop = forge.project(&m, "shop");
    forge.server().fail_times(1, "POST */pulls", Fault::LoseReply);
    m.reach(shop.item(shop.issue("Fix it")), "awaiting_review");
    m.tick_until("the pull request is tracked", || m.item(1)["pull_requests"] != json!([]));
    m.settle();

    let [pull] = &shop.pulls()[..] else { panic!("{:#?}", shop.pulls()) };
    assert_eq!(forge.server().requests("POST */pulls")[0].status, 0, "no reply was lost");
    assert_eq!(pull.branch, m.item(1).branch());
    assert_mentions(&pull.body, &["Closes #1"]);
    assert_eq!(shop.inspect(&["diff", "--name-only", "main", &pull.head]), "1.txt");
    assert_eq!(m.launches().len(), 1);
}
