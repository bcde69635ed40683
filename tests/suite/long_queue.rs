//! A pass reads only the front of the queue, and must act as if it had read all of it.

use std::collections::BTreeSet;

use crate::support::github::USER;
use crate::support::*;
use crate::unattended::Workshop;

fn standing_as(m: &Machine, standing: &str) -> BTreeSet<String> {
    m.items().iter().filter(|item| item.standing() == standing).map(Item::name).collect()
}

/// A backlog of `US-1` to `US-count`.
fn rows(count: usize, title: impl Fn(usize) -> String) -> String {
    let rows: Vec<String> = (1..=count).map(|n| format!("US-{n} {}", title(n))).collect();
    todo(&rows.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Thirty issues in two repositories. Some are blocked or held, and a board reorders some.
fn queue_at_random(m: &Machine, random: &mut fastrand::Rng) {
    let projects = ["shop", "blog"].map(|name| m.project(name));
    for project in &projects {
        project.issue_by(USER, "By hand", None);
    }
    let board = projects[0].board(&["Backlog", "Ready"]);
    let mut issues = Vec::new();
    for _ in 0..30 {
        let side = random.usize(..2);
        let body = if random.usize(..3) == 0 { "Depends on #1" } else { "Do it." };
        issues.push((side, projects[side].issue_saying("Fix it", body)));
    }
    random.shuffle(&mut issues);
    for (_, issue) in issues.iter().filter(|(side, _)| *side == 0).take(10) {
        let column = if random.usize(..4) == 0 { "Backlog" } else { "Ready" };
        projects[0].place(board, Some(issue), Some(column));
    }
    m.ok("poll");
    random.shuffle(&mut issues);
    for (_, issue) in &issues[..6] {
        m.ok(format!("hold {issue}"));
    }
}

#[test]
fn dispatch_starts_just_what_status_shows_as_free() {
    for seed in 0..5 {
        let m = Machine::new();
        m.set("daemon.max_concurrent_sessions = 4\ndispatch.default_repo_max_sessions = 3");
        queue_at_random(&m, &mut fastrand::Rng::with_seed(seed));
        let free = standing_as(&m, "ready");
        assert_eq!(free.len(), 4, "seed {seed}");
        m.ok("dispatch");
        assert_eq!(standing_as(&m, "active"), free, "seed {seed}");
    }
}

#[test]
fn a_free_row_starts_from_behind_many_that_are_blocked() {
    let m = Machine::offline();
    let title = |n| match n {
        200 => "Free".into(),
        _ if n % 2 == 0 => "Blocked depends-on:HAND-1".into(),
        _ => "Blocked depends-on:HAND-1,OLD-1,OLD-2,OLD-3".into(),
    };
    let others = "| HAND-1 | By hand | Hold |\n| OLD-1 | Old | Done |\n\
                  | OLD-2 | Old | Done |\n| OLD-3 | Old | Done |\n";
    m.notes(&(rows(200, title) + others));
    m.tick();
    assert_eq!(m.nth_launch(1).item(), "local:notes#US-200");
    assert_eq!(standing_as(&m, "blocked_by").len(), 199);
}

#[test]
fn a_missing_agent_is_shown_on_every_item_and_then_on_none() {
    let m = Machine::offline();
    m.notes(&rows(40, |_| "Fix it".into()));
    m.uninstall("scripted");
    m.tick();
    let waiting = m.items();
    assert_eq!(waiting.iter().filter(|item| item.standing() == "no_agent").count(), 40);

    m.install_agent("scripted");
    m.started("local:notes#US-1");
    m.set("daemon.max_concurrent_sessions = 50\ndispatch.default_repo_max_sessions = 50");
    assert_eq!(standing_as(&m, "ready").len(), 39);
}

#[test]
fn every_blocker_of_many_is_asked_about_in_turn() {
    let m = Machine::new();
    let shop = m.project("shop");
    let blockers: Vec<Issue> = (0..120).map(|_| shop.issue_by(USER, "By hand", None)).collect();
    let after = |n| shop.issue_saying("After it", &format!("Depends on #{n}"));
    let issues: Vec<Issue> = (1..=120).map(after).collect();
    m.tick();
    blockers[119].close();
    m.settle();
    m.ok("dispatch");
    assert_eq!(standing_as(&m, "active"), BTreeSet::from([issues[119].to_string()]));
}

#[test]
fn a_blocker_that_closes_frees_all_that_wait_for_it_at_once() {
    let m = Machine::new();
    let shop = m.project("shop");
    let blocker = shop.issue_by(USER, "By hand", None);
    let after = |_| shop.issue_saying("After it", "Depends on #1");
    let issues: Vec<Issue> = (0..120).map(after).collect();
    m.tick();
    blocker.close();
    m.ok("reconcile");
    assert_eq!(standing_as(&m, "blocked_by"), BTreeSet::new());
    m.ok("dispatch");
    assert_eq!(m.nth_launch(1).item(), issues[0].to_string());
}

#[test]
fn a_large_run_leaves_a_whole_record() {
    let w = Workshop::with(&rows(300, |_| "Fix it".into()));
    w.set("dispatch.default_repo_max_sessions = 3");
    let report = w.cli("go --json --max-cycles 3").output().json();
    assert_eq!(report["merged"], json!(["US-1", "US-2", "US-3"]));
    assert_eq!(report["waiting"].as_object().unwrap().len(), 297);
    assert_eq!(report["requests"], json!({"scripted": 3}));

    let folder = w.state.join("runs").join(text(&report["run_id"]));
    let run: Value = read(folder.join("run.json")).parse().unwrap();
    assert_eq!((&run["done"], &run["report"]["merged"]), (&json!(true), &report["merged"]));
    assert_eq!(run["tickets"].as_object().unwrap().len(), 300);
    assert_eq!(run["tickets"]["US-2"]["phase"], "merged");
    assert_eq!(read(folder.join("US-2.jsonl")).lines().count(), 1);
}

#[test]
fn a_terminal_shows_the_rows_at_work_first_and_counts_those_that_do_not_fit() {
    let blocked = |n| if n < 300 { "Later depends-on:US-999" } else { "Now" };
    let w = Workshop::with(&rows(300, |n| blocked(n).into()));
    w.script("work; save now.txt");
    let mut terminal = w.at_terminal("go");
    terminal.sees("US-300  building");
    terminal.sees(" more");
    w.nth_launch(1).finish();
    terminal.exits(0);
}
