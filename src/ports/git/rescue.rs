//! Saves a checkout to a ref, and brings it back.
//!
//! A rescue is a commit of the worktree's files. Its first parent is a commit of the index, whose
//! own parent is HEAD. The branch's tip is a second parent where it is not HEAD.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Git, IDENTITY};
use crate::audit::Record;
use crate::model::item::Checkout;
use crate::sys::{files, random};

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
            self.run(&["update-ref", name, &commit])?;
            Ok(true)
        })
    }

    /// Makes the commits of a rescue, or gives `None` if there is no commit to start from.
    fn commit_rescue(&self, checkout: &Checkout) -> Result<Option<String>> {
        let worktree = self.within(&checkout.path);
        let tip = self.tip(&checkout.branch)?;
        let has_files = checkout.path.exists();
        let head = if has_files { worktree.commit_of("HEAD")? } else { tip.clone() };
        let Some(head) = head else { return Ok(None) };
        let committed = format!("{head}^{{tree}}");
        let snapshot = if has_files {
            worktree.snapshot(&committed)?
        } else {
            Snapshot { staged: committed.clone(), files: committed }
        };
        let index = self.commit_tree(&snapshot.staged, &[&head], "Staged files")?;
        let mut parents = vec![index.as_str()];
        if let Some(tip) = &tip
            && *tip != head
        {
            parents.push(tip);
        }
        let message = format!("Rescue of {}", checkout.branch);
        Ok(Some(self.commit_tree(&snapshot.files, &parents, &message)?))
    }

    /// Writes the trees without touching the real index. `committed` is the tree of HEAD.
    fn snapshot(&self, committed: &str) -> Result<Snapshot> {
        // An index with conflicts has no tree; the files hold both sides.
        let staged = self.attempt(&["write-tree"], b"")?;
        let staged = if staged.end.is_success() { staged.text() } else { committed.into() };
        // A new index has no flags that would hide a change.
        let files = self.with_scratch_index(|scratch| {
            scratch.run(&["read-tree", &staged])?;
            scratch.run(&[
                "-c",
                "core.sparseCheckout=false",
                "-c",
                "core.ignoreStat=false",
                "-c",
                "core.safecrlf=false",
                "add",
                "--all",
            ])?;
            scratch.run(&["write-tree"])
        })?;
        Ok(Snapshot { staged, files })
    }

    /// Does the work with a new, empty index, which is removed afterwards.
    pub(super) fn with_scratch_index<T>(&self, work: impl FnOnce(&Git) -> Result<T>) -> Result<T> {
        let index = self.lock.with_file_name(format!(".index-{}.tmp", random::hex()?));
        files::make_folder(index.parent().unwrap_or(Path::new("/")))?;
        let result = work(&self.with_variable("GIT_INDEX_FILE", &index));
        files::remove(&index)?;
        result
    }

    pub(super) fn commit_tree(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        let parents: Vec<&str> = parents.iter().flat_map(|parent| ["-p", parent]).collect();
        let arguments = [&IDENTITY[..], &["commit-tree", "--no-gpg-sign", tree], &parents].concat();
        Ok(self.feed(&arguments, message.as_bytes())?.text())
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
        inside.run(&["read-tree", "--reset", "-u", name])?;
        inside.run(&["read-tree", "--reset", &format!("{name}^")])?;
        Ok(())
    }

    pub fn delete_ref(&self, name: &str) -> Result<()> {
        self.run(&["update-ref", "-d", name])?;
        Ok(())
    }
}
