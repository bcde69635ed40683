//! Makes worktrees, and finds what git has recorded of them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::Git;
use crate::audit::Record;
use crate::model::item::Checkout;
use crate::sys::files;

/// The reason with which git locks a worktree until it is whole.
const BEING_MADE: &str = "initializing";

impl Git {
    /// Checks the branch out at the path, making the branch at the base commit if it is new.
    pub fn add_worktree(&self, checkout: &Checkout, is_new_branch: bool) -> Result<()> {
        let Checkout { path, branch, base_commit, .. } = checkout;
        let record = Record::new("git.add_worktree")
            .target(path.display())
            .with(json!({"branch": branch, "base_commit": base_commit}));
        self.log.act(record, |_| {
            let place = path.to_string_lossy();
            // Tracking would write the clone's config, whose lock others may hold.
            let arguments = if is_new_branch {
                vec!["--no-track", "-b", branch, &place, base_commit]
            } else {
                vec![&place, branch.as_str()]
            };
            let start = if is_new_branch { base_commit } else { &format!("refs/heads/{branch}") };
            self.make_worktree(path, &arguments, self.is_confined_work(start)?)?;
            if self.strict_base.is_some() {
                self.within(path).backdate_new_files()?;
            }
            Ok(())
        })
    }

    /// Checks the base commit out on no branch, for reading.
    pub fn add_scratch_worktree(&self, checkout: &Checkout) -> Result<()> {
        let place = checkout.path.to_string_lossy();
        self.make_worktree(&checkout.path, &["--detach", &place, &checkout.base_commit], false)
    }

    /// Whether an agent in the strict sandbox may have written some of this commit's files.
    fn is_confined_work(&self, commit: &str) -> Result<bool> {
        let Some(base) = &self.strict_base else { return Ok(false) };
        let base = self.base_commit(base)?;
        Ok(commit != base && !self.is_ancestor(commit, &base)?)
    }

    /// Runs `git worktree add` with these arguments, and does what that leaves undone.
    fn make_worktree(&self, path: &Path, arguments: &[&str], is_distrusted: bool) -> Result<()> {
        let has_submodules = self.may_have_submodules()?;
        let is_filled_by_us = is_distrusted || has_submodules || self.has_keys()?;
        {
            let _alone = self.exclusively()?;
            self.forget_worktree(path)?;
            let checkout = if is_filled_by_us { "--no-checkout" } else { "--checkout" };
            self.run(&[&["worktree", "add", "--quiet", checkout], arguments].concat())?;
        }
        if !is_filled_by_us {
            return Ok(());
        }

        let inside = self.within(path);
        let lock = inside.own_folder()?.join("locked");
        files::replace(&lock, BEING_MADE)?;
        if is_distrusted {
            inside.distrust()?;
        }
        inside.share_keys(&self.common_folder()?)?;
        inside.run(&["read-tree", "-mu", "HEAD"])?;
        if has_submodules {
            inside.add_submodules()?;
        }
        Ok(files::remove(&lock)?)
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

    /// Whether the making of this worktree was stopped, or failed, before it was whole.
    pub fn is_half_made(&self, worktree: &Path) -> Result<bool> {
        let Some(record) = self.record_of(worktree)? else {
            return Ok(!worktree.join(".git").exists() && files::list(worktree)?.is_empty());
        };
        let lock_reason = files::read_text(&record.join("locked"))?;
        let is_locked_as_new = lock_reason.is_some_and(|reason| reason.trim() == BEING_MADE);
        let was_never_filled =
            !record.join("index").exists() && files::list(worktree)? == [worktree.join(".git")];
        Ok(is_locked_as_new || was_never_filled)
    }

    /// Drops git's record of one missing worktree. `git worktree prune` would drop the user's too.
    pub fn forget_worktree(&self, worktree: &Path) -> Result<()> {
        if let Some(record) = self.record_of(worktree)?
            && !worktree.exists()
        {
            files::remove_stubborn(&record)?;
        }
        Ok(())
    }

    /// The worktree, the clone's own included, that has the branch checked out.
    pub fn checked_out_at(&self, branch: &str) -> Result<Option<PathBuf>> {
        let _alone = self.exclusively()?;
        let name = format!("refs/heads/{branch}");
        // From a linked worktree, git can take a bare clone for a checkout of its HEAD.
        let clone = self.within(&self.clone);
        let listed = clone.run(&["for-each-ref", "--format=%(refname) %(worktreepath)", &name])?;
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
