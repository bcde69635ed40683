//! What stays running: its wakes and its memory.

use std::fs::{self, File};
use std::thread::sleep;
use std::time::Duration;

use crate::figure::{Amount, Figure};
use crate::measure::{race_commands, release_binary, run, time, tool};
use crate::support::cli::Cli;
use crate::support::*;

/// A number from a process's `status` file.
fn reading(process: Process, name: &str) -> f64 {
    let status = read(format!("/proc/{}/status", process.0));
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn memory(process: Process) -> Amount {
    Amount(reading(process, "VmRSS") / 1024.0, "MiB")
}

fn with_sessions(count: usize) -> Machine {
    let m = Machine::new();
    m.unset("worker.host");
    m.set("daemon.max_concurrent_sessions = 100\ndispatch.default_repo_max_sessions = 100");
    m.script("echo Working; exec sleep 600");
    let shop = m.project("shop");
    (0..count).for_each(|_| drop(shop.issue("Fix it")));
    m.ok("poll");
    // Their comments would go out a second apart, so they are held back and dropped.
    let outbox = File::create(m.state.join("locks/outbox.lock")).unwrap();
    outbox.lock().unwrap();
    eventually("every agent runs", || {
        run(&mut m.release("ra-dispatch"));
        m.running("sleep").len() == count
    });
    m.database().execute("DELETE FROM outbox", []).unwrap();
    // An item's comments are read once, and then only when there is a new one.
    m.ok("reconcile");
    replay_githubs_answer(&m);
    m
}

/// The fake takes longer to work out its answer than a reconcile takes, so it does that only once.
fn replay_githubs_answer(m: &Machine) {
    let asked = m.github.requests_during("*", || drop(m.ok("reconcile")));
    let [query] = &asked[..] else { panic!("a reconcile made {} requests", asked.len()) };
    let (url, token) =
        (format!("{}{}", m.github.url(), query.target), query.header("authorization"));
    let answer =
        web::ask("POST", &url, &[("Authorization", token.unwrap())], &query.json().to_string());
    m.github.fail(github::GRAPHQL, Fault::Answer(http::Response::new(200, answer.is(200).body)));
}

pub fn live_sessions() -> Vec<Figure> {
    let sides = [100, 10].map(with_sessions);
    let times = race_commands(31, sides.each_ref().map(|m| m.release("ra-reconcile")));

    let m = &sides[0];
    let front = Cli::from(m.release("robot-army run")).spawn().process();
    let wrappers = m.running("ra-session");
    assert_eq!(wrappers.len(), 100);
    let all = [&[front], &wrappers[..], &m.running("tmux")].concat();
    let wakes = || all.iter().map(|&one| reading(one, "voluntary_ctxt_switches")).sum::<f64>();
    let before = wakes();
    let seconds = time(|| sleep(Duration::from_secs(15))) / 1000.0;
    let largest = wrappers.into_iter().map(memory).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    vec![
        Figure::ratio("reconcile: 100 live sessions / 10", times, 3.0),
        Figure::limit(
            "wakes of run, tmux and the wrappers, for each session",
            Amount((wakes() - before) / seconds / 100.0, "/s"),
            1.0,
        ),
        Figure::limit("resident memory of robot-army run", memory(front), 4.0),
        Figure::limit("resident memory of the largest ra-session", largest, 6.0),
    ]
}

/// Flat means within this factor.
const FLAT: f64 = 1.05;

pub fn memory_over_time() -> Vec<Figure> {
    vec![
        Figure::ratio("robot-army run: after 10,000 ticks / after 100", run_over_ticks(), FLAT),
        Figure::ratio(
            "ra-session: after 10,000 screens of output / after 100",
            session_over_output(),
            FLAT,
        ),
    ]
}

/// At one tick in five seconds this would take 14 hours, so libfaketime hurries its clock.
fn run_over_ticks() -> [Amount; 2] {
    let m = Machine::offline();
    let (folder, ticks) = (m.path("hurried"), m.home.join("ra-poll.starts"));
    for pass in ["ra-poll", "ra-dispatch", "ra-reconcile", "ra-cleanup"] {
        let real = release_binary(pass);
        let script =
            format!("unset LD_PRELOAD; echo >>{pass}.starts; exec '{}' \"$@\"", real.display());
        files::write_program(&folder.join(pass), &script);
    }
    fs::copy(release_binary("robot-army"), folder.join("robot-army")).unwrap();
    let library = run(m.command(tool("faketime")).args(["now", "sh", "-c", "echo $LD_PRELOAD"]));
    let front = Cli::from(m.command(folder.join("robot-army"))).arg("run");
    let front = front.env("LD_PRELOAD", library.trim()).env("FAKETIME", "+0 x600").spawn();
    let mut after = Vec::new();
    for count in (100..=10_000).step_by(100) {
        eventually("it ticks", || fs::metadata(&ticks).is_ok_and(|file| file.len() >= count));
        after.push(memory(front.process()));
    }
    front.interrupt();
    front.exits(0);
    [after[99], after[0]]
}

/// A wrapper has no tick. What it does over and over is to pass on and record output.
fn session_over_output() -> [Amount; 2] {
    let m = Machine::new();
    m.unset("worker.host");
    m.script(
        r#"draw() { seq -f 'Line %070g' $((24 * $1)); touch "$2"; }
        draw 100 early; work; draw 9900 late; exec sleep 600"#,
    );
    m.project("shop").issue("Fix it");
    run(&mut m.release("robot-army run --once"));
    let launch = m.nth_launch(1);
    launch.wrote("early");
    let early = memory(launch.wrapper());
    launch.finish();
    launch.wrote("late");
    [memory(launch.wrapper()), early]
}
