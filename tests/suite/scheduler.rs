//! `robot-army run`.

use crate::support::cli::Job;
use crate::support::github::API;
use crate::support::*;

const LISTINGS: &str = "GET */issues[?]*";

fn start(m: &Machine) -> Job {
    let run = m.cli("run").spawn();
    eventually("a heartbeat", || m.state.join("heartbeat.json").exists());
    run
}

#[test]
fn at_its_defaults_a_label_starts_an_agent_unaided() {
    let m = Machine::new();
    let shop = m.project("shop");
    let _run = start(&m);
    m.github.await_request(LISTINGS);
    let issue = shop.issue("Fix it");
    assert_eq!(m.nth_launch(1).item(), issue.to_string());
}

#[test]
fn the_heartbeat_is_rewritten_each_tick_and_a_second_copy_refuses() {
    let m = Machine::new();
    m.set("daemon.tick_seconds = 1");
    let _run = start(&m);
    assert_mentions(&m.refused("run"), &["already"]);
    let beat = || serde_json::from_str::<Value>(&read(m.state.join("heartbeat.json"))).unwrap();
    let first = beat();
    eventually("another heartbeat", || beat() != first);
}

#[test]
fn a_sessions_end_is_reconciled_at_once_even_while_a_poll_hangs() {
    let m = Machine::new();
    m.set("daemon = { tick_seconds = 1, reconcile_seconds = 3600 }\ngithub.timeout_seconds = 3600");
    let issue = m.project("shop").issue("Fix it");
    let launch = m.started(&issue);
    m.github.fail(LISTINGS, Fault::Stall);
    let asked = m.github.requests(github::GRAPHQL).len();
    let _run = start(&m);
    eventually("the first reconcile", || m.github.requests(github::GRAPHQL).len() > asked);

    launch.finish();
    eventually("the exit is applied", || m.standing(&issue) == "awaiting_review");
    assert_eq!(m.running("ra-poll").len(), 1);
}

#[test]
fn stopping_it_leaves_sessions_running_and_the_next_run_adopts_them() {
    let m = Machine::new();
    m.set("daemon.tick_seconds = 1");
    let issue = m.project("shop").issue("Fix it");
    let first = start(&m);
    let launch = m.nth_launch(1);
    eventually("the item is active", || m.standing(&issue) == "active");
    first.interrupt();
    first.exits(0);
    assert!(launch.process.is_alive());

    let second = start(&m);
    launch.finish();
    eventually("the exit is applied", || m.standing(&issue) == "awaiting_review");
    second.process().signal(Signal::SIGTERM);
    second.exits(0);
    assert_eq!(m.session_count(), 1);
}

#[test]
fn once_runs_every_pass_and_exits_with_the_highest_code() {
    let m = Machine::new();
    m.project("shop");
    m.notes(&todo(&["US-1 Say hello"]));
    m.github.fail(API, Fault::status(500));
    m.cli("run --once").exits(1);
    assert_eq!(m.standing("local:notes#US-1"), "active");
}

#[test]
fn a_second_copy_of_a_pass_says_so_and_succeeds() {
    let m = Machine::new();
    m.project("shop");
    m.github.fail(LISTINGS, Fault::Stall);
    let first = m.cli("poll").spawn();
    m.github.await_request(LISTINGS);
    assert_mentions(&m.cli("poll").exits(0).said(), &["already"]);
    assert_eq!(m.github.requests(LISTINGS).len(), 1);
    m.github.heal();
    first.exits(0);
}

#[test]
fn a_session_does_not_hold_open_the_pipes_of_the_command_that_started_it() {
    for host in ["background", "tmux"] {
        let m = Machine::new();
        m.set(&format!("worker.host = '{host}'"));
        let issue = m.project("shop").issue("Fix it");
        let mut pipeline = m.command("sh");
        pipeline.args(["-c", r#""$0" run --once 2>&1 | cat"#]).arg(cli::binary("robot-army"));
        cli::Cli::from(pipeline).exits(0);
        assert_eq!(m.standing(issue), "active");
    }
}
