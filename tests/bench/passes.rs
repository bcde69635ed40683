//! The passes: what they cost when idle, and how soon they start an agent.

use std::thread::sleep;
use std::time::Duration;

use crate::figure::{Amount, Figure};
use crate::measure::{race, race_commands, run, time};
use crate::support::cli::Cli;
use crate::support::*;

pub fn over_many_repositories() -> Vec<Figure> {
    let sides = [Machine::new(), Machine::new()];
    let [large, small] = &sides;
    small.project("shop");
    let mut projects = vec![large.project("shop")];
    large.finish_items(&projects[0], 10_000);
    projects.extend((2..=250).map(|n| large.project(&format!("shop-{n}"))));
    sides.iter().for_each(Machine::settle);

    let pass = |m: &Machine| m.release("robot-army run --once");
    let times = race_commands(51, sides.each_ref().map(pass));
    let requests = |_| large.github.requests_during("*", || drop(run(&mut pass(large)))).len();
    let most = (0..10).map(requests).max().unwrap();
    vec![
        Figure::ratio("idle pass: 250 repositories, 10,000 finished / 1, none", times, 2.0),
        Figure::limit("its requests", Amount(most as f64, "req"), 3.0),
        Figure::limit(
            "label to running agent, the slowest of 20",
            slowest_start(large, &projects),
            10.0,
        ),
    ]
}

/// Each label goes on as the last agent starts, which is just after a poll: the worst moment.
fn slowest_start(m: &Machine, projects: &[Project]) -> Amount {
    m.unset("worker.host");
    m.script("true");
    let _run = Cli::from(m.release("robot-army run")).spawn();
    let tries = projects.iter().step_by(12).take(20).map(|project| {
        let issue = project.issue_by(github::USER, "Fix it", None);
        time(|| {
            issue.label(github::LABEL);
            eventually("its agent starts", || !m.launches_of(&issue).is_empty());
        })
    });
    Amount(tries.fold(0.0, f64::max) / 1000.0, "s")
}

const BY_HAND: &str = r#"git fetch -q origin main
git worktree add -q --no-track -b "by-hand-$n" "$HOME/by-hand/$n" origin/main
tmux -f /dev/null -S "$XDG_RUNTIME_DIR/by-hand" new-session -d -c "$HOME/by-hand/$n" sleep 600"#;

/// 300 files of 4 KiB: about the size of this repository.
pub fn source_files() -> Vec<(String, String)> {
    let file =
        |n| (format!("src/{}/{n}.txt", n / 15), format!("This is file {n:>18}\n").repeat(128));
    (0..300).map(file).collect()
}

pub fn one_dispatch() -> Vec<Figure> {
    let (m, files) = (Machine::new(), source_files());
    m.unset("worker.host");
    m.set("daemon.max_concurrent_sessions = 50\ndispatch.default_repo_max_sessions = 50");
    m.script("exec sleep 600");
    let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let (shop, mut round) = (m.project_with("shop", &files), 0);
    let times = race(15, |side| {
        // Writes to GitHub are spaced a second apart, which is no part of one dispatch's cost.
        sleep(Duration::from_millis(600));
        if side == 1 {
            let mut plain = m.shell(BY_HAND);
            return time(|| run(plain.current_dir(&shop.clone).env("n", round.to_string())));
        }
        round += 1;
        let issue = shop.issue("Fix it");
        m.ok("poll");
        let taken = time(|| run(&mut m.release("ra-dispatch")));
        assert_eq!(m.standing(&issue), "active");
        taken
    });
    vec![Figure::ratio("one dispatch / git fetch, worktree add, tmux new-session", times, 1.5)]
}
