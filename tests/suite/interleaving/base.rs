//! What our steps may do to the base.
//!
//! Each commit that we move it to has a tree that passed the gate, and adds no conflict marker, no
//! text from the user's stash and no path that a step brought. The gate looks for none of those
//! three. And we do not move it at all while it is being rebased, merged into or bisected.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::checkout::{Operation, git_folders, is_marker};
use super::setup::{BASE, BROKEN, COPIED, LINKED};
use super::work::reflog;
use crate::support::files::try_git;
use crate::support::*;

/// The base at one moment.
pub struct Base {
    clone: PathBuf,
    /// Every commit that it has pointed to.
    tips: Vec<String>,
    /// What some checkout is in the middle of doing to it.
    pub operation: Option<Operation>,
}

impl Base {
    pub fn read(clone: &Path) -> Base {
        Base {
            clone: clone.to_owned(),
            tips: reflog(clone, &format!("refs/heads/{BASE}")),
            operation: git_folders(clone).iter().find_map(|folder| Operation::on_base(folder)),
        }
    }

    /// Checks each move since `before`, and returns how many there were.
    #[track_caller]
    pub fn check_moves(&self, before: &Base, m: &Machine, stashed: &BTreeSet<String>) -> usize {
        let mut moves = 0;
        for pair in self.tips[before.tips.len() - 1..].windows(2) {
            let [old, new] = pair else { unreachable!() };
            if old == new {
                continue;
            }
            moves += 1;
            // An operation that we ended ourselves, in an item's worktree, is in nobody's way.
            if let (Some(operation), Some(_)) = (before.operation, self.operation) {
                panic!("the base was moved to {new} during a {operation:?}");
            }
            let tree = git(&self.clone, &["rev-parse", &format!("{new}^{{tree}}")]);
            let has_passed = passed_trees(m).contains(&tree);
            assert!(has_passed, "the base was moved to {new}, whose tree passed no gate");
            let added = &faults(&self.clone, new, stashed) - &faults(&self.clone, old, stashed);
            assert!(added.is_empty(), "the base was moved to {new}, which adds {added:?}");
        }
        moves
    }

    /// Each item in the merge queue marks its row, so a mark that never reached the base shows that
    /// a branch holds work which was only ahead of it there.
    #[track_caller]
    pub fn check_branches(&self) {
        let mut log = vec!["log", "--format=%s", "--grep=^Mark US-", "--branches=robot-army/*"];
        log.push("--not");
        log.extend(self.tips.iter().map(String::as_str));
        assert_eq!(git(&self.clone, &log), "", "an item's branch holds what has not landed");
    }
}

/// The tree that the gate saw, for each time that it passed.
pub fn passed_trees(m: &Machine) -> Vec<String> {
    read(m.path("stage/passed")).lines().map(str::to_owned).collect()
}

/// What a commit holds that must never be delivered.
pub fn faults(clone: &Path, commit: &str, stashed: &BTreeSet<String>) -> BTreeSet<String> {
    let mut faults = BTreeSet::new();
    let paths = git(clone, &["ls-tree", "--name-only", commit, BROKEN, COPIED, LINKED]);
    faults.extend(paths.lines().map(|path| format!("the path {path}")));
    for line in try_git(clone, &["grep", "-h", "", commit]).unwrap_or_default().lines() {
        if is_marker(line) && !line.starts_with('=') {
            faults.insert("a conflict marker".to_owned());
        } else if stashed.contains(line) {
            faults.insert(format!("the stashed {line}"));
        }
    }
    faults
}
