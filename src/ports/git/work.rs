//! Works in an unattended worktree: commits what is left there, measures it, and puts it back.
//!
//! Some of these functions discard changes, so they are never for a folder that a person works in.
//! `brought` is always the paths that `link` and `copy` steps put there, which are no one's work.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Git, IDENTITY};
use crate::model::build::change::Change;
use crate::sys::files;

impl Git {
    pub fn head(&self) -> Result<String> {
        self.run(&["rev-parse", "HEAD"])
    }

    pub fn tree(&self) -> Result<String> {
        self.run(&["rev-parse", "HEAD^{tree}"])
    }

    /// Clears what a git that was killed here left behind. Only the worktree's sole user may call
    /// this.
    pub fn recover(&self, branch: &str) -> Result<()> {
        let own = self.own_folder()?;
        for lock in [
            own.join("index.lock"),
            own.join("HEAD.lock"),
            own.join("ORIG_HEAD.lock"),
            self.common_folder()?.join(format!("refs/heads/{branch}.lock")),
        ] {
            files::remove(&lock)?;
        }
        self.abort_rebase()?;
        self.bring_back_ignored()
    }

    /// The folders in which git keeps a rebase that is under way.
    pub fn rebase_states(&self) -> Result<impl Iterator<Item = PathBuf>> {
        let own = self.own_folder()?;
        let states = ["rebase-merge", "rebase-apply"].map(|name| own.join(name));
        Ok(states.into_iter().filter(|state| state.exists()))
    }

    pub(super) fn abort_rebase(&self) -> Result<()> {
        for state in self.rebase_states()? {
            // One that was killed as it began has too little state to abort, and has moved nothing.
            if !self.attempt(&["rebase", "--abort"], b"")?.end.is_success() {
                files::remove(&state)?;
            }
        }
        Ok(())
    }

    pub(super) fn commit(&self, message: &str, more_arguments: &[&str]) -> Result<()> {
        let commit = ["commit", "--quiet", "--no-gpg-sign", "--allow-empty", "--file=-"];
        self.feed(&[&IDENTITY[..], &commit, more_arguments].concat(), message.as_bytes())?;
        Ok(())
    }

    /// Leaves all that is in the worktree committed on `branch`, but for what was `brought`.
    pub fn commit_leftovers(&self, branch: &str, brought: &[&str], message: &str) -> Result<()> {
        let own = self.own_folder()?;
        self.abort_rebase()?;
        let head = files::read_text(&own.join("HEAD"))?.unwrap_or_default();
        if head.trim() != format!("ref: refs/heads/{branch}") {
            self.run(&["checkout", "--quiet", "-B", branch])?;
        }
        self.unhide_changes()?;
        let is_brought =
            |path: &String| brought.iter().any(|root| Path::new(path).starts_with(root));
        let is_clean = self.dirty()?.iter().all(is_brought);
        let is_merging = own.join("MERGE_HEAD").exists();
        if is_clean && !is_merging {
            return Ok(());
        }
        self.run(&["add", "--all"])?;
        if !brought.is_empty() {
            self.run(&[&["reset", "--quiet", "--"], brought].concat())?;
        }
        self.commit(message, &[])
    }

    /// Clears the assume-unchanged and skip-worktree marks of the files that are present, since
    /// `git add` would pass over their changes.
    fn unhide_changes(&self) -> Result<()> {
        let mut hidden = Vec::new();
        for entry in self.entries(&["ls-files", "-z", "-v"])? {
            let is_marked = entry[0] == b'S' || entry[0].is_ascii_lowercase();
            let path = &entry[2..];
            if is_marked && self.folder.join(String::from_utf8_lossy(path).as_ref()).exists() {
                hidden.extend(path);
                hidden.push(0);
            }
        }
        if !hidden.is_empty() {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.feed(&["update-index", flag, "-z", "--stdin"], &hidden)?;
            }
        }
        Ok(())
    }

    /// Paths that are changed, staged or untracked.
    pub fn dirty(&self) -> Result<Vec<String>> {
        let entries = self.entries(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
        ])?;
        Ok(entries
            .iter()
            .filter_map(|entry| Some(String::from_utf8_lossy(entry.get(3..)?).into()))
            .collect())
    }

    /// Drops all that has happened here since `commit`, but for ignored files and what was
    /// `brought`.
    pub fn put_back(&self, branch: &str, commit: &str, brought: &[&str]) -> Result<()> {
        self.abort_rebase()?;
        self.run(&["checkout", "--quiet", "--force", "-B", branch, commit])?;
        self.clean(brought)
    }

    /// Removes untracked files, but for those that are ignored or were `brought`.
    pub fn clean(&self, brought: &[&str]) -> Result<()> {
        let mut arguments = vec!["clean".to_owned(), "-ffdq".to_owned()];
        arguments.extend(brought.iter().map(|path| format!("--exclude=/{path}")));
        self.feed(&arguments, b"")?;
        Ok(())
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

    /// The ignored paths that are present. An ignored folder is listed without its contents.
    pub fn ignored(&self) -> Result<Vec<String>> {
        let entries = self.entries(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignored=matching",
        ])?;
        let paths = entries.iter().filter_map(|entry| entry.strip_prefix(b"!! "));
        Ok(paths.map(|path| String::from_utf8_lossy(path).trim_end_matches('/').into()).collect())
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
            let place = self.folder.join(path);
            if !files::is_real_folder(&place) {
                files::make_folder(place.parent().unwrap_or(&place))?;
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
