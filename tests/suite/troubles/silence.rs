//! A remote or a forge that never answers.

use super::*;
use crate::support::github::{API, GIT, GRAPHQL};

const EVERY_SECOND: &str = "daemon = { tick_seconds = 1, poll_seconds = 1, reconcile_seconds = 1 }";

fn await_standing(m: &Machine, item: &str, standing: &str) {
    let has_it = |found: &Item| found.name() == item && found.standing() == standing;
    eventually(standing, || m.items().iter().any(has_it));
}

#[test]
fn a_poll_that_waits_for_a_remote_or_a_forge_keeps_no_other_work_from_being_found() {
    for silent in [GIT, API] {
        let m = Machine::new();
        m.set(&format!("{EVERY_SECOND}\ngithub.timeout_seconds = 600"));
        m.set_for("acme/slow", "backlog = 'BACKLOG.md'");
        m.project_with("slow", &[("BACKLOG.md", &todo(&[]))]);
        let notes = m.notes(&todo(&[]));
        m.github.fail(silent, Fault::Stall);
        let asked = m.github.requests(silent).len();
        let _run = m.cli("run").spawn();
        eventually("a request hangs", || m.github.requests(silent).len() > asked);
        commit(&notes, &[("BACKLOG.md", &todo(&["US-1 A"]))]);
        await_standing(&m, "local:notes#US-1", "active");
    }
}

#[test]
fn under_timers_a_dispatch_stands_in_for_the_poll_that_waits() {
    let m = Machine::new();
    m.use_systemd(252);
    m.set(&format!("{EVERY_SECOND}\ngithub.timeout_seconds = 600"));
    m.project("slow");
    m.notes(&todo(&["US-1 A"]));
    m.github.fail(API, Fault::Stall);
    let _poll = m.cli("poll").spawn();
    eventually("the row is found", || {
        m.ok("dispatch --no-wait");
        !m.items().is_empty()
    });
}

#[test]
fn a_silent_remote_or_forge_keeps_one_slot() {
    for (silent, trouble) in
        [(GIT, "repo acme/slow no_answer"), (GRAPHQL, "forge github no_answer")]
    {
        let m = Machine::new();
        leave(&m);
        m.set("daemon = { tick_seconds = 1, max_concurrent_sessions = 3 }");
        m.set("dispatch.default_repo_max_sessions = 3\ngithub.timeout_seconds = 600");
        let slow = m.project("slow");
        for title in ["A", "B", "C"] {
            slow.issue(title);
        }
        m.ok("poll");
        m.github.fail(silent, Fault::Stall);
        m.ok("dispatch --no-wait");
        eventually("the others give up", || count(&m, "dispatching") == 1);
        assert_eq!(troubles(&m), [trouble]);
        assert_eq!(count(&m, "ready"), 2);
    }
}
