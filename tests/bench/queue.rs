//! What a long queue costs a tick that starts nothing, and a `go`.

use crate::figure::{Amount, Figure};
use crate::measure::{race, run};
use crate::support::*;
use crate::unattended::workshop;
use crate::usage::Usage;

const LENGTHS: [usize; 2] = [5000, 50];
/// Processor time is counted in steps of 10 ms, so one round takes this many ticks.
const TICKS: u32 = 20;

pub fn idle_ticks() -> Vec<Figure> {
    let mut figures = Vec::new();
    let free = LENGTHS.map(|length| with_rows(length, |_| String::new()));
    let mut measure_after = |hold: &str, change: fn(&Machine)| {
        free.iter().for_each(change);
        figures.push(idle_tick(&free, "rows", hold));
    };
    measure_after("no_agent", |m| m.uninstall("scripted"));
    measure_after("repo_cap", |m| m.install_agent("scripted"));
    measure_after("global_cap", |m| m.set("daemon.max_concurrent_sessions = 1"));
    measure_after("repo_held", |m| drop(m.ok("hold local:notes")));
    measure_after("paused", |m| drop(m.ok("pause")));

    let chain = LENGTHS.map(|length| with_rows(length, |n| format!("depends-on:US-{}", n - 1)));
    figures.push(idle_tick(&chain, "rows", "blocked_by"));
    let nested = LENGTHS.map(|length| {
        let m = with_rows(length, |n| {
            if n == 1 { "scope:src".into() } else { format!("scope:src/{n}.rs") }
        });
        m.set("dispatch.default_repo_max_sessions = 2");
        m
    });
    figures.push(idle_tick(&nested, "rows", "overlaps"));
    let free = LENGTHS.map(|length| with_issues(length, |_| "Do it.".into()));
    figures.push(idle_tick(&free, "issues", "repo_cap"));
    let chain = LENGTHS.map(|length| with_issues(length, |n| format!("Depends on #{n}")));
    figures.push(idle_tick(&chain, "issues", "blocked_by"));
    figures
}

/// `US-0` is never done.
fn with_rows(length: usize, tags: fn(usize) -> String) -> Machine {
    let m = Machine::offline();
    m.script("exec sleep 6000");
    let rows: Vec<String> = (1..=length).map(|n| format!("US-{n} Stock {}", tags(n))).collect();
    let backlog = todo(&rows.iter().map(String::as_str).collect::<Vec<_>>());
    m.notes(&(backlog + "| US-0 | By hand | Hold |\n"));
    m
}

/// `body` is given the number of the issue before. The first is never closed.
fn with_issues(length: usize, body: fn(usize) -> String) -> Machine {
    let m = Machine::new();
    m.script("exec sleep 6000");
    let shop = m.project("shop");
    shop.issue_by(github::USER, "By hand", None);
    for n in 1..=length {
        shop.issue_saying("Stock a shelf", &body(n));
    }
    m
}

fn idle_tick(sides: &[Machine; 2], what: &str, hold: &str) -> Figure {
    let tick = |m: &Machine, times: u32| {
        for _ in 0..times {
            run(&mut m.release("robot-army run --once"));
        }
    };
    for (m, length) in sides.iter().zip(LENGTHS) {
        tick(m, 3);
        let status: Value = run(&mut m.release("robot-army status --json")).parse().unwrap();
        let held = list(&status["items"]).iter().filter(|item| item["hold"] == hold);
        assert!(held.count() >= length - 1, "the {what} do not wait as {hold}");
    }
    let times = race(5, |side| Usage::of(|| tick(&sides[side], TICKS)).millis / f64::from(TICKS));
    Figure::ratio(format!("idle tick, {hold}: 5,000 {what} / 50"), times, 2.0)
}

pub fn go_over_many_rows() -> Vec<Figure> {
    let mut figures = Vec::new();
    for items in [1, 20] {
        let [large, small] = [5000, 500].map(|rows| go(rows, items));
        let what = |unit| format!("go, {items} built, {unit}: 5,000 rows / 500");
        let times = [large, small].map(|usage| Amount(usage.millis, "ms"));
        let writes = [large, small].map(|usage| Amount(usage.mebibytes, "MiB"));
        figures.push(Figure::ratio(what("CPU"), times, 12.0));
        figures.push(Figure::ratio(what("written"), writes, 12.0));
    }
    figures
}

fn go(rows: usize, items: usize) -> Usage {
    let m = workshop(rows);
    let mut go = m.release(&format!("robot-army go --max-cycles {items}"));
    let usage = Usage::with_sessions(&m, || drop(run(&mut go)));
    assert_eq!(read(m.home.join("notes/BACKLOG.md")).matches("✅ Done").count(), items);
    usage
}
