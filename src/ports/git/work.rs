//! Works in an unattended worktree: commits what is left there, and measures it. Nothing here
//! discards anything.
//!
//! `brought` is always the paths that `link` and `copy` steps put there, which are no one's work.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use super::status::{is_listed_as_repository, joined, path_of};
use crate::model::build::change::Change;
use crate::sys::{files, untrusted};

impl Git {
    /// Clears the locks of a git that was killed here, and what was set aside for gates. Only the
    /// worktree's sole user may call this.
    pub fn recover(&self, branch: &str) -> Result<()> {
        let mut locks = self.locks_left_on(branch)?;
        // A rebase also locks AUTO_MERGE, REBASE_HEAD and the like.
        let own_files = files::list(&self.own_folder()?)?;
        locks.extend(own_files.into_iter().filter(|file| files::name(file).ends_with(".lock")));
        for lock in locks {
            files::remove(&lock)?;
        }
        self.take_from_sandbox()?;
        self.bring_back_ignored()
    }

    /// Checks the branch out, taking uncommitted changes along. Gives false, and changes nothing,
    /// if they are in the way.
    pub fn switch_to(&self, branch: &str) -> Result<bool> {
        Ok(self.attempt(&["switch", "--quiet", "--no-guess", branch], b"")?.end.is_success())
    }

    /// Checks a commit out on no branch. Gives false, and changes nothing, if a file is in the way.
    pub fn detach_at(&self, commit: &str) -> Result<bool> {
        let arguments = ["switch", "--quiet", "--no-overwrite-ignore", "--detach", commit];
        Ok(self.attempt(&arguments, b"")?.end.is_success())
    }

    /// Merges `other` as far as git can, and gives the files that are left with conflicts.
    pub fn begin_merge(&self, other: &str) -> Result<Vec<PathBuf>> {
        if !self.is_merging()? {
            let merge = ["merge", "--quiet", "--no-commit", "--no-ff", "--no-autostash"];
            self.as_user()?.ask(&[&merge[..], &["--no-verify-signatures", other]].concat())?;
        }
        Ok(self.conflicts()?.into_iter().map(|conflict| conflict.path).collect())
    }

    /// Commits all that is in the worktree, but for what was `brought`. That ends a merge.
    pub fn commit_leftovers(&self, brought: &[&str], message: &str) -> Result<()> {
        self.unhide_changes()?;
        let is_merging = self.is_merging()?;
        if self.dirty_but_for(brought)?.is_empty() && !is_merging {
            return Ok(());
        }
        self.stage_all()?;
        self.stage_as_in("HEAD", &brought.iter().map(PathBuf::from).collect::<Vec<_>>())?;
        let is_any_staged =
            self.ask(&["diff-index", "--cached", "--quiet", "HEAD", "--"])?.is_none();
        if is_any_staged || is_merging {
            self.commit_staged(message)?;
        }
        Ok(())
    }

    pub fn staged_tree(&self) -> Result<String> {
        self.run(&["write-tree"])
    }

    /// Whether nothing is left to commit, but for what was `brought`.
    pub fn is_all_committed(&self, brought: &[&str]) -> Result<bool> {
        Ok(self.dirty_but_for(brought)?.is_empty() && self.hidden_edits()?.is_empty())
    }

    /// Whether the work is where HEAD is: on the branch, or on what was committed here since. Else
    /// the agent was only looking around.
    pub fn is_work_at_head(&self, branch: &str) -> Result<bool> {
        if self.is_rebasing()? || self.is_on_candidate(branch)? {
            return Ok(false);
        }
        if self.current_branch()?.as_deref() == Some(branch) {
            return Ok(true);
        }
        let head = self.head()?;
        let Some(tip) = self.tip(branch)? else { return Ok(true) };
        Ok(head == tip || (!self.is_ancestor(&head, &tip)? && self.was_made_here(&head)?))
    }

    pub fn commit_staged(&self, message: &str) -> Result<()> {
        let commit = ["commit", "--quiet", "--no-gpg-sign", "--allow-empty", "--file=-"];
        self.as_user()?.feed(&commit, message.as_bytes())?;
        Ok(())
    }

