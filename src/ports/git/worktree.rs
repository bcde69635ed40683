//! Makes worktrees, and finds what git has recorded of them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::Git;
use crate::audit::Record;
use crate::model::item::Checkout;
use crate::sys::files;

impl Git {
    /// Checks the branch out at the path, making the branch at the base commit if it is new.
    pub fn add_worktree(&self, checkout: &Checkout, is_new_branch: bool) -> Result<()> {
        let Checkout { path, branch, base_commit, .. } = checkout;
        let record = Record::new("git.add_worktree")
            .target(path.display())
            .with(json!({"branch": branch, "base_commit": base_commit}));
        self.log.act(record, |_| {
            let _alone = self.exclusively()?;
            self.forget_worktree(path)?;
            let path = path.to_string_lossy();
            // Tracking would write the clone's config, whose lock others may hold.
            let rest = if is_new_branch {
                vec!["--no-track", "-b", branch, &path, base_commit]
            } else {
                vec![&path, branch.as_str()]
            };
            self.run(&[&["worktree", "add", "--quiet"], &rest[..]].concat())?;
            Ok(())
        })
    }

    /// Checks the base commit out on no branch, for reading.
    pub fn add_scratch_worktree(&self, checkout: &Checkout) -> Result<()> {
        let _alone = self.exclusively()?;
        self.forget_worktree(&checkout.path)?;
        let path = checkout.path.to_string_lossy();
        self.run(&["worktree", "add", "--quiet", "--detach", &path, &checkout.base_commit])?;
        Ok(())
    }

    /// Git's own folder for the worktree at this path, whether or not the worktree is still there.
    pub fn record_of(&self, worktree: &Path) -> Result<Option<PathBuf>> {
        let wanted = resolved(worktree).join(".git");
        for record in files::list(&self.common_folder()?.join("worktrees"))? {
            let link = files::read_text(&record.join("gitdir"))?.unwrap_or_default();
            if !link.is_empty() && resolved(&record.join(link.trim_end_matches('\n'))) == wanted {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// Whether git was stopped while it made this worktree.
    pub fn is_half_made(&self, worktree: &Path) -> Result<bool> {
        let Some(record) = self.record_of(worktree)? else {
            return Ok(!worktree.join(".git").exists() && files::list(worktree)?.is_empty());
        };
        let lock_reason = files::read_text(&record.join("locked"))?;
        Ok(lock_reason.is_some_and(|reason| reason.trim() == "initializing"))
    }

    /// Drops git's record of one missing worktree. `git worktree prune` would drop the user's too.
    pub fn forget_worktree(&self, worktree: &Path) -> Result<()> {
        if let Some(record) = self.record_of(worktree)?
            && !worktree.exists()
        {
            files::remove(&record)?;
        }
        Ok(())
    }

    /// The worktree, the clone's own included, that has the branch checked out.
    pub fn checked_out_at(&self, branch: &str) -> Result<Option<PathBuf>> {
        let _alone = self.exclusively()?;
        let name = format!("refs/heads/{branch}");
        let listed = self.run(&["for-each-ref", "--format=%(refname) %(worktreepath)", &name])?;
        Ok(listed
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{name} ")))
            .map(PathBuf::from))
    }
}

/// The path with links resolved, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.into(),
    }
}
