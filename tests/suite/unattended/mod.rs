//! Build, gate, review and deliver, with nobody watching.

mod building;
mod checkout;
mod delivering;
mod faults;
mod go;
mod headless;
mod racing;
mod reviewing;

use std::ops::Deref;
use std::path::PathBuf;

use crate::support::*;

/// What a builder does unless a test says otherwise.
pub const BUILD: &str = r#"save "$RA_REF.txt""#;
pub const SHIP: &str = r#"echo 'Fine. {"verdict": "ship", "findings": []}'"#;

/// A review that gives this verdict, with one finding.
pub fn finding(verdict: &str, severity: &str, claim: &str) -> String {
    let finding =
        json!({ "severity": severity, "file": "US-1.txt", "claim": claim, "evidence": "line 1" });
    format!("echo '{}'", json!({ "verdict": verdict, "findings": [finding] }))
}

/// Makes a machine unattended, with no review.
pub fn leave(m: &Machine) {
    m.set("worker.mode = 'unattended'\nbuild = { profile = 'standard', review = 'off' }");
    m.script(BUILD);
}

/// An unattended machine, and the clone of `local:notes` on it.
pub struct Workshop {
    m: Machine,
    pub clone: PathBuf,
}

impl Deref for Workshop {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.m
    }
}

impl Workshop {
    pub fn new(rows: &[&str]) -> Workshop {
        Workshop::with(&todo(rows))
    }

    pub fn with(backlog: &str) -> Workshop {
        let m = Machine::offline();
        leave(&m);
        let clone = m.notes_with(&[("BACKLOG.md", backlog), ("README", "Read me.\n")]);
        Workshop { m, clone }
    }

    /// Runs `go` to its end, and returns its report.
    #[track_caller]
    pub fn go(&self, code: i32) -> Value {
        self.cli("go --json").exits(code).json()
    }

    /// Runs `go`, whose exit code is not the point, and returns the refs that it merged.
    pub fn merges(&self, options: &str) -> Vec<String> {
        let report = self.cli(format!("go --json {options}")).output().json();
        let mut merged: Vec<String> =
            list(&report["merged"]).iter().map(|id| text(id).into()).collect();
        merged.sort();
        merged
    }

    /// The files that agents have added to the base.
    pub fn delivered(&self) -> Vec<String> {
        let files = git(&self.clone, &["ls-tree", "-r", "--name-only", "main"]);
        files
            .lines()
            .filter(|file| !["BACKLOG.md", "README"].contains(file))
            .map(Into::into)
            .collect()
    }

    pub fn story(&self, id: &str) -> Item {
        self.item(format!("local:notes#{id}"))
    }

    /// Who was launched as what, in order.
    pub fn relay(&self) -> Vec<String> {
        let describe =
            |launch: &Launch| format!("{} {}", launch.agent, launch.env("RA_ROLE").unwrap());
        self.launches().iter().map(describe).collect()
    }

    /// Waits for every session to end, and lets the passes see that.
    pub fn run_down(&self) {
        eventually("the sessions end", || self.processes().is_empty());
        self.ok("reconcile");
    }
}
