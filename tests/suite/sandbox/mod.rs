//! The strict sandbox, with each boundary seen from both sides.

mod environment;
mod files;
mod network;
mod repository;
mod running;

use crate::support::*;
use crate::unattended::{BUILD, Workshop};

/// Defines `note TEXT`, by which a script inside tells the test something.
const NOTE: &str = r#"note() { echo "$*" >>"$HOME/../stage/notes"; }"#;

/// The scripted agent may write its stage, and nothing else of the machine's.
fn confine(m: &Machine) {
    std::fs::create_dir_all(m.path("stage")).unwrap();
    m.set(&format!("worker.sandbox = 'strict'\nsandbox.write = [{:?}]", m.path("stage")));
}

fn strict() -> Workshop {
    let w = Workshop::new(&["US-1 A"]);
    confine(&w);
    w
}

fn interactive() -> Workshop {
    let w = strict();
    w.set("worker.mode = 'interactive'");
    w
}

fn script(m: &Machine, script: &str) {
    m.script(&format!("{NOTE}\n{script}"));
}

fn gate(m: &Machine, script: &str) {
    m.set(&format!("build.gates = ['''{NOTE}\n{script}''']"));
}

fn notes(m: &Machine) -> String {
    std::fs::read_to_string(m.path("stage/notes")).unwrap_or_default()
}

/// The gates run on the work, and again on top of the row's mark.
const GATE_RUNS: usize = 2;

#[track_caller]
fn await_note(m: &Machine, words: &str) {
    eventually(&format!("the agent notes {words}"), || notes(m).contains(words));
}
