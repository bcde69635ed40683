//! Bringing work onto a base: rebasing, pushing under a lease, and moving the base by
//! compare-and-set.

use anyhow::{Result, bail};
use serde_json::json;

use super::{Git, IDENTITY};
use crate::audit::Record;
use crate::sys::files;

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
        if has_conflict { Ok(false) } else { self.checked(&arguments, output).map(|_| true) }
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
        if !self.own_folder()?.join("MERGE_HEAD").exists() {
            self.ask(
                &[
                    &IDENTITY[..],
                    &[
                        "merge",
                        "--quiet",
                        "--no-commit",
                        "--no-ff",
                        "--no-verify-signatures",
                        other,
                    ],
                ]
                .concat(),
            )?;
        }
        self.conflicted()
    }

    pub fn has_markers(&self, paths: &[String]) -> Result<bool> {
        let texts = paths
            .iter()
            .map(|path| files::read_inside(&self.folder, path))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(texts.iter().flatten().any(|text| {
            text.lines().any(|line| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> "))
        }))
    }

    /// Makes all that HEAD has beyond `base`, which it must contain, one commit that lists the
    /// others.
    pub fn squash(&self, base: &str, title: &str) -> Result<()> {
        let subjects = self.run(&[
            "log",
            "--reverse",
            "--no-merges",
            "--format=- %s",
            &format!("{base}..HEAD"),
        ])?;
        let commit =
            self.commit_tree("HEAD^{tree}", &[base], &format!("{title}\n\n{subjects}\n"))?;
        self.run(&["update-ref", "-m", "commit (squash)", "HEAD", &commit]).map(drop)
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
        (before != after).then(|| self.commit_tree(&after, parent.as_slice(), message)).transpose()
    }

    /// A commit that holds nothing but its message.
    pub fn commit_message(&self, message: &str) -> Result<String> {
        self.commit_tree(&self.run(&["mktree"])?, &[], message)
    }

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

    /// Sets a ref of the remote to `commit`, or deletes it, if it is still `expected` or absent.
    pub fn push(&self, name: &str, commit: Option<&str>, expected: Option<&str>) -> Result<Moved> {
        let Some(remote) = &self.remote else {
            bail!(
                "{} has no remote to push to; set deliver to merge or branch",
                self.clone.display()
            )
        };
        // The hook that would upload large files is among those that we never run.
        if let Some(commit) = commit
            .filter(|_| name.starts_with("refs/heads/") && self.clone.join(".git/lfs").exists())
            && let Err(error) = self.run(&["lfs", "push", remote, commit])
        {
            return Ok(Moved::NotNow(format!("{error:#}")));
        }
        let lease = format!("--force-with-lease={name}:{}", expected.unwrap_or_default());
        let refspec = format!("{}:{name}", commit.unwrap_or_default());
        let output = self.attempt(
            &[
                "push",
                "--porcelain",
                "--no-follow-tags",
                "--no-recurse-submodules",
                &lease,
                "--",
                remote,
                &refspec,
            ],
            b"",
        )?;
        let (report, said) = (output.text(), output.stderr.trim());
        let is_raced = [
            "stale info",
            "fetch first",
            "cannot lock ref",
            "failed to update ref",
            "already exists",
            "incorrect old value",
        ]
        .iter()
        .any(|words| report.contains(words) || said.contains(words));
        Ok(match report.lines().find(|line| line.starts_with('!')) {
            _ if output.end.is_success() => Moved::Yes,
            Some(_) if is_raced => Moved::Stale,
            Some(line) if line.contains("rejected") => {
                Moved::Refused(format!("{} {said}", line.rsplit('\t').next().unwrap_or_default()))
            }
            _ => Moved::NotNow(format!("git push {}: {said}", output.end)),
        })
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

    /// Where the branch is checked out, its files follow, unless that would disturb the user's own.
    fn fast_forward(&self, branch: &str, expected: Option<&str>, new: &str) -> Result<Moved> {
        let Some(old) =
            self.tip(branch)?.filter(|tip| expected.is_none_or(|expected| expected == tip))
        else {
            return Ok(Moved::Stale);
        };
        let output = match self.checked_out_at(branch)? {
            Some(folder) => {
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
                Git { outlives_us: true, ..self.within(&folder) }.attempt(&merge, b"")?
            }
            None if expected.is_some() || self.is_ancestor(&old, new)? => {
                self.attempt(&["update-ref", &format!("refs/heads/{branch}"), new, &old], b"")?
            }
            None => return Ok(Moved::Stale),
        };
        Ok(match output.end.is_success() {
            true => Moved::Yes,
            false if self.tip(branch)? != Some(old) => Moved::Stale,
            false => Moved::NotNow(format!(
                "{branch} cannot move in your checkout; commit or stash what is in the way. {}",
                output.stderr.trim()
            )),
        })
    }
}
