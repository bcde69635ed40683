//! What a message tells the user to do next is true, and fits the case.

use crate::support::*;

#[test]
fn a_subfolder_leads_to_its_clone() {
    let m = Machine::offline();
    let clone = m.notes_with(&[("src/a.txt", "a\n")]);
    let folder = clone.join("src");
    let advice = format!("robot-army onboard {}`", clone.display());
    m.cli("doctor --try .").inside(&folder).exits(0);
    assert_mentions(&m.cli("onboard . --yes").inside(&folder).exits(3).stderr, &[&advice]);
    m.ok("offboard local:notes --yes");
    assert_mentions(&m.cli("doctor --try .").inside(&folder).exits(3).stderr, &[&advice]);
}

#[test]
fn init_tells_of_adopting_and_asks_for_no_backlog() {
    let m = Machine::offline();
    std::fs::remove_file(&m.config_file).unwrap();
    let said = m.ok("init");
    assert_mentions(&said, &["onboard PATH", "--adopt"]);
    assert_omits(&said, &["BACKLOG"]);
}

#[test]
fn a_try_tells_of_a_silent_failure_and_of_what_a_gate_leaves() {
    let m = Machine::offline();
    m.notes("");
    m.set("build.gates = ['touch made.log; exit 3']");
    let said = m.cli("doctor --try local:notes").exits(4).stdout;
    assert_mentions(&said, &["exited 3, and printed nothing", "agent runs the same command"]);
    assert!(said.lines().all(|line| !line.trim().is_empty()));
}

#[test]
fn exec_says_why_there_is_no_worktree() {
    let m = Machine::offline();
    m.script("save a\nexit 0");
    m.set("dispatch.max_awaiting_review = 1");
    m.notes(&todo(&["US-1 A", "US-2 B"]));
    m.reach("local:notes#US-1", "awaiting_review");
    assert_mentions(&m.ok("why 2"), &["1 item is waiting"]);
    assert_mentions(&m.refused("exec 2 -- true"), &["not been started"]);
    m.ok("land 1 --yes");
    m.ok("cleanup 1");
    assert_mentions(&m.refused("exec 1 -- true"), &["it was removed"]);
}

#[test]
fn an_agents_cap_is_shown_by_capacity() {
    let m = Machine::offline();
    m.set("dispatch.default_repo_max_sessions = 2");
    m.set("agents.scripted.max_sessions = 1");
    m.notes(&todo(&["US-1 A", "US-2 B"]));
    m.started("local:notes#US-1");
    assert_mentions(&m.ok("why 2"), &["no_agent", "robot-army capacity"]);
    assert_mentions(&m.ok("capacity"), &["scripted 1 of 1"]);
}
