//! Removes worktrees and branches.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Git;
use crate::audit::Record;
use crate::sys::files;

impl Git {
    /// Removes the folder whatever it holds. It is first renamed, so that a kill leaves it whole or
    /// plainly condemned, and never looking like work with files missing.
    pub fn remove_worktree(&self, worktree: &Path) -> Result<()> {
        self.log.act(Record::new("git.remove_worktree").target(worktree.display()), |_| {
            let condemned =
                worktree.with_file_name(format!(".{}.removed.tmp", files::name(worktree)));
            files::remove_stubborn(&condemned)?;
            {
                let _alone = self.exclusively()?;
                files::optional(std::fs::rename(worktree, &condemned))?;
                self.forget_worktree(worktree)?;
            }
            Ok(files::remove_stubborn(&condemned)?)
        })
    }

    /// Deletes the branch if it is still at `tip`.
    pub fn delete_branch(&self, branch: &str, tip: &str) -> Result<()> {
        let record = Record::new("git.delete_branch")
            .target(branch)
            .with(json!({"tip": tip, "force": true}));
        self.log.act(record, |_| {
            ensure!(
                self.checked_out_at(branch)?.is_none(),
                "{branch} is checked out in another worktree"
            );
            self.run(&["update-ref", "-d", &format!("refs/heads/{branch}"), tip])?;
            let tracking = self.settings(r"^branch\..*\.merge$")?;
            let own_key = format!("branch.{branch}.merge");
            if tracking.iter().any(|(key, _)| *key == own_key) {
                self.run(&["config", "--remove-section", &format!("branch.{branch}")])?;
            }
            Ok(())
        })
    }
}
