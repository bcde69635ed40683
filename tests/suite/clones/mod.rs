//! The ways in which people set up git, with the real programs.

mod bare;
mod brought;
mod filters;
mod forks;
mod hooks;
mod refusals;
mod sparse;
mod squashes;
mod submodules;

use std::path::Path;

use crate::support::*;
use crate::unattended::{BUILD, Workshop, leave};

fn cloned(m: &Machine, files: &[(&str, &str)]) -> Project {
    m.clone_of(m.github.create("acme/shop", "main", files))
}

fn files_on(repository: &Path, revision: &str) -> Vec<String> {
    git(repository, &["ls-tree", "-r", "--name-only", revision]).lines().map(Into::into).collect()
}

fn rescues(clone: &Path) -> String {
    git(clone, &["for-each-ref", "refs/robot-army"])
}

fn disable_bubblewrap(m: &Machine) {
    m.install("bwrap", "exit 1");
}
