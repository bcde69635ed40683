//! Which issues start, and when.

use super::*;

on_each_forge!(
    only_the_authors_open_labelled_issue_starts,
    a_label_that_the_repository_lacks_starts_nothing,
    an_issue_that_changed_after_the_poll_does_not_start,
    an_issue_waits_for_every_blocker_whether_linked_or_named,
);

fn only_the_authors_open_labelled_issue_starts(forge: &Forge) {
    let m = forge.machine();
    m.set("dispatch.default_repo_max_sessions = 8");
    let shop = forge.project(&m, "shop");
    let strangers = shop.issue_by(STRANGER, "Not mine", "Hello.");
    shop.open_issue(forge.user(), "No label", "Not yet.");
    shop.label(shop.open_issue(forge.user(), "Another label", "Not this."), "bug");
    shop.close(shop.issue("Closed"));
    let mine = shop.issue_by(forge.user(), "Réparer le panier", "It forgets 修理.");

    let launch = m.started(shop.item(mine));
    assert_mentions(&launch.prompt, &["Réparer le panier", "It forgets 修理."]);
    m.settle();
    assert_eq!(m.session_count(), 1);
    assert_eq!(m.items().len(), 2);
    assert_eq!(m.standing(shop.item(strangers)), "discovered");
    assert_mentions(&m.ok(format!("show {}", shop.item(strangers))), &[STRANGER]);
}

/// Gitea answers a search for such a label with every issue.
fn a_label_that_the_repository_lacks_starts_nothing(forge: &Forge) {
    let m = forge.machine();
    let shop = forge.project(&m, "shop");
    m.set(&format!("{}.label = 'go & do'", forge.section()));
    shop.issue("With the usual label");
    let bare = shop.open_issue(forge.user(), "With none", "Not yet.");
    m.ok("poll --all");
    m.settle();
    assert_eq!(m.items(), []);

    shop.label(bare, "go & do");
    m.started(shop.item(bare));
    assert_eq!(m.items().len(), 1);
}

fn an_issue_that_changed_after_the_poll_does_not_start(forge: &Forge) {
    let m = forge.machine();
    m.set("dispatch.default_repo_max_sessions = 8");
    let shop = forge.project(&m, "shop");
    let [unlabelled, closed, retitled, rewritten, untouched] =
        ["Fix it"; 5].map(|title| shop.issue(title));
    m.ok("poll");
    assert_eq!(m.items().len(), 5);

    shop.unlabel(unlabelled);
    shop.close(closed);
    shop.retitle(retitled, COLLEAGUE, "Do something else");
    shop.rewrite(rewritten, COLLEAGUE, "Do something else.");
    m.cli("dispatch").output();
    m.started(shop.item(untouched));
    m.settle();
    assert_eq!(m.session_count(), 1);
}

fn an_issue_waits_for_every_blocker_whether_linked_or_named(forge: &Forge) {
    let m = forge.machine();
    m.set("dispatch.default_repo_max_sessions = 8");
    let shop = forge.project(&m, "shop");
    let [linked, named] =
        ["By hand"; 2].map(|title| shop.open_issue(forge.user(), title, "First."));
    let after_linked = shop.issue("After the linked one");
    let after_both = shop.issue_by(forge.user(), "After both", &format!("Depends on #{named}"));
    shop.block(after_linked, linked);
    shop.block(after_both, linked);
    m.settle();
    assert_eq!(m.standing(shop.item(after_linked)), "blocked_by");
    assert_mentions(&m.ok(format!("why {}", shop.item(after_both))), &["#1", "#2"]);
    assert_eq!(m.session_count(), 0);

    shop.close(linked);
    m.started(shop.item(after_linked));
    m.settle();
    assert_eq!(m.standing(shop.item(after_both)), "blocked_by");
    shop.close(named);
    m.started(shop.item(after_both));
}
