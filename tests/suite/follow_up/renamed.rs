//! A pull request from a branch that the agent has named itself.

use super::*;

/// An interactive agent has run this script, and has ended.
fn after(script: &str) -> (Machine, Project) {
    let m = Machine::new();
    m.set("follow_up.auto_merge = true");
    m.script(&format!("{script}; exit"));
    let shop = m.project("shop");
    m.reach(shop.issue("Fix it"), "awaiting_review");
    (m, shop)
}

#[test]
fn it_is_followed_to_its_merge_however_the_name_came_about() {
    for (script, body) in [
        ("save a; git branch -m nicer; publish", "It names no issue."),
        ("git checkout -qb nicer; save a; publish", "It names no issue."),
        ("save a; git push -q origin HEAD:refs/heads/nicer", "Closes #1"),
    ] {
        let (m, shop) = after(script);
        let pull = shop.pull_request("nicer", body);
        shop.report(&pull.head(), "unit tests", Some("success"), "");
        let item = m.reach(1, "done");
        assert!(pull.is_merged(), "{script}");
        assert_eq!(item.branch() == "nicer", script.contains("branch -m"), "{script}");
    }
}

#[test]
fn it_stays_the_items_own_when_someone_else_pushes_to_it() {
    let (m, shop) = after("save a; git push -q origin HEAD:refs/heads/nicer");
    let pull = shop.pull_request("nicer", "Closes #1");
    m.tick_until("it is found", || m.item(1)["pull_requests"][0]["ours"] == true);
    shop.push_to("nicer", &[("by-hand.txt", "A touch.")]);
    shop.report(&pull.head(), "unit tests", Some("failure"), "error: 2 is not 3");
    m.tick_until("a fix starts", || !m.launches_as("fix").is_empty());
}

#[test]
fn someone_elses_branch_that_the_agent_has_added_to_is_not_its_own() {
    let m = Machine::new();
    m.set("follow_up.auto_merge = true");
    m.script(
        "git fetch -q origin theirs; git checkout -qb theirs FETCH_HEAD; save a; publish; exit",
    );
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    shop.push_to("theirs", &[("theirs.txt", "Unreviewed.")]);
    let theirs = shop.pull_request_by("colleague", "theirs", "Closes #1");
    let before = theirs.head();
    m.reach(issue, "awaiting_review");
    assert_ne!(theirs.head(), before);
    shop.report(&theirs.head(), "unit tests", Some("success"), "");
    m.settle();
    assert!(!theirs.is_merged());
}
