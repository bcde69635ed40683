//! What git refuses for a reason that the user can mend.

use super::*;

#[test]
fn a_branch_or_a_lock_in_the_way_is_named_with_a_remedy_that_works() {
    let lock = "mkdir .git/refs/heads/robot-army; touch .git/refs/heads/robot-army/issue-1-a.lock";
    for (obstacle, opening) in [("git branch robot-army", "`git branch -m "), (lock, "`rm ")] {
        let m = Machine::new();
        let shop = m.project("shop");
        m.run_in(&shop.clone, obstacle);
        let item = m.reach(shop.issue("A"), "failed");
        assert_mentions(item.failure(), &[opening]);
        let start = item.failure().find(opening).unwrap() + 1;
        m.run_in(&shop.clone, item.failure()[start..].split('`').next().unwrap());
        m.ok("retry 1");
        m.reach(1, "active");
    }
}

#[test]
fn a_branch_that_is_checked_out_elsewhere_is_to_be_freed() {
    let m = Machine::new();
    let shop = m.project("shop");
    git(&shop.clone, &["switch", "--create", "robot-army/issue-1-a"]);
    m.reach(shop.issue("A"), "failed");
    m.ok("retry 1");
    m.tick_until("git refuses", || {
        m.item(1)["failure_reason"].to_string().contains("switch --detach")
    });
}

#[test]
fn a_branch_in_the_way_on_the_remote_is_named() {
    let m = Machine::new();
    leave(&m);
    let shop = m.project("shop");
    shop.push_to("robot-army", &[]);
    shop.issue("A");
    m.tick_until("the push is refused", || {
        m.ok("log --json").contains("refs/heads/robot-army is in the way on the remote")
    });
}

#[test]
fn onboard_names_a_clone_that_git_does_not_trust() {
    let m = Machine::new();
    cloned(&m, &[]);
    m.intercept("git", "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1");
    assert_mentions(&m.refused("onboard acme/shop --yes"), &["Another user owns it", "safe.dir"]);
}

#[test]
fn onboard_names_a_git_file_that_leads_nowhere() {
    let m = Machine::offline();
    write(m.home.join("notes/.git"), "gitdir: ./.bare\n");
    assert_mentions(&m.refused("onboard ./notes --yes"), &["leads to", ".bare"]);
}
