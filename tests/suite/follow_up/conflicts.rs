//! A pull request that no longer merges.

use super::*;

fn conflicting() -> Opened {
    let o = opened();
    o.shop.push(&[("1.txt", "Someone got here first.\n")]);
    o.m.script_for(Cue::Role("fix"), "echo both >1.txt");
    o
}

#[test]
fn a_conflict_is_resolved_by_the_agent_gated_and_pushed() {
    let o = conflicting();
    o.m.set("build.gates = ['cat 1.txt >>~/gated']");
    o.await_push();
    git(&o.shop.folder, &["merge-base", "--is-ancestor", "main", &o.pull.head()]);
    assert_eq!(git(&o.shop.folder, &["show", &format!("{}:1.txt", o.pull.head())]), "both");
    assert_mentions(&read(o.m.home.join("gated")), &["both"]);
    o.assert_at_rest();
}

#[test]
fn the_agent_is_not_asked_when_git_can_rebase_alone() {
    let o = opened();
    o.shop.push_to(&o.pull.branch(), &[("1.txt", "A second version.\n")]);
    o.shop.push(&[("1.txt", "1.txt\n")]);
    o.await_push();
    git(&o.shop.folder, &["merge-base", "--is-ancestor", "main", &o.pull.head()]);
    assert!(o.m.launches_as("fix").is_empty());
}

#[test]
fn a_commit_that_someone_pushes_meanwhile_is_never_overwritten() {
    let o = conflicting();
    o.m.script_for(
        Cue::Role("fix"),
        "[ -e ~/waited ] || { touch ~/waited; work; }; echo both >1.txt",
    );
    o.m.tick_until("a fix starts", || !o.m.launches_as("fix").is_empty());
    o.shop.push_to(&o.pull.branch(), &[("by-hand.txt", "Theirs.")]);
    let fix = o.m.nth_launch(2);
    let wrapper = fix.wrapper();
    fix.finish();
    o.m.tick_until("the fix ends", || !wrapper.is_alive());
    git(&o.shop.folder, &["cat-file", "-e", &format!("{}:by-hand.txt", o.pull.head())]);
}

#[test]
fn it_is_rebased_three_times_a_day_at_most() {
    let o = conflicting();
    o.m.set("follow_up.max_rounds = 9");
    for round in 0..3 {
        o.await_push();
        o.shop.push(&[("1.txt", &format!("And again, {round}.\n"))]);
    }
    o.assert_at_rest();
}

#[test]
fn with_conflicts_turned_off_it_is_left_alone() {
    let o = conflicting();
    o.m.set("follow_up.conflicts = false");
    o.assert_at_rest();
}
