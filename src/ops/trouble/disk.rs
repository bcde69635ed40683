//! Telling a full disk from an item's own failure.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::trouble::{Cause, Problem, Subject};
use crate::ops::Ctx;
use crate::sys::files;

/// With less than this, nothing starts.
const FULL: u64 = 1 << 20;
/// A program that ran out of room often removes what it wrote. With more than this left, its words
/// about a full disk are taken for something else, such as a test's output.
const NEARLY_FULL: u64 = 1 << 30;
/// How the system, git and SQLite tell of it. SQLite has the last for a journal's index.
const WORDS: [&str; 4] =
    ["no space left on device", "out of diskspace", "disk is full", "disk i/o error"];

/// The machine's problem, if the disk under its state or its worktrees is full.
pub fn problem(ctx: &Ctx) -> Option<Problem> {
    let (folder, _) = with_less_than(FULL, &own_folders(ctx))?;
    let message = format!("the disk that holds {} is full", folder.display());
    Some(Problem::new(Subject::disk(), Cause::DiskFull, message))
}

/// Fails, with that problem, if there is one. If there is none, its trouble is lifted.
pub fn check(ctx: &Ctx) -> Result<()> {
    match problem(ctx) {
        Some(problem) => Err(problem.into()),
        None => super::lift(ctx, &Subject::disk()),
    }
}

/// A failure in this repository with a full disk as its cause, if that explains it.
pub fn explaining(ctx: &Ctx, repo_key: &str, failure: &Problem) -> Result<Option<Problem>> {
    if let Some(problem) = problem(ctx) {
        return Ok(Some(problem));
    }
    let message = failure.message.to_lowercase();
    let says_so = WORDS.iter().any(|words| message.contains(words));
    let mut folders = own_folders(ctx);
    folders.extend(ctx.store.find_repo(repo_key)?.map(|repo| repo.path));
    folders.push(std::env::temp_dir());
    let least = if says_so { NEARLY_FULL } else { FULL };
    let Some((folder, free)) = with_less_than(least, &folders) else { return Ok(None) };
    // It stays this subject's: only doing the same again can show that there is room enough.
    let message = format!(
        "the disk that holds {} has only {} MiB free: {}",
        folder.display(),
        free >> 20,
        failure.message
    );
    Ok(Some(Problem::new(failure.subject.clone(), Cause::DiskFull, message)))
}

fn own_folders(ctx: &Ctx) -> Vec<PathBuf> {
    vec![ctx.config.state.0.clone(), ctx.config.paths.worktree_root.to_path_buf()]
}

/// The first of the folders that has less room than that, and its room.
fn with_less_than(bytes: u64, folders: &[PathBuf]) -> Option<(PathBuf, u64)> {
    let room = |folder: &Path| Some((folder.to_owned(), files::free_space(folder)?));
    folders.iter().filter_map(|folder| room(folder)).find(|(_, free)| *free < bytes)
}
