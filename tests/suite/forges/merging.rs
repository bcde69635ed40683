//! How a pull request ends, and what is cleared away then.

use super::*;
use crate::support::github::LABEL;

on_each_forge!(
    a_green_pull_request_is_merged_its_issue_closed_and_its_worktree_removed,
    anyones_standing_request_for_changes_stops_the_merge,
    a_protected_base_waits_for_its_approval,
    a_pull_request_closed_unmerged_keeps_its_work,
    a_pull_request_opened_and_merged_by_hand_is_followed_to_a_clean_disk,
);

fn a_green_pull_request_is_merged_its_issue_closed_and_its_worktree_removed(forge: &Forge) {
    let o = Opened::on(forge);
    let item = o.m.item(1);
    o.m.set("follow_up.auto_merge = true\ncleanup.on_issue_close = true");
    // With no checks and no gates, nothing has tested it.
    o.assert_at_rest();
    o.check("unit tests", Outcome::Passed, "");
    o.check("slow tests", Outcome::Running, "");
    o.assert_at_rest();

    o.check("slow tests", Outcome::Passed, "");
    o.m.tick_until("it is cleaned up", || o.m.item(1)["cleanup_state"] == "done");
    assert_eq!(o.m.standing(1), "done");
    assert!(o.pull().is_merged);
    eventually("the issue is closed", || o.shop.is_closed(1));
    assert_eq!(o.shop.inspect(&["show", "main:1.txt"]), "1.txt");
    assert_eq!(o.shop.inspect(&["rev-list", "--count", "main"]), "2", "it is squashed");
    assert!(!item.worktree().exists());
    assert_eq!(git(&o.shop.clone_on(&o.m), &["branch", "--format=%(refname:short)"]), "main");
}

fn anyones_standing_request_for_changes_stops_the_merge(forge: &Forge) {
    let o = Opened::on(forge);
    o.m.set("follow_up.auto_merge = true");
    o.check("unit tests", Outcome::Passed, "");
    o.review(COLLEAGUE, Verdict::RequestChanges, "Not like this.", &[]);
    o.review(COLLEAGUE, Verdict::Comment, "A remark changes nothing.", &[]);
    o.assert_at_rest();

    o.review(COLLEAGUE, Verdict::Approve, "", &[]);
    o.m.reach(1, "done");
    assert!(o.pull().is_merged);
}

fn a_protected_base_waits_for_its_approval(forge: &Forge) {
    let o = Opened::on(forge);
    o.shop.require_approval();
    o.m.set("follow_up.auto_merge = true");
    o.check("unit tests", Outcome::Passed, "");
    o.assert_at_rest();
    assert_mentions(&o.m.ok("why 1"), &["a review is required"]);

    o.review(COLLEAGUE, Verdict::Approve, "", &[]);
    o.m.reach(1, "done");
    assert!(o.pull().is_merged);
}

fn a_pull_request_closed_unmerged_keeps_its_work(forge: &Forge) {
    let o = Opened::on(forge);
    o.m.set("follow_up.auto_merge = true\ncleanup.on_issue_close = true");
    o.check("unit tests", Outcome::Passed, "");
    o.shop.close(o.pull().number);
    o.assert_at_rest();
    assert!(o.m.item(1).worktree().join("1.txt").exists());
    assert_mentions(&o.m.ok("why 1"), &["closed"]);
}

fn a_pull_request_opened_and_merged_by_hand_is_followed_to_a_clean_disk(forge: &Forge) {
    let m = forge.machine();
    m.set("cleanup.on_issue_close = true");
    m.script("save 1.txt && publish");
    let shop = forge.project(&m, "shop");
    let item = m.reach(shop.item(shop.issue("Fix it")), "awaiting_review");
    let pull = shop.open_pull(forge.user(), item.branch(), "Closes #1");
    shop.label(pull, LABEL);
    m.tick_until("the pull request is tracked", || m.item(1)["pull_requests"] != json!([]));
    m.ok("poll --all");
    assert_eq!(m.items().len(), 1, "a labelled pull request is no issue");

    // The branch is gone, and its commit is not on the base: only the forge knows where it went.
    shop.merge(pull);
    m.tick_until("it is cleaned up", || m.item(1)["cleanup_state"] == "done");
    assert!(!item.worktree().exists());
    assert_eq!(git(&shop.clone_on(&m), &["branch", "--format=%(refname:short)"]), "main");
}
