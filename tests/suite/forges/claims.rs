//! Two machines that share one repository.

use super::*;

on_each_forge!(a_claim_keeps_another_machine_off_until_it_is_released);

fn a_claim_keeps_another_machine_off_until_it_is_released(forge: &Forge) {
    let shop = forge.host("shop");
    let [first, second] = ["box0", "box1"].map(|name| {
        let m = forge.machine();
        m.set(&format!("fleet = {{ claims = true, machine = '{name}' }}"));
        shop.onboard(&m);
        m
    });
    let claims = || shop.refs("refs/robot-army/claims/*");
    let issue = shop.issue("Fix it");
    let item = shop.item(issue);
    first.script("exit 1");
    first.reach(&item, "failed");
    assert_eq!(claims(), ["refs/robot-army/claims/1"]);
    second.settle();
    assert_eq!(second.standing(&item), "claimed_elsewhere");
    assert_mentions(&second.ok("why 1"), &["box0"]);

    first.ok("abandon 1");
    first.ok("reconcile");
    second.script("true");
    second.reach(&item, "awaiting_review");
    assert_eq!(claims().len(), 1);

    second.set("cleanup.on_issue_close = true");
    shop.close(issue);
    second.tick_until("cleanup releases the claim", || claims().is_empty());
}
