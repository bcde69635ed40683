//! `cancel` and `abandon`, and what ends with a session.

use crate::support::*;

#[test]
fn cancel_ends_even_a_stubborn_agent_and_all_that_it_started_and_keeps_the_work() {
    let m = Machine::new();
    m.script("trap '' TERM HUP; echo half >draft.txt; (setsid sleep 600 & echo $! >~/child); work");
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    let child = Process::named_in(&m.home.join("child"));

    m.ok("cancel 1 --yes");
    assert!(!launch.process.is_alive() && !child.is_alive());
    assert_eq!(m.standing(&issue), "interrupted");
    m.settle();
    assert_eq!((m.standing(&issue).as_str(), m.session_count()), ("interrupted", 1));
    assert!(launch.folder.join("draft.txt").exists());
    assert_eq!(m.records("session.terminate").len(), 1);
}

#[test]
fn cancel_asks_nicely_first_and_a_clean_exit_then_is_still_an_interruption() {
    for host in ["background", "tmux", "dtach"] {
        let m = Machine::new();
        m.set(&format!("worker.host = '{host}'\ndispatch.default_repo_max_sessions = 2"));
        m.script("trap 'touch tidied; exit 0' TERM; touch ready; work");
        let shop = m.project("shop");
        let [cancelled, bystander] = ["One", "Two"].map(|title| m.started(shop.issue(title)));
        cancelled.wrote("ready");
        m.ok("cancel 1 --yes");
        m.tick();
        assert!(cancelled.folder.join("tidied").exists(), "{host}");
        assert_eq!([m.standing(1), m.standing(2)], ["interrupted", "active"]);
        assert!(bystander.process.is_alive());
    }
}

#[test]
fn cancel_ends_an_agent_whose_wrapper_has_died() {
    let m = Machine::new();
    m.script("trap '' HUP; sleep 600 & echo $! >~/child; work");
    let launch = m.started(m.project("shop").issue("Fix it"));
    let child = Process::named_in(&m.home.join("child"));
    launch.wrapper().kill();
    m.ok("cancel 1 --yes");
    assert!(!launch.process.is_alive() && !child.is_alive());
    m.reach(1, "interrupted");
}

#[test]
fn no_answer_and_ctrl_c_are_never_consent() {
    let m = Machine::new();
    let launch = m.started(m.project("shop").issue("Fix it"));
    m.cli("cancel 1").exits(4);
    m.cli("cancel 1").input("\n").output();
    let mut terminal = m.at_terminal("cancel 1");
    terminal.sees("y/N");
    terminal.types("y\x03");
    terminal.exits(1);

    assert!(launch.process.is_alive());
    let given_up = m.records("session.cancel");
    let causes: Vec<&str> =
        given_up.iter().map(|record| text(&record["detail"]["cause"])).collect();
    assert_eq!(
        [causes[0], causes[causes.len() - 1]],
        ["no_answer_available", "interrupted_at_prompt"]
    );
}

#[test]
fn there_is_nothing_to_cancel_without_a_session() {
    let m = Machine::new();
    m.script("true");
    m.reach(m.project("shop").issue("Fix it"), "awaiting_review");
    m.refused("cancel 1 --yes");
    assert_eq!(m.standing(1), "awaiting_review");
}

#[test]
fn an_abandoned_item_keeps_its_work_and_its_label_starts_nothing() {
    let m = Machine::new();
    m.set("cleanup.on_issue_close = true");
    m.script("echo half >draft.txt; exit 1");
    let issue = m.project("shop").issue("Fix it");
    let item = m.reach(&issue, "failed");
    m.ok("abandon 1");
    issue.comment(github::USER, "This makes the poll look again.");
    m.settle();
    assert_eq!((m.standing(1).as_str(), m.session_count()), ("abandoned", 1));
    assert!(item.worktree().join("draft.txt").exists());
}

#[test]
fn an_item_with_a_live_session_must_be_cancelled_before_it_is_abandoned() {
    let m = Machine::new();
    let launch = m.started(m.project("shop").issue("Fix it"));
    assert_mentions(&m.refused("abandon 1"), &["cancel"]);
    assert!(launch.process.is_alive());
}

#[test]
fn what_a_session_started_ends_with_it() {
    for host in ["background", "tmux"] {
        let m = Machine::new();
        m.set(&format!("worker.host = '{host}'"));
        m.script("cd /; env -i HOME=$HOME setsid sleep 600 & echo $! >~/child");
        m.reach(m.project("shop").issue("Fix it"), "awaiting_review");
        assert!(!Process::named_in(&m.home.join("child")).is_alive());
    }
}
