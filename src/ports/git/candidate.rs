//! Remembers that a worktree has been taken off its branch to hold commits of our own making, such
//! as its work on top of other items'. They are never the item's work, whatever kills us meanwhile.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use super::folders::git_folder_of;
use crate::sys::files;

const FILE: &str = "robot-army-candidates";

/// It runs no git, so it may be asked of any worktree in any state.
pub fn has_candidates(worktree: &Path) -> Result<bool> {
    Ok(git_folder_of(worktree)?.join(FILE).exists())
}

impl Git {
    /// Call it before HEAD goes there.
    pub fn note_candidate(&self, commit: &str) -> Result<()> {
        let mut commits = self.candidates()?;
        commits.push(commit.into());
        Ok(files::replace_durably(&self.candidate_file()?, commits.join("\n"))?)
    }

    /// All that were noted since the worktree was last on its branch.
    pub fn candidates(&self) -> Result<Vec<String>> {
        let noted = files::read_text(&self.candidate_file()?)?.unwrap_or_default();
        let is_commit = |line: &&str| line.chars().all(|c| c.is_ascii_hexdigit());
        Ok(noted.lines().filter(is_commit).map(String::from).collect())
    }

    /// Whatever has been made of it since, until HEAD is back on this branch.
    pub fn is_on_candidate(&self, branch: &str) -> Result<bool> {
        Ok(!self.candidates()?.is_empty() && self.current_branch()?.as_deref() != Some(branch))
    }

    pub fn forget_candidates(&self) -> Result<()> {
        Ok(files::remove(&self.candidate_file()?)?)
    }

    fn candidate_file(&self) -> Result<PathBuf> {
        Ok(self.own_folder()?.join(FILE))
    }
}
