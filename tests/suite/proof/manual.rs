//! `merge:manual`.

use super::weakening::{assert_left_alone, pull_by};
use crate::support::*;
use crate::unattended::Workshop;

#[test]
fn a_marked_task_waits_for_land() {
    let w = Workshop::new(&["US-1 A merge:manual", "US-2 B [roll:manual-merge]", "US-3 C"]);
    w.ok("new --repo local:notes --key k --unattended Tidy up merge:manual");
    assert_eq!(w.merges(""), ["US-3"]);
    assert_eq!(w.story("US-1")["title"], "A merge:manual");
    for name in ["US-1", "US-2", "KEY-k"] {
        let item = w.story(name);
        assert_eq!(item.standing(), "awaiting_review");
        assert_mentions(text(&item["reason"]), &["merge:manual"]);
        w.ok(format!("land {} --yes", item["id"]));
    }
    assert_eq!(w.delivered().len(), 4);
}

#[test]
fn auto_merge_leaves_a_pull_request_alone_while_it_or_its_issue_is_marked() {
    let (m, shop, pull) = pull_by("save other.txt");
    pull.rename(github::USER, "Fix it [roll:manual-merge]");
    assert_left_alone(&m, &shop, &pull, "merge:manual");

    shop.issues()[0].label("merge:manual");
    pull.rename(github::USER, "Fix it");
    assert_left_alone(&m, &shop, &pull, "merge:manual");

    shop.issues()[0].change(|issue| issue.labels.retain(|label| label != "merge:manual"));
    m.reach(1, "done");
}
