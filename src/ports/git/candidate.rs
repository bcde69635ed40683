//! Remembers that a worktree has been taken off its branch to hold commits of our own making, such
//! as its work on top of other items'. They are never the item's work, whatever kills us meanwhile.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Git;
use super::folders::git_folder_of;
use crate::sys::files;

/// All since the worktree was last on its branch.
#[derive(Default, Serialize, Deserialize)]
pub struct Candidates {
    pub commits: Vec<String>,
    /// What the branch ignored. It must outlast a candidate that does not ignore it.
    pub ignored: Vec<String>,
    /// Those of the ignored files that have made way for a candidate's own.
    displaced: Vec<PathBuf>,
}

/// It runs no git, so it may be asked of any worktree in any state.
pub fn has_candidates(worktree: &Path) -> Result<bool> {
    Ok(file_of(worktree)?.exists())
}

fn file_of(worktree: &Path) -> Result<PathBuf> {
    Ok(git_folder_of(worktree)?.join("robot-army-candidates"))
}

impl Git {
    /// Call it before HEAD goes there.
    pub fn note_candidate(&self, commit: &str) -> Result<()> {
        let mut candidates = self.candidates()?;
        if candidates.commits.is_empty() {
            candidates.ignored = self.ignored()?;
        }
        let mut in_the_way = Vec::new();
        if !candidates.ignored.is_empty() {
            in_the_way = self.files_in_the_way("HEAD", commit)?;
            in_the_way.retain(|path| candidates.ignored.iter().any(|it| path.starts_with(it)));
            // What lies behind a link is in the user's clone.
            in_the_way.retain(|path| self.is_within(path));
        }
        candidates.commits.push(commit.into());
        candidates.displaced.extend(in_the_way.iter().cloned());
        files::replace_durably(&file_of(&self.folder)?, serde_json::to_vec(&candidates)?)?;
        for path in &in_the_way {
            move_file(path, &self.folder, &self.displaced_folder())?;
        }
        Ok(())
    }

    /// The files here at paths that `to` tracks and `from` does not. Git overwrites ignored ones.
    pub(super) fn files_in_the_way(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        let added = ["diff-tree", "-r", "--name-only", "-z", "--diff-filter=A", from, to];
        let is_present = |path: &PathBuf| self.folder.join(path).is_file();
        Ok(self.paths(&added)?.into_iter().filter(is_present).collect())
    }

    pub fn candidates(&self) -> Result<Candidates> {
        let file = file_of(&self.folder)?;
        let Some(noted) = files::read(&file)? else { return Ok(Candidates::default()) };
        let mut candidates: Candidates = serde_json::from_slice(&noted)
            .with_context(|| format!("{} is damaged; remove it", file.display()))?;
        // An agent can write there, and these are passed to git.
        candidates.commits.retain(|commit| commit.chars().all(|c| c.is_ascii_hexdigit()));
        Ok(candidates)
    }

    /// Whatever has been made of it since, until HEAD is back on this branch.
    pub fn is_on_candidate(&self, branch: &str) -> Result<bool> {
        Ok(has_candidates(&self.folder)? && self.current_branch()?.as_deref() != Some(branch))
    }

    /// Call it once HEAD is back on the branch. It brings back what has made way.
    pub fn forget_candidates(&self) -> Result<()> {
        let displaced = self.displaced_folder();
        let mut paths = self.candidates()?.displaced;
        let has_displaced = !paths.is_empty();
        paths.retain(|path| displaced.join(path).symlink_metadata().is_ok());
        for path in paths.iter().filter(|path| self.is_within(path)) {
            move_file(path, &displaced, &self.folder)?;
        }
        if has_displaced && paths.iter().all(|path| self.is_within(path)) {
            files::remove_stubborn(&displaced)?;
        }
        Ok(files::remove(&file_of(&self.folder)?)?)
    }

    /// Whether the path leads to a place in this worktree, through no link.
    fn is_within(&self, path: &Path) -> bool {
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        let mut folders = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        is_plain && !folders.any(|folder| self.folder.join(folder).is_symlink())
    }

    fn displaced_folder(&self) -> PathBuf {
        self.folder.with_file_name(format!(".{}.displaced.tmp", files::name(&self.folder)))
    }
}

fn move_file(path: &Path, from: &Path, to: &Path) -> Result<()> {
    let place = to.join(path);
    files::make_folder(place.parent().unwrap_or(to))?;
    Ok(std::fs::rename(from.join(path), place)?)
}