    /// Stages every file, outside a sparse checkout's cone too. An inner repository is no file.
    pub(super) fn stage_all(&self) -> Result<()> {
        let mut left_out = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        left_out.retain(|path| is_listed_as_repository(path));
        if self.is_distrusted()? {
            left_out.extend(self.stage_submodules()?);
        }
        let mut pathspecs = vec![OsString::from(".")];
        for path in left_out {
            let mut exclusion = OsString::from(":(exclude,literal)");
            exclusion.push(path);
            pathspecs.push(exclusion);
        }
        let arguments = [
            "-c",
            "core.sparseCheckout=false",
            "-c",
            "core.ignoreStat=false",
            "-c",
            "core.safecrlf=false",
            "add",
            "--all",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        self.with_variable("GIT_LITERAL_PATHSPECS", "0").feed(&arguments, &joined(pathspecs))?;
        Ok(())
    }

    /// Stages the commit of each, and gives their paths. `git add` would run git in them.
    fn stage_submodules(&self) -> Result<Vec<PathBuf>> {
        let mut submodules = self.index()?;
        submodules.retain(|entry| entry.is_submodule());
        let in_sight = joined(submodules.iter().filter(|it| !it.is_hidden).map(|it| &it.path));
        if !in_sight.is_empty() {
            self.feed(&["update-index", "--remove", "-z", "--stdin"], &in_sight)?;
        }
        Ok(submodules.into_iter().map(|entry| entry.path).collect())
    }

    /// Makes the index hold what `commit` has at these paths and under them. No file changes.
    pub fn stage_as_in(&self, commit: &str, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let wanted: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let mut entries = Vec::new();
        let differences = self.entries(&["diff-index", "--cached", "-z", commit, "--"])?;
        for pair in differences.chunks_exact(2) {
            let about = String::from_utf8_lossy(&pair[0]);
            let [mode, _, object, ..] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
            if path_of(&pair[1]).ancestors().any(|path| wanted.contains(path)) {
                // A mode of zero removes the entry.
                entries.extend(format!("{} {object}\t", mode.trim_start_matches(':')).bytes());
                entries.extend(&pair[1]);
                entries.push(0);
            }
        }
        if !entries.is_empty() {
            self.feed(&["update-index", "--replace", "-z", "--index-info"], &entries)?;
        }
        Ok(())
    }

    /// A commit on top of `parent` that has these paths as `source` has them. It is on no branch.
    pub fn commit_with_paths_of(
        &self,
        parent: &str,
        source: &str,
        paths: &[PathBuf],
    ) -> Result<String> {
        let tree = self.with_scratch_index(|scratch, _| {
            scratch.run(&["-c", "core.sparseCheckout=false", "read-tree", parent])?;
            scratch.stage_as_in(source, paths)?;
            scratch.staged_tree()
        })?;
        self.as_robot_army().commit_tree(&tree, &[parent], "Try the tests without the change\n")
    }

    /// Makes the index hold this content at the path, in the mode that the path has there.
    pub(super) fn stage_text(&self, path: &str, content: &[u8]) -> Result<()> {
        let blob = self.feed(&["hash-object", "-w", "--stdin"], content)?.text();
        let is_executable = self.run(&["ls-files", "--stage", "--", path])?.starts_with("100755");
        let mode = if is_executable { "100755" } else { "100644" };
        self.run(&["update-index", "--add", "--cacheinfo", mode, &blob, path])?;
        Ok(())
    }

    /// Clears the assume-unchanged and skip-worktree marks of the files that are present, since
    /// git would pass over their changes.
    pub(super) fn unhide_changes(&self) -> Result<()> {
        let mut hidden = self.index()?;
        hidden.retain(|entry| entry.is_hidden && self.folder.join(&entry.path).exists());
        if !hidden.is_empty() {
            let paths = joined(hidden.iter().map(|entry| &entry.path));
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.feed(&["update-index", flag, "-z", "--stdin"], &paths)?;
            }
        }
        Ok(())
    }

    /// The paths under `brought` that a commit of HEAD beyond `shared` touches. A file that `base`
    /// tracks counts only if it is as the step left it, since an edit of it is work.
    pub fn brought_in_commits(
        &self,
        brought: &[&str],
        base: &str,
        shared: &[String],
    ) -> Result<Vec<PathBuf>> {
        if brought.is_empty() {
            return Ok(Vec::new());
        }
        let log =
            ["log", "--cc", "--full-history", "--no-renames", "--name-only", "-z", "--format="];
        let shared: Vec<&str> = shared.iter().map(String::as_str).collect();
        let touched =
            self.paths(&[&log[..], &["HEAD", "--not"], &shared, &["--"], brought].concat())?;
        let tracked =
            self.paths(&[&["ls-tree", "-r", "--name-only", "-z", base, "--"], brought].concat())?;
        let mut found = Vec::new();
        for path in touched {
            if !tracked.contains(&path) || self.is_as_in_clone(&path, base)? {
                found.push(path);
            }
        }
        Ok(found)
    }

