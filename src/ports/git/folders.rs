//! Where git keeps a repository's files. These are found without starting a process.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use crate::sys::files;

/// The git folder of a checkout, or of a bare clone.
pub fn git_folder_of(folder: &Path) -> Result<PathBuf> {
    let dot_git = folder.join(".git");
    if dot_git.is_file() {
        let link = files::read_text(&dot_git)?.unwrap_or_default();
        return Ok(folder.join(link.trim_start_matches("gitdir: ").trim_end()));
    }
    let is_bare =
        !dot_git.exists() && folder.join("objects").is_dir() && folder.join("HEAD").is_file();
    Ok(if is_bare { folder.into() } else { dot_git })
}

/// Whether the folder is a clone, bare or not, or a linked worktree.
pub fn is_checkout(folder: &Path) -> Result<bool> {
    Ok(git_folder_of(folder)?.join("HEAD").is_file())
}

/// The checkout that this folder is, or else the nearest that it is inside.
pub fn checkout_around(folder: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    // One whose `.git` is broken is still no part of the checkout above it.
    let is_top = |path: &&Path| path.join(".git").is_file() || is_checkout(path).unwrap_or(false);
    folder.ancestors().find(is_top).map(PathBuf::from)
}

/// The git folder of the clone that this linked worktree belongs to. `None` for any other folder.
pub fn common_folder_of_linked(folder: &Path) -> Result<Option<PathBuf>> {
    let own = git_folder_of(folder)?;
    let Some(link) = files::read_text(&own.join("commondir"))? else { return Ok(None) };
    Ok(Some(own.join(link.trim_end()).canonicalize()?))
}

/// A folder of which each worktree has its own: the clone's, or else that of a linked worktree, as
/// in a bare clone.
pub(super) fn find_in(git_folder: &Path, name: &str) -> Result<Option<PathBuf>> {
    if git_folder.join(name).is_dir() {
        return Ok(Some(git_folder.join(name)));
    }
    let records = files::list(&git_folder.join("worktrees"))?;
    Ok(records.iter().map(|record| record.join(name)).find(|path| files::is_real_folder(path)))
}

impl Git {
    /// Whether this worktree may lack files that are committed.
    pub fn may_be_sparse(&self) -> Result<bool> {
        Ok(self.own_folder()?.join("info/sparse-checkout").exists())
    }

    /// Git's folder for this worktree alone, which holds its HEAD and its index.
    pub(super) fn own_folder(&self) -> Result<PathBuf> {
        self.submodule_folder.clone().map_or_else(|| git_folder_of(&self.folder), Ok)
    }

    /// Git's folder for the whole clone, which holds its refs, its config and its hooks.
    pub fn common_folder(&self) -> Result<PathBuf> {
        git_folder_of(&self.clone)
    }
}

/// The branch that a checkout's HEAD names, if its file says.
pub fn branch_of(folder: &Path) -> Option<String> {
    let head = files::read_text(&git_folder_of(folder).ok()?.join("HEAD")).ok()??;
    let branch = head.trim_end().strip_prefix("ref: refs/heads/")?;
    // A reftable leaves a name there that no branch can have.
    (branch != ".invalid").then(|| branch.into())
}
