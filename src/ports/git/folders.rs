//! Where git keeps a repository's files. These are found without starting a process.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use crate::sys::files;

/// The git folder of a checkout, or of a bare clone.
fn git_folder_of(folder: &Path) -> Result<PathBuf> {
    let dot_git = folder.join(".git");
    if dot_git.is_file() {
        let link = files::read_text(&dot_git)?.unwrap_or_default();
        return Ok(folder.join(link.trim_start_matches("gitdir: ").trim_end()));
    }
    let is_bare =
        !dot_git.exists() && folder.join("objects").is_dir() && folder.join("HEAD").is_file();
    Ok(if is_bare { folder.into() } else { dot_git })
}

impl Git {
    /// Git's folder for this worktree alone, which holds its HEAD and its index.
    pub(super) fn own_folder(&self) -> Result<PathBuf> {
        git_folder_of(&self.folder)
    }

    /// Git's folder for the whole clone, which holds its refs, its config and its hooks.
    pub fn common_folder(&self) -> Result<PathBuf> {
        git_folder_of(&self.clone)
    }
}
