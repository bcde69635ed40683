//! Several items at once, taking one over, and finding what failed.

use super::*;

#[test]
fn each_of_several_items_is_tried_and_the_exit_code_is_the_highest() {
    let m = Machine::offline();
    m.notes(&todo(&["US-1 A", "US-2 B", "US-3 C"]));
    m.ok("poll");
    let answer = m.cli("hold 1 99 nonsense US-3 --json").exits(3).json();
    assert_eq!((list(&answer["changes"]).len(), list(&answer["errors"]).len()), (2, 2));
    assert_eq!([1, 2, 3].map(|id| m.standing(id)), ["held", "ready", "held"]);
    m.ok("unhold 1 3 local:notes");
    m.ok("abandon 1 2");
    m.ok("reset 1 2 --yes");
    assert_eq!([1, 2].map(|id| m.standing(id)), ["ready", "repo_cap"]);
}

#[test]
fn a_person_takes_a_failed_item_over_and_hands_it_back() {
    let w = failed(&["US-1 A"]);
    w.script("save mended");
    w.script_for(Cue::Role("fix"), "save mended");
    let before = w.launches().len();
    w.ok("resume 1 --interactive Mend the gate");
    assert_mentions(&w.nth_launch(before + 1).prompt, &["Mend the gate"]);
    let item = w.reach(1, "awaiting_review");
    assert_eq!(list(&item["sessions"]).last().unwrap()["mode"], "interactive");

    w.script("save more.txt");
    w.ok("resume 1 --unattended");
    w.reach(1, "done");
    assert_eq!(w.delivered(), ["US-1.txt", "fix.txt", "mended", "more.txt"]);
}

#[test]
fn a_resume_that_is_refused_leaves_the_mode_as_it_was() {
    let w = failed(&["US-1 A"]);
    w.ok("pause");
    w.refused("resume 1 --interactive");
    w.cli("resume --all --interactive").exits(2);
    w.ok("resume 1 --force");
    assert_eq!(list(&w.item(1)["sessions"]).last().unwrap()["mode"], "unattended");
}

#[test]
fn pardon_takes_an_agent_and_a_dry_run_changes_nothing() {
    let w = failed(&["US-1 A"]);
    assert_mentions(&w.ok("pardon --dry-run"), &["would have its 1 strike back"]);
    assert_eq!(w.standing(1), "failed");
    w.ok("pardon 1");
    w.script("exit 75");
    w.go(0);
    w.ok("pardon scripted --dry-run");
    assert_eq!(w.standing(1), "no_agent");
    assert_mentions(&w.ok("pardon scripted"), &["no longer suspended"]);
    assert_eq!(w.standing(1), "ready");
}

#[test]
fn bare_attach_picks_the_agent_that_waits_and_tmux_says_how_to_leave() {
    let m = Machine::new();
    m.refused("attach");
    m.set("worker.host = 'tmux'\ndaemon.idle_seconds = 1\ndispatch.default_repo_max_sessions = 2");
    m.script("while :; do echo Working; sleep 0.1; done");
    m.script_for(Cue::Ref("2"), "echo 'Which one?'; read -r answer");
    let shop = m.project("shop");
    m.started(shop.issue("Busy"));
    assert_eq!(m.json("attach"), m.json("attach 1"));
    m.started(shop.issue("Asking"));
    eventually("it picks the second", || {
        m.cli("attach --json").output().json() == m.json("attach 2")
    });

    let socket = text(&m.json("attach")["command"][2]).to_owned();
    let options = m.run_in(&m.home, &format!("tmux -S {socket} show-options -g"));
    assert_mentions(&options, &["mouse on", "Ctrl-B then D"]);
}

#[test]
fn the_log_finds_failures_that_are_no_errors_of_ours() {
    let w = failed(&["US-1 A"]);
    let failures = w.ok("log --failures");
    assert_mentions(&failures, &["build.gate", "build.strike", r#""to":"failed""#]);
    assert_omits(&failures, &["build.call", "session.launch"]);
    assert_mentions(&w.cli("log --outcome failed").exits(2).stderr, &["ok, error"]);
}
