//! Reading an item's work, and landing it by hand.

mod diff;
mod merging;
mod pulls;

use std::path::PathBuf;

use crate::support::*;

/// `local:notes#US-1`, whose interactive agent has run a script and has ended.
struct Stopped {
    m: Machine,
    clone: PathBuf,
    worktree: PathBuf,
}

fn stopped(script: &str) -> Stopped {
    stopped_on(Machine::offline(), &[], script)
}

/// `files` are on the base.
fn stopped_on(m: Machine, files: &[(&str, &str)], script: &str) -> Stopped {
    m.script(&format!("{script}\nexit 0"));
    let backlog = todo(&["US-1 Write it"]);
    let clone = m.notes_with(&[&[("BACKLOG.md", backlog.as_str())], files].concat());
    let worktree = m.reach("local:notes#US-1", "awaiting_review").worktree();
    Stopped { m, clone, worktree }
}

impl Stopped {
    /// All that a person could tell of the base, the branch and the worktree.
    fn everything(&self) -> [String; 4] {
        [
            git(&self.clone, &["rev-parse", "main", self.m.item(1).branch()]),
            git(&self.worktree, &["--no-optional-locks", "status", "--porcelain", "--branch"]),
            git(&self.worktree, &["diff-files", "--patch"]),
            git(&self.worktree, &["diff-index", "--cached", "--patch", "HEAD"]),
        ]
    }

    fn on_base(&self) -> Vec<String> {
        let listed = git(&self.clone, &["ls-tree", "-r", "--name-only", "main"]);
        listed.lines().filter(|name| *name != "BACKLOG.md").map(String::from).collect()
    }

    fn change_id(&self) -> String {
        text(&self.m.item(1)["change"]["id"]).into()
    }
}
