//! Brings work onto a base: rebasing, merging, squashing and pushing.
//!
//! A ref that others share moves only by compare-and-set, so no one else's commit is overwritten.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{Git, IDENTITY, Moved};
use crate::audit::Record;
use crate::sys::files;
use crate::sys::job::Output;

impl Git {
    /// Says whether it went without a conflict. If not, nothing has changed.
    pub fn rebase(&self, onto: &str) -> Result<bool> {
        let flags = [
            "-c",
            "rebase.updateRefs=false",
            "-c",
            "rerere.enabled=false",
            "rebase",
            "--quiet",
            "--no-gpg-sign",
            "--no-autostash",
            "--no-autosquash",
            onto,
        ];
        let arguments = [&IDENTITY[..], &flags].concat();
        let output = self.attempt(&arguments, b"")?;
        let has_conflict = !output.end.is_success() && !self.conflicted()?.is_empty();
        self.abort_rebase()?;
        if has_conflict {
            return Ok(false);
        }
        self.checked(&arguments, output)?;
        Ok(true)
    }

    fn conflicted(&self) -> Result<Vec<String>> {
        Ok(self
            .entries(&["diff", "--name-only", "-z", "--diff-filter=U"])?
            .iter()
            .map(|path| String::from_utf8_lossy(path).into())
            .collect())
    }

    /// Merges `other` as far as git can, and gives the files that are left with conflicts.
    pub fn begin_merge(&self, other: &str) -> Result<Vec<String>> {
        let is_merging = self.own_folder()?.join("MERGE_HEAD").exists();
        if !is_merging {
            let merge =
                ["merge", "--quiet", "--no-commit", "--no-ff", "--no-verify-signatures", other];
            self.ask(&[&IDENTITY[..], &merge].concat())?;
        }
        self.conflicted()
    }

    /// Whether any of these files still holds a conflict marker.
    pub fn has_markers(&self, paths: &[String]) -> Result<bool> {
        let is_marker = |line: &str| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ");
        let mut found = false;
        for path in paths {
            if let Some(text) = files::read_inside(&self.folder, path)? {
                found |= text.lines().any(is_marker);
            }
        }
        Ok(found)
    }

    /// Makes all that HEAD has beyond `base`, which it must contain, one commit that lists the
    /// others.
    pub fn squash(&self, base: &str, title: &str) -> Result<()> {
        let range = format!("{base}..HEAD");
        let subjects = self.run(&["log", "--reverse", "--no-merges", "--format=- %s", &range])?;
        let message = format!("{title}\n\n{subjects}\n");
        let commit = self.commit_tree("HEAD^{tree}", &[base], &message)?;
        self.run(&["update-ref", "-m", "commit (squash)", "HEAD", &commit])?;
        Ok(())
    }

    /// A commit on top of `parent` with these files, made without any worktree. `None` if it would
    /// change nothing.
    pub fn commit_files(
        &self,
        parent: Option<&str>,
        files: &[(String, &[u8])],
        message: &str,
    ) -> Result<Option<String>> {
        let (before, after) = self.with_scratch_index(|scratch| {
            scratch.run(&["read-tree", parent.unwrap_or("--empty")])?;
            let before = scratch.run(&["write-tree"])?;
            for (path, content) in files {
                let blob = self.feed(&["hash-object", "-w", "--stdin"], content)?.text();
                scratch.run(&["update-index", "--add", "--cacheinfo", "100644", &blob, path])?;
            }
            Ok((before, scratch.run(&["write-tree"])?))
        })?;
        if before == after {
            return Ok(None);
        }
        Ok(Some(self.commit_tree(&after, parent.as_slice(), message)?))
    }

    /// A commit that holds nothing but its message.
    pub fn commit_message(&self, message: &str) -> Result<String> {
        let empty_tree = self.run(&["mktree"])?;
        self.commit_tree(&empty_tree, &[], message)
    }

    /// A commit's message, or `None` if git cannot show that commit.
    pub fn message_of(&self, commit: &str) -> Result<Option<String>> {
        let output = self.attempt(&["show", "--no-patch", "--format=%B", commit, "--"], b"")?;
        Ok(output.end.is_success().then(|| output.text()))
    }

    /// Commits a new content for one file of this worktree.
    pub fn commit_text(&self, path: &str, content: &str, message: &str) -> Result<()> {
        let file = self.folder.join(path).canonicalize()?;
        std::fs::write(&file, content)?;
        self.commit(message, &["--", &file.to_string_lossy()])
    }

    /// Moves the base from `old` to `new`: on the remote if there is one, and then here if that is
    /// safe.
    pub fn move_base(&self, base: &str, old: &str, new: &str) -> Result<Moved> {
        if self.remote.is_none() {
            return self.fast_forward(base, Some(old), new);
        }
        let moved = self.push(&format!("refs/heads/{base}"), Some(new), Some(old))?;
        if matches!(moved, Moved::Yes)
            && let Moved::NotNow(why) = self.fast_forward(base, None, new)?
        {
            let record =
                Record::new("git.checkout_left_behind").target(base).with(json!({"reason": why}));
            self.log.event(record)?;
        }
        Ok(moved)
    }

    /// Moves a local branch forward to `new`, if it is at `expected` where that is given. Where the
    /// branch is checked out, its files follow, unless that would disturb the user's own.
    fn fast_forward(&self, branch: &str, expected: Option<&str>, new: &str) -> Result<Moved> {
        let Some(old) = self.tip(branch)? else { return Ok(Moved::Stale) };
        if expected.is_some_and(|expected| expected != old) {
            return Ok(Moved::Stale);
        }
        let output = if let Some(folder) = self.checked_out_at(branch)? {
            self.fast_forward_checkout(&folder, new)?
        } else if expected.is_some() || self.is_ancestor(&old, new)? {
            self.attempt(&["update-ref", &format!("refs/heads/{branch}"), new, &old], b"")?
        } else {
            return Ok(Moved::Stale);
        };
        if output.end.is_success() {
            return Ok(Moved::Yes);
        }
        if self.tip(branch)? != Some(old) {
            return Ok(Moved::Stale);
        }
        Ok(Moved::NotNow(format!(
            "{branch} cannot move in your checkout; commit or stash what is in the way. {}",
            output.stderr.trim()
        )))
    }

    fn fast_forward_checkout(&self, folder: &Path, new: &str) -> Result<Output> {
        let merge = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
            new,
        ];
        // A merge that is cut short would leave the user's checkout half moved.
        let checkout = Git { outlives_us: true, ..self.within(folder) };
        checkout.attempt(&merge, b"")
    }
}
