//! Red checks go back to the agent.

use super::*;

on_each_forge!(
    a_failed_check_goes_back_once_with_what_it_said,
    a_failed_job_goes_back_with_its_own_log,
    a_failed_check_is_found_among_many_that_passed,
);

fn a_failed_check_goes_back_once_with_what_it_said(forge: &Forge) {
    let o = Opened::on(forge);
    o.check("spelling", Outcome::Failed, "error: mended since");
    o.check("spelling", Outcome::Passed, "All is well.");
    o.check("unit tests", Outcome::Running, "");
    o.assert_at_rest();

    o.check("unit tests", Outcome::Failed, "error: 2 is not 3");
    let prompt = o.await_fix();
    assert_fenced(&prompt, "unit tests");
    assert_fenced(&prompt, "error: 2 is not 3");
    assert_omits(&prompt, &["All is well.", "mended since"]);
}

fn a_failed_job_goes_back_with_its_own_log(forge: &Forge) {
    let shop = forge.host("shop");
    shop.add_workflow();
    let o = Opened::of(forge, shop);
    let noise = "Compiling something\n".repeat(500);
    o.shop.run_workflow(&o.pull().head, &|job| match job {
        "unit" => (Outcome::Failed, format!("{noise}\x1b[31merror: 2 is not 3\x1b[0m\n{noise}")),
        _ => (Outcome::Passed, "All is well.".into()),
    });
    let prompt = o.await_fix();
    assert_fenced(&prompt, "error: 2 is not 3");
    assert_omits(&prompt, &["All is well.", "\x1b"]);
}

fn a_failed_check_is_found_among_many_that_passed(forge: &Forge) {
    let o = Opened::on(forge);
    o.m.set("follow_up.auto_merge = true");
    let head = o.pull().head;
    // One at each end, whichever way the list is sorted.
    o.shop.report(&head, "first", Outcome::Failed, "error: at the start");
    for number in 0..GITEA_PAGE {
        o.shop.report(&head, &format!("part {number}"), Outcome::Passed, "");
    }
    o.shop.report(&head, "ultimate", Outcome::Failed, "error: at the end");
    assert_mentions(&o.await_fix(), &["error: at the start", "error: at the end"]);
}
