//! Brings work onto a base: rebasing, merging, squashing and pushing.
//!
//! A ref that others share moves only by compare-and-set, so no one else's commit is overwritten.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::json;

use super::{Git, IDENTITY};
use crate::audit::Record;
use crate::sys::files;
use crate::sys::job::Output;

/// Git's words for a push that lost a race with another.
const RACE_MESSAGES: [&str; 6] = [
    "stale info",
    "fetch first",
    "cannot lock ref",
    "failed to update ref",
    "already exists",
    "incorrect old value",
];

/// What came of trying to move a ref.
#[derive(Debug, PartialEq)]
pub enum Moved {
    Yes,
    /// Someone else moved it first.
    Stale,
    /// The remote's rules say no.
    Refused(String),
    /// It cannot be done now, and may be later.
    NotNow(String),
}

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

    /// Sets a ref of the remote to `commit`, or deletes it if that is `None`. The ref must still be
    /// at `expected`, or still be absent if that is `None`.
    pub fn push(&self, name: &str, commit: Option<&str>, expected: Option<&str>) -> Result<Moved> {
        let Some(remote) = &self.remote else {
            bail!(
                "{} has no remote to push to; set deliver to merge or branch",
                self.clone.display()
            )
        };
        // The hook that would upload large files is among those that we never run.
        let may_have_large_files =
            name.starts_with("refs/heads/") && self.clone.join(".git/lfs").exists();
        if may_have_large_files
            && let Some(commit) = commit
            && let Err(error) = self.run(&["lfs", "push", remote, commit])
        {
            return Ok(Moved::NotNow(format!("{error:#}")));
        }
        let lease = format!("--force-with-lease={name}:{}", expected.unwrap_or_default());
        let refspec = format!("{}:{name}", commit.unwrap_or_default());
        let arguments = [
            "push",
            "--porcelain",
            "--no-follow-tags",
            "--no-recurse-submodules",
            &lease,
            "--",
            remote,
            &refspec,
        ];
        Ok(push_outcome(&self.attempt(&arguments, b"")?))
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

/// Reads the output of `git push --porcelain`, where `!` opens the line of a ref that did not move.
fn push_outcome(output: &Output) -> Moved {
    if output.end.is_success() {
        return Moved::Yes;
    }
    let report = output.text();
    let stderr = output.stderr.trim();
    if let Some(line) = report.lines().find(|line| line.starts_with('!')) {
        if RACE_MESSAGES.iter().any(|words| report.contains(words) || stderr.contains(words)) {
            return Moved::Stale;
        }
        if line.contains("rejected") {
            let summary = line.rsplit('\t').next().unwrap_or_default();
            return Moved::Refused(format!("{summary} {stderr}"));
        }
    }
    Moved::NotNow(format!("git push {}: {stderr}", output.end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::job::End;

    fn outcome(code: i32, stdout: &str, stderr: &str) -> Moved {
        push_outcome(&Output {
            end: End::Exited(code),
            stdout: stdout.into(),
            stderr: stderr.into(),
        })
    }

    #[test]
    fn a_lost_race_is_told_from_a_refusal_and_from_an_outage() {
        assert_eq!(outcome(0, " \ta:b\t1..2", ""), Moved::Yes);
        assert_eq!(outcome(1, "!\ta:b\t[rejected] (stale info)", ""), Moved::Stale);
        assert_eq!(outcome(1, "!\ta:b\t[remote rejected]", "cannot lock ref"), Moved::Stale);
        assert_eq!(
            outcome(1, "!\ta:b\t[remote rejected]", "protected\n"),
            Moved::Refused("[remote rejected] protected".into())
        );
        assert_eq!(
            outcome(128, "", "no route"),
            Moved::NotNow("git push exited 128: no route".into())
        );
    }
}
