//! A done item's session is ended once it waits.

use crate::support::*;

struct Delivered {
    m: Machine,
    issue: Issue,
    pull: Issue,
    agent: Process,
}

/// The agent has opened a pull request, and then does this.
fn delivered(then: &str) -> Delivered {
    let m = Machine::new();
    m.set("daemon.idle_seconds = 1\ncleanup.on_issue_close = true");
    m.script(&format!("save fix.txt; publish; echo $$ >~/agent; {then}"));
    let shop = m.project("shop");
    let issue = shop.issue("Fix it");
    let item = m.reach(&issue, "active");
    let agent = Process::named_in(&m.home.join("agent"));
    Delivered { pull: shop.pull_request(item.branch(), "Closes #1"), m, issue, agent }
}

fn await_waiting(m: &Machine) {
    m.tick_until("the agent waits", || m.item(1)["phase"] == "waiting");
}

#[test]
fn after_a_merge_a_waiting_session_ends_at_once_and_its_disk_comes_back() {
    let Delivered { m, pull, agent, .. } = delivered("work");
    await_waiting(&m);
    assert!(agent.is_alive());
    pull.merge();
    m.tick_until("the item is cleaned up", || m.item(1)["cleanup_state"] == "done");
    assert!(!agent.is_alive());
    assert_eq!(m.standing(1), "done");
    assert_eq!(m.records("session.retire")[0]["detail"]["signal"], "merged_pull_request");
    assert!(m.anomalies().is_empty());
}

#[test]
fn a_working_session_is_left_alone() {
    let Delivered { m, pull, agent, .. } = delivered("while echo busy; do sleep 0.1; done");
    m.set("daemon = { idle_seconds = 30, retire_after_seconds = 0 }");
    pull.merge();
    m.settle();
    assert!(m.standing(1) == "done" && agent.is_alive());
}

#[test]
fn without_a_merge_it_ends_only_after_the_quiet_period() {
    let Delivered { m, issue, agent, .. } = delivered("work");
    await_waiting(&m);
    issue.close();
    m.settle();
    assert!(m.standing(1) == "done" && agent.is_alive());

    m.set("daemon.retire_after_seconds = 1");
    m.tick_until("the session is retired", || !agent.is_alive());
    assert_eq!(m.records("session.retire")[0]["detail"]["signal"], "quiet_period");
}

#[test]
fn keep_suspends_retirement_until_unkeep() {
    let Delivered { m, pull, agent, .. } = delivered("work");
    await_waiting(&m);
    m.ok("keep 1");
    pull.merge();
    m.settle();
    assert!(m.standing(1) == "done" && agent.is_alive());

    m.ok("unkeep 1");
    m.tick_until("the item is cleaned up", || m.item(1)["cleanup_state"] == "done");
    assert!(!agent.is_alive());
    m.refused("keep 1");
}
