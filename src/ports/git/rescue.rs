//! Saves a checkout to a ref, and brings it back.
//!
//! A rescue is a commit of the worktree's files. Its first parent is a commit of the index, whose
//! own parent is HEAD. The branch's tip is a second parent where it is not HEAD, or where there are
//! more: the commits that were left behind on a detached HEAD.

use anyhow::{Context, Result};
use serde_json::json;

use super::Git;
use crate::audit::Record;
use crate::model::item::Checkout;

/// The trees of a worktree's index and of its files.
struct Snapshot {
    staged: String,
    files: String,
}

impl Git {
    /// Saves whatever is left of the checkout to the ref `name`. Says whether there was anything.
    pub fn rescue(&self, checkout: &Checkout, name: &str) -> Result<bool> {
        let record =
            Record::new("git.rescue").target(name).with(json!({"branch": checkout.branch}));
        self.log.act(record, |detail| {
            let Some(commit) = self.commit_rescue(checkout)? else { return Ok(false) };
            detail["commit"] = json!(commit);
            self.keep_at(name, &commit)?;
            Ok(true)
        })
    }

    /// Makes the commits of a rescue, or gives `None` if there is no commit to start from.
    fn commit_rescue(&self, checkout: &Checkout) -> Result<Option<String>> {
        let worktree = self.within(&checkout.path);
        let tip = self.tip(&checkout.branch)?;
        let has_files = checkout.path.exists() && self.record_of(&checkout.path)?.is_some();
        let tips = if has_files { worktree.tips_of_head()? } else { Vec::from_iter(tip.clone()) };
        let Some((head, left_behind)) = tips.split_first() else { return Ok(None) };
        let committed = format!("{head}^{{tree}}");
        let snapshot = if has_files {
            worktree.snapshot(&committed)?
        } else {
            Snapshot { staged: committed.clone(), files: committed }
        };
        let git = self.as_robot_army();
        let index = git.commit_tree(&snapshot.staged, &[head], "Staged files")?;
        let mut parents = vec![index.as_str()];
        let tip = tip.as_ref().unwrap_or(head);
        if tip != head || !left_behind.is_empty() {
            parents.push(tip);
        }
        parents.extend(left_behind.iter().filter(|commit| *commit != tip).map(String::as_str));
        let message = format!("Rescue of {}", checkout.branch);
        Ok(Some(git.commit_tree(&snapshot.files, &parents, &message)?))
    }

    /// Writes the trees without touching the real index. `committed` is the tree of HEAD.
    fn snapshot(&self, committed: &str) -> Result<Snapshot> {
        // An index with conflicts has no tree; the files hold both sides.
        let staged = self.attempt(&["write-tree"], b"")?;
        let staged = if staged.end.is_success() { staged.text() } else { committed.into() };
        // What a sparse checkout leaves out has not been deleted.
        let mut left_out = self.index()?;
        left_out.retain(|entry| entry.is_hidden && !self.folder.join(&entry.path).exists());
        // A new index has no other flags that would hide a change.
        let files = self.with_scratch_index(|scratch, _| {
            scratch.run(&["-c", "core.sparseCheckout=false", "read-tree", &staged])?;
            scratch.stage_all()?;
            let left_out: Vec<_> = left_out.into_iter().map(|entry| entry.path).collect();
            scratch.stage_as_in(&staged, &left_out)?;
            scratch.run(&["write-tree"])
        })?;
        Ok(Snapshot { staged, files })
    }

    /// Makes the worktree again, with its branch, index and files as they were saved.
    pub fn restore(&self, checkout: &Checkout, name: &str) -> Result<()> {
        let head = self
            .commit_of(&format!("{name}~2"))?
            .with_context(|| format!("{name} is gone from {}", self.folder.display()))?;
        let saved_tip = self.commit_of(&format!("{name}^2"))?.unwrap_or(head.clone());
        let tip = self.tip(&checkout.branch)?;
        if tip.as_ref().is_some_and(|tip| *tip != saved_tip) {
            refuse!(
                BranchMoved,
                "{0} has moved since it was saved; rename it with `git branch -m {0} NEW`, or see \
                 {name}",
                checkout.branch
            );
        }
        let at_saved_tip = Checkout { base_commit: saved_tip.clone(), ..checkout.clone() };
        let is_new_branch = tip.is_none();
        self.add_worktree(&at_saved_tip, is_new_branch)?;
        let inside = self.within(&checkout.path);
        if head != saved_tip {
            inside.run(&["checkout", "--quiet", "--detach", &head])?;
        }
        // The rescue itself holds the files, and its first parent the index.
        inside.run(&["read-tree", "-m", "-u", "HEAD", name])?;
        inside.run(&["read-tree", "-m", &format!("{name}^")])?;
        Ok(())
    }
}
