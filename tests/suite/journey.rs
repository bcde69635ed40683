//! From a label to a clean disk.

use crate::support::*;

fn goes_from_label_to_clean_disk(host: &str) {
    let m = Machine::new();
    m.set(&format!("worker.host = '{host}'\ncleanup.on_issue_close = true"));
    m.script("work; save basket.rs; publish");
    let shop = m.project("shop");
    let issue = shop.issue_saying("Add a basket", "It holds three apples.");

    m.tick();
    let item = m.item(&issue);
    assert_eq!(item["state"], "active");
    assert_eq!(item.branch(), "robot-army/issue-1-add-a-basket");
    assert_eq!(item.worktree(), m.home.join("worktrees/acme/shop/issue-1"));
    let launch = m.nth_launch(1);
    assert_eq!(launch.folder, item.worktree());
    assert_eq!(item.sessions()[0]["pid"], launch.process.0);
    assert_mentions(&launch.prompt, &["Add a basket", "It holds three apples."]);

    launch.finish();
    m.reach(&issue, "awaiting_review");
    shop.pull_request(item.branch(), "Closes #1").merge();
    m.tick_until("the item is cleaned up", || m.item(&issue)["cleanup_state"] == "done");
    assert!(!item.worktree().exists());
    assert_eq!(shop.branches(), ["main"]);
    assert_eq!((m.launches().len(), issue.comments().len()), (1, 1));
    eventually("nothing is left running", || m.processes().is_empty());

    let changes = m.records("state.work_item");
    let states: Vec<&str> = changes.iter().map(|record| text(&record["detail"]["to"])).collect();
    assert!(
        states.ends_with(&["ready", "dispatching", "active", "awaiting_review", "done"]),
        "{states:?}"
    );
}

#[test]
fn an_issue_goes_from_label_to_clean_disk_in_the_background() {
    goes_from_label_to_clean_disk("background");
}

#[test]
fn an_issue_goes_from_label_to_clean_disk_in_tmux() {
    goes_from_label_to_clean_disk("tmux");
}

#[test]
fn folders_with_spaces_quotes_and_tmux_syntax_in_their_names_work() {
    let m = Machine::new();
    let odd = m.home.join("it's #{odd} $HERE;");
    m.set(&format!(
        "paths = {{ worktree_root = \"{0}/trees\", state_dir = \"{0}/state\" }}
         worker.host = 'tmux'
         cleanup.on_issue_close = true",
        odd.display()
    ));
    m.script("true");
    let issue = m.project("next.js").issue("Fix it");

    assert_eq!(m.started(&issue).folder, odd.join("trees/acme/next.js/issue-1"));
    m.reach(&issue, "awaiting_review");
    issue.close();
    m.tick_until("the item is cleaned up", || m.item(&issue)["cleanup_state"] == "done");
}