    /// Whether HEAD has at this path a link into the clone, or the clone's own version of the file.
    fn is_as_in_clone(&self, path: &Path, base: &str) -> Result<bool> {
        let Some(committed) = self.file_at("HEAD", path, &["--filters"])? else { return Ok(false) };
        let Some(original) = files::optional(self.clone.join(path).canonicalize())? else {
            return Ok(false);
        };
        let is_link = OsStr::new(&original).as_encoded_bytes() == committed;
        let is_copy = original.is_file() && std::fs::read(&original)? == committed;
        Ok((is_link || is_copy) && self.file_at(base, path, &["--filters"])? != Some(committed))
    }

    /// The commit at which HEAD left `base`.
    pub fn fork_point(&self, base: &str) -> Result<String> {
        self.merge_base("HEAD", base)
    }

    /// The newest commit of `tip` that `base` has ever been at, as far as its reflog tells.
    pub fn last_shared(&self, base: &str, tip: &str) -> Result<Option<String>> {
        self.ask(&["merge-base", "--fork-point", base, tip])
    }

    /// Whether a branch or a tag of this repository's remote holds the commit now.
    pub fn is_on_its_remote(&self, commit: &str) -> Result<bool> {
        if self.commit_of(commit)?.is_none() || self.run(&["remote"])?.is_empty() {
            return Ok(false);
        }
        self.run(&["fetch", "--quiet", "--no-recurse-submodules"])?;
        let listed = self.run(&["ls-remote", "--quiet", "--heads", "--tags"])?;
        let tips = listed.lines().filter_map(|line| Some(line.split_once('\t')?.0.to_owned()));
        Ok(self.count_only_here(commit, &tips.collect::<Vec<_>>())? == 0)
    }

    /// What HEAD changes since it left `base`.
    pub fn change(&self, base: &str) -> Result<Change> {
        let range = format!("{base}...HEAD");
        let arguments = [
            "diff",
            "--numstat",
            "-z",
            "--no-renames",
            "--no-textconv",
            "--ignore-submodules=none",
            &range,
            "--",
        ];
        // A binary file has a dash for each count.
        let lines = |count: &str| count.parse::<usize>().unwrap_or(0);
        let mut change = Change::default();
        for entry in self.entries(&arguments)? {
            let entry = String::from_utf8_lossy(&entry);
            let fields: Vec<&str> = entry.splitn(3, '\t').collect();
            if let [added, removed, path] = fields[..] {
                change.lines += lines(added) + lines(removed);
                change.paths.push(path.into());
            }
        }
        Ok(change)
    }

    /// The summary and the patch of what `tip` changes since it left `base`.
    pub fn diff(&self, base: &str, tip: &str) -> Result<String> {
        self.run(&[
            "diff",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--stat",
            "--patch",
            &format!("{base}...{tip}"),
            "--",
        ])
    }

    /// Moves ignored paths out of sight until `bring_back_ignored`.
    pub fn set_aside(&self, paths: &[String]) -> Result<()> {
        let aside = self.aside();
        for path in paths {
            files::make_folder(&aside)?;
            let name: String = form_urlencoded::byte_serialize(path.as_bytes()).collect();
            std::fs::rename(self.folder.join(path), aside.join(name))?;
        }
        Ok(())
    }

    /// Undoes `set_aside`. A folder that has been made anew meanwhile is build output, and stays.
    pub fn bring_back_ignored(&self) -> Result<()> {
        for saved in files::list(&self.aside())? {
            let name = files::name(&saved).as_bytes();
            let path: String = form_urlencoded::parse(name).map(|(path, _)| path).collect();
            let place = self.folder.join(&path);
            // A gate may have put a link on the way there.
            untrusted::make_folder(
                &self.folder,
                Path::new(&path).parent().unwrap_or(Path::new("")),
            )?;
            if !files::is_real_folder(&place) {
                std::fs::rename(&saved, place)?;
            }
        }
        Ok(files::remove_stubborn(&self.aside())?)
    }

    /// Where paths are set aside, each under its URL-encoded name.
    fn aside(&self) -> PathBuf {
        self.folder.with_file_name(format!(".{}.aside.tmp", files::name(&self.folder)))
    }
}
