//! One trouble stops only what it must, says so, and lifts by itself.

mod agents;
mod machine;
mod repos;
mod services;
mod silence;

use crate::support::*;
use crate::unattended::{BUILD, Workshop, leave};

/// Each trouble as its scope, its name and its cause.
fn troubles(m: &Machine) -> Vec<String> {
    let status = m.json("status");
    let describe =
        |trouble: &Value| ["scope", "name", "cause"].map(|key| text(&trouble[key])).join(" ");
    list(&status["troubles"]).iter().map(describe).collect()
}

#[track_caller]
fn await_trouble(m: &Machine, trouble: &str) {
    m.tick_until(trouble, || troubles(m) == [trouble]);
}

/// Ticks until one more try has been made, and has failed.
#[track_caller]
fn await_failed_probe(m: &Machine) {
    let before = m.records("trouble.probe").len();
    let failures = m.records("trouble.lasts").len();
    m.tick_until("a probe fails", || {
        m.records("trouble.probe").len() > before && m.records("trouble.lasts").len() > failures
    });
}

fn count(m: &Machine, state: &str) -> usize {
    m.items().iter().filter(|item| item["state"] == state).count()
}

fn titles(inbox: &inbox::Inbox) -> Vec<String> {
    inbox.messages().iter().map(|message| text(&message["title"]).to_owned()).collect()
}
