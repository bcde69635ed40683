//! Work that a person squashes onto the base.

use super::*;

const LIST: &str = "1\n2\n3\n4\n5\n";

/// An item awaits review, with an edit, a new binary file and a deletion in three commits.
fn built(m: &Machine) -> (std::path::PathBuf, Item) {
    m.set("cleanup.on_issue_close = true");
    let clone = m.notes_with(&[("BACKLOG.md", &todo(&["US-1 A"])), ("list", LIST), ("old", "")]);
    m.script(
        r"sed -i s/4/four/ list; git commit -qam Edit
          printf '\0' >logo; git add logo; git commit -qm Add; git rm -q old; git commit -qm Delete",
    );
    (clone, m.reach("local:notes#US-1", "awaiting_review"))
}

#[test]
fn it_has_landed_whatever_the_base_did_to_those_files_before_or_after() {
    let edit_nearby = "sed -i 's/2/two\\nmore/' list; git commit -qam Before";
    let edit_again = "sed -i s/four/IV/ list; git rm -q logo; git commit -qam After";
    for (before, after) in [("true", "true"), (edit_nearby, edit_again)] {
        let m = Machine::offline();
        let (clone, item) = built(&m);
        let squash = format!("git merge -q --squash {}; touch more; git add more", item.branch());
        m.run_in(&clone, &format!("{before}; {squash}; git commit -qm Squash; {after}"));
        m.reach(1, "done");
        m.tick_until("the branch is removed", || git(&clone, &["branch"]) == "* main");
    }
}

#[test]
fn a_squash_that_lacks_some_of_the_work_has_not_landed() {
    for omission in ["git rm -qf logo", "sed -i 's/four/ four/' list"] {
        let m = Machine::offline();
        let (clone, item) = built(&m);
        let branch = item.branch();
        m.run_in(
            &clone,
            &format!("git merge -q --squash {branch}; {omission}; git commit -qam Part"),
        );
        m.settle();
        assert_eq!(m.standing(1), "awaiting_review");
        m.cli("worktree remove 1").output();
        assert_mentions(&git(&clone, &["branch"]), &[branch]);
    }
}

#[test]
fn a_pull_request_that_was_closed_after_a_squash_by_hand_is_cleaned_up() {
    let m = Machine::new();
    m.set("cleanup.on_issue_close = true");
    m.script("save a; save b; publish");
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    let item = m.reach(&issue, "awaiting_review");
    let pull = shop.pull_request(item.branch(), "");
    shop.push(&[("a", "a\n"), ("b", "b\n")]);
    pull.close();
    shop.delete_branch(item.branch());
    issue.close();
    m.tick_until("the branch is removed", || shop.branches() == ["main"]);
}
