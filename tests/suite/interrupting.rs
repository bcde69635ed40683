//! A command that is told to stop takes its step or gate with it, and says so.

use std::os::unix::process::CommandExt;

use nix::sys::signal::SigHandler;

use crate::support::*;

/// It leaves a child that outlives its shell.
const ENDLESS: &str = "sleep 600 & echo $! >~/child; wait";

/// A suite that a script runs in the background inherits an ignored SIGINT.
#[allow(unsafe_code)]
fn heeding_ctrl_c(mut cli: cli::Cli) -> cli::Cli {
    // SAFETY: between fork and exec this makes one system call, which sets no handler.
    unsafe {
        cli.command.pre_exec(|| {
            nix::sys::signal::signal(Signal::SIGINT, SigHandler::SigDfl)?;
            Ok(())
        });
    }
    cli
}

#[track_caller]
fn interrupt(m: &Machine, words: &str, signal: Signal, what: &str) {
    let command = heeding_ctrl_c(m.cli(words)).spawn();
    let child = Process::named_in(&m.home.join("child"));
    command.process().signal(signal);
    let ended = command.finish();
    assert_mentions(&ended.stderr, &["interrupted", signal.as_str(), what]);
    assert_eq!(ended.code, None, "a script that ran it is to stop too");
    assert!(!child.is_alive());
    std::fs::remove_file(m.home.join("child")).unwrap();
}

fn with_work_to_land() -> Machine {
    let m = Machine::offline();
    m.script("save a\nexit 0");
    m.notes(&todo(&["US-1 Write it"]));
    m.reach("local:notes#US-1", "awaiting_review");
    m
}

#[test]
fn a_try_stops_its_gate_or_its_step() {
    let m = Machine::offline();
    m.notes("");
    m.set(&format!("build.gates = ['{ENDLESS}']"));
    interrupt(&m, "doctor --try local:notes", Signal::SIGINT, "gate");
    m.set(&format!("hooks.post_create = [{{ run = '{ENDLESS}' }}]"));
    interrupt(&m, "doctor --try local:notes", Signal::SIGTERM, "post_create step");
}

#[test]
fn the_next_try_stops_the_gate_of_one_that_was_killed() {
    let m = Machine::offline();
    m.notes("");
    m.set(&format!("build.gates = ['{ENDLESS}']"));
    let killed = m.cli("doctor --try local:notes").spawn();
    let child = Process::named_in(&m.home.join("child"));
    killed.process().kill();
    m.set("build.gates = ['true']");
    m.ok("doctor --try local:notes");
    assert!(!child.is_alive());
}

#[test]
fn land_stops_its_gate_and_can_be_run_again() {
    let m = with_work_to_land();
    m.set(&format!("build.gates = ['{ENDLESS}']"));
    interrupt(&m, "land 1 --yes", Signal::SIGINT, "gate");
    assert_eq!(m.standing(1), "awaiting_review");
    m.set("build.gates = ['test -f a']");
    m.ok("land 1 --yes");
    assert_eq!(m.standing(1), "done");
}

#[test]
fn cleanup_stops_its_step_and_keeps_the_worktree_for_the_next() {
    let m = with_work_to_land();
    let worktree = m.item(1).worktree();
    m.ok("land 1 --yes");
    m.set(&format!("hooks.pre_remove = [{{ run = '{ENDLESS}' }}]"));
    interrupt(&m, "cleanup 1", Signal::SIGINT, "pre_remove step");
    assert!(worktree.exists());
    m.set("hooks.pre_remove = [{ run = 'true' }]");
    m.ok("cleanup 1");
    assert!(!worktree.exists());
}
