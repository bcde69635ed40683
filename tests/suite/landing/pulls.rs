use super::*;

fn stopped_on_github() -> (Machine, Project) {
    let m = Machine::new();
    m.script("save a; echo b >b; exit 0");
    let shop = m.project("shop");
    m.reach(shop.issue("Fix it"), "awaiting_review");
    (m, shop)
}

fn published() -> (Machine, Project, Issue) {
    let (m, shop) = stopped_on_github();
    assert_mentions(&m.ok("land 1 --yes"), &["is its pull request"]);
    let pull = shop.pull_requests().remove(0);
    (m, shop, pull)
}

#[test]
fn land_opens_the_pull_request_and_merges_it_only_when_it_is_green() {
    let (m, shop, pull) = published();
    assert_mentions(&pull.body(), &["Closes #1"]);
    for (conclusion, words) in [(None, "have not finished"), (Some("failure"), "have failed")] {
        shop.report(&pull.head(), "unit", conclusion, "");
        assert_mentions(
            &m.cli("land 1 --yes").exits(4).stderr,
            &[words, "unit", "robot-army say 1"],
        );
    }
    assert!(!pull.is_merged());
    shop.report(&pull.head(), "unit", Some("success"), "");
    m.ok("land 1 --yes");
    assert!(pull.is_merged());
    assert_eq!(m.standing(1), "done");
}

#[test]
fn newer_work_is_pushed_first_and_never_merged_unchecked() {
    let (m, shop, pull) = published();
    shop.report(&pull.head(), "unit", Some("success"), "");
    let old = pull.head();
    write(m.item(1).worktree().join("c"), "c");
    assert_mentions(&m.ok("land 1 --yes"), &["Once its checks have passed"]);
    assert!(pull.head() != old && !pull.is_merged());
}

#[test]
fn what_someone_else_pushed_is_shown_before_it_is_merged() {
    let (m, shop, pull) = published();
    let theirs = shop.push_to(&pull.branch(), &[("theirs", "x\n")]);
    shop.report(&theirs, "unit", Some("success"), "");
    m.ok("land 1 --yes");
    assert!(pull.head() == theirs && !pull.is_merged());
    assert_mentions(&m.cli("land 1 --yes").exits(0).stderr, &["theirs"]);
    assert!(pull.is_merged());
}

#[test]
fn a_rule_of_the_repository_binds_its_owner_too() {
    let (m, shop, pull) = published();
    shop.rule(|rules| rules.needs_approval = true);
    assert_mentions(&m.cli("land 1 --yes").exits(4).stderr, &["a review is required"]);
    assert!(!pull.is_merged());
}

#[test]
fn with_merge_it_goes_straight_to_the_base_and_closes_the_issue() {
    let (m, shop) = stopped_on_github();
    let before = shop.tip("main");
    m.ok("land 1 --yes --merge");
    assert!(shop.tip("main") != before && shop.pull_requests().is_empty());
    assert!(shop.issues()[0].read(|issue| issue.closed));
}
