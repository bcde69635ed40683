//! `BACKLOG.md` as a source of work.

use crate::support::*;

const HELLO: &str = "local:notes#US-1";

fn refs(m: &Machine, state: &str) -> Vec<String> {
    let items = m.items().into_iter().filter(|item| item["state"] == state);
    let mut refs: Vec<String> = items.map(|item| text(&item["ref"]).to_owned()).collect();
    refs.sort();
    refs
}

#[test]
fn a_row_becomes_an_agent_with_no_account_and_no_network() {
    let m = Machine::offline();
    m.notes(&todo(&["US-1 Say hello"]));
    let launch = m.started(HELLO);
    let item = m.item(HELLO);
    assert_eq!([&item["source"], &item["title"]], ["backlog", "Say hello"]);
    assert_eq!(item.branch(), "robot-army/US-1-say-hello");
    assert!(launch.folder.ends_with("notes/US-1"));
    assert_mentions(&launch.prompt, &["Say hello"]);
    assert!(m.github.requests("*").is_empty());
}

#[test]
fn only_todo_is_eligible_with_or_without_its_emoji() {
    let m = Machine::offline();
    m.notes(
        &(todo(&["US-1 A"]) + "| US-2 | B | Todo |\n| US-3 | C | ✅ Done |\n| US-4 | D | Hold |\n"),
    );
    m.ok("poll");
    assert_eq!(refs(&m, "ready"), ["US-1", "US-2"]);
}

#[test]
fn only_what_is_committed_on_the_base_counts() {
    let m = Machine::offline();
    let clone = m.notes(&todo(&["US-1 On the base"]));
    git(&clone, &["switch", "--create", "musings"]);
    commit(&clone, &[("BACKLOG.md", &todo(&["US-2 On another branch"]))]);
    write(clone.join("BACKLOG.md"), todo(&["US-3 Not committed"]));
    m.ok("poll");
    assert_eq!(refs(&m, "ready"), ["US-1"]);
}

#[test]
fn rows_start_in_file_order() {
    let m = Machine::offline();
    m.script("true");
    m.notes(&todo(&["US-9 First", "US-10 Second", "US-2 Third"]));
    m.started("local:notes#US-2");
    let order: Vec<String> = m.launches().iter().map(Launch::item).collect();
    assert_eq!(order, ["US-9", "US-10", "US-2"].map(|id| format!("local:notes#{id}")));
}

#[test]
fn an_item_is_done_when_its_row_says_so() {
    let m = Machine::offline();
    m.script("true");
    let backlog = todo(&["US-1 Say hello"]);
    let clone = m.notes(&backlog);
    m.reach(HELLO, "awaiting_review");
    m.settle();
    assert_eq!(m.standing(HELLO), "awaiting_review", "having no commits is not having them merged");
    commit(&clone, &[("BACKLOG.md", &backlog.replace("📋 Todo", "✅ Done"))]);
    m.reach(HELLO, "done");
}

#[test]
fn an_item_is_done_when_its_commits_are_on_the_base_and_its_row_does_not_start_again() {
    let m = Machine::offline();
    m.set("cleanup.on_issue_close = true");
    m.script("save hello.txt");
    let clone = m.notes(&todo(&["US-1 Say hello"]));
    let item = m.reach(HELLO, "awaiting_review");
    commit(&clone, &[("other.txt", "Meanwhile.")]);
    git(&clone, &["merge", "--no-edit", item.branch()]);
    m.tick_until("the item is cleaned up", || m.item(HELLO)["cleanup_state"] == "done");
    m.settle();
    assert_eq!((m.standing(HELLO).as_str(), m.session_count()), ("done", 1));
}

#[test]
fn catching_up_with_the_base_is_not_being_done() {
    let m = Machine::offline();
    m.script("work; git merge -q --ff-only main");
    let clone = m.notes(&todo(&["US-1 Say hello"]));
    let launch = m.started(HELLO);
    commit(&clone, &[("other.txt", "Meanwhile.")]);
    launch.finish();
    launch.process.wait_until_gone();
    m.settle();
    assert_eq!(m.standing(HELLO), "awaiting_review");
}

#[test]
fn a_row_that_is_withdrawn_before_its_turn_does_not_start() {
    let m = Machine::offline();
    let clone = m.notes(&todo(&["US-1 Put on hold", "US-2 Deleted"]));
    m.ok("poll");
    commit(&clone, &[("BACKLOG.md", &(todo(&[]) + "| US-1 | Put on hold | Hold |\n"))]);
    m.ok("dispatch");
    m.settle();
    assert_eq!(m.session_count(), 0);
}

#[test]
fn a_github_repository_has_a_backlog_only_when_told_and_reads_it_from_the_remote() {
    let m = Machine::new();
    let shop = m.project_with("shop", &[("BACKLOG.md", &todo(&["US-1 Not asked for"]))]);
    m.ok("poll --all");
    assert!(m.items().is_empty());

    shop.push(&[("plans/next.md", &todo(&["US-2 Pushed by someone"]))]);
    m.set_for("acme/shop", "backlog = 'plans/next.md'");
    m.started("acme/shop#US-2");
    assert_eq!(m.items().len(), 1);
}

#[test]
fn an_id_cannot_lead_out_of_the_worktree_root() {
    let m = Machine::offline();
    m.notes(&todo(&["../../../out Escapes", "--force An option", "a..b No branch", "US-1 Fine"]));
    m.started(HELLO);
    assert_eq!(m.items().len(), 1);
}
