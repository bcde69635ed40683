//! Reads what a branch, or a worktree with all that is uncommitted, changes.
//!
//! It writes nothing to the clone, and runs no filter, text converter or diff program, since the
//! change could name one. Attributes are those of the base, so the change cannot hide its own lines.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::Git;
use super::status::{is_listed_as_repository, joined};
use crate::model::diff::{self, CommitSummary, FileDiff, FileStatus};
use crate::model::text;
use crate::model::time::DAY;

/// More are a folder that was meant to be ignored.
const MOST_UNTRACKED: usize = 20_000;
const EMPTY: &str = "RA_EMPTY";

/// Each of these overrides something that the user's config may say.
const DIFF: [&str; 20] = [
    "-c",
    "diff.autoRefreshIndex=true",
    "-c",
    "core.quotePath=false",
    "-c",
    "core.bigFileThreshold=4m",
    "diff",
    "--raw",
    "-z",
    "--patch",
    "--full-index",
    "--find-renames",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--submodule=short",
    "--ignore-submodules=dirty",
];

impl Git {
    /// The commit at which `tip` left `base`.
    pub fn merge_base(&self, tip: &str, base: &str) -> Result<String> {
        self.run(&["merge-base", tip, base])
    }

    pub fn commits_between(&self, from: &str, to: &str) -> Result<Vec<CommitSummary>> {
        let range = format!("{from}..{to}");
        let entries = self.entries(&["log", "--reverse", "-z", "--format=%H %s", &range, "--"])?;
        let summary = |entry: &Vec<u8>| {
            let entry = String::from_utf8_lossy(entry);
            let (id, subject) = entry.split_once(' ')?;
            Some(CommitSummary { id: id.into(), subject: text::one_line(subject) })
        };
        Ok(entries.iter().filter_map(summary).collect())
    }

    pub fn files_between(&self, from: &str, to: &str) -> Result<Vec<FileDiff>> {
        self.with_variable("GIT_ATTR_SOURCE", from).read_diff(&[from, to])
    }

    /// What `tip` changes since it left `base`, with all of each file's lines in its patch.
    pub fn whole_files(&self, base: &str, tip: &str) -> Result<Vec<FileDiff>> {
        let range = format!("{base}...{tip}");
        self.with_variable("GIT_ATTR_SOURCE", base).read_diff(&["--unified=10000000", &range])
    }

    /// What `commit_leftovers` would leave on the branch, against the commit `from`.
    pub fn files_in_worktree(&self, from: &str, brought: &[&str]) -> Result<Vec<FileDiff>> {
        self.with_scratch_index(|git, index| git.files_by_copy(index, from, brought))
    }

    /// A name for the content of these files that nobody can give to another content.
    pub fn id_of(&self, files: &[FileDiff]) -> Result<String> {
        let all: String = files.iter().map(|file| file.patch.as_str()).collect();
        Ok(self.feed(&["hash-object", "--stdin"], all.as_bytes())?.text())
    }

    /// The command line of the pager that git would use.
    pub fn pager(&self) -> Result<String> {
        self.run(&["var", "GIT_PAGER"])
    }

    /// `scratch` is the place of this git's index, to which the worktree's own is copied.
    fn files_by_copy(&self, scratch: &Path, from: &str, brought: &[&str]) -> Result<Vec<FileDiff>> {
        let filters = self.settings(r"^filter\..*\.(clean|process|required)$")?;
        let mut git = self.with_variable("GIT_ATTR_SOURCE", from).with_variable(EMPTY, "");
        let turned_off = filters.iter().map(|(key, _)| key.as_str());
        for key in turned_off.chain(["core.splitIndex", "core.safecrlf"]) {
            git.options.push(format!("--config-env={key}={EMPTY}"));
        }

        // Git compares a file by content if it is no older than the index, so the copy needs its time.
        let index = self.own_folder()?.join("index");
        let written_at = index.metadata()?.modified()?;
        std::fs::copy(&index, scratch)?;
        let copy = File::open(scratch)?;
        let mut passed_over = Vec::new();
        if !filters.is_empty() {
            copy.set_modified(SystemTime::now() + DAY)?;
            passed_over = git.filtered_and_untouched()?;
        }
        copy.set_modified(written_at)?;

        git.unhide_changes()?;
        if !brought.is_empty() {
            passed_over.extend(git.paths(&[&["ls-files", "-z", "--"], brought].concat())?);
        }
        if !passed_over.is_empty() {
            git.feed(
                &["update-index", "--assume-unchanged", "-z", "--stdin"],
                &joined(passed_over),
            )?;
        }
        git.list_untracked_in_index(brought)?;
        git.read_diff(&[from])
    }

    /// Without its filter, such a file would differ from what git holds, though nobody has changed it.
    fn filtered_and_untouched(&self) -> Result<Vec<PathBuf>> {
        let with_patterns = self.with_variable("GIT_LITERAL_PATHSPECS", "0");
        let filtered =
            with_patterns.paths(&["ls-files", "-z", "--", ".", ":(exclude,attr:!filter)"])?;
        if filtered.is_empty() {
            return Ok(Vec::new());
        }
        let touched = self.paths(&["diff-files", "--name-only", "-z", "--ignore-submodules"])?;
        Ok(filtered.difference(&touched).cloned().collect())
    }

    /// Each is listed as an empty file, so git reads it from the worktree, and stores no object.
    fn list_untracked_in_index(&self, brought: &[&str]) -> Result<()> {
        let mut untracked = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        untracked.retain(|path| !is_listed_as_repository(path));
        untracked.retain(|path| !brought.iter().any(|root| path.starts_with(root)));
        ensure!(
            untracked.len() <= MOST_UNTRACKED,
            "{} has {} untracked files, and {MOST_UNTRACKED} is the most that are compared; have git \
             ignore those that are not work",
            self.folder.display(),
            untracked.len()
        );
        if untracked.is_empty() {
            return Ok(());
        }
        let empty = self.run(&["hash-object", "/dev/null"])?;
        let mut entries = Vec::new();
        for path in untracked {
            entries.extend(format!("100644 {empty}\t").bytes());
            entries.extend(joined([path]));
        }
        self.feed(
            &["update-index", "--add", "--replace", "--info-only", "-z", "--index-info"],
            &entries,
        )?;
        Ok(())
    }

    fn read_diff(&self, sides: &[&str]) -> Result<Vec<FileDiff>> {
        let output = self.feed(&[&DIFF[..], sides, &["--"]].concat(), b"")?.stdout;
        parse(&String::from_utf8_lossy(&output)).context("git printed a diff that cannot be read")
    }
}

/// The list of files comes first, with a NUL after each field, and then their patches in its order.
fn parse(output: &str) -> Option<Vec<FileDiff>> {
    let Some((list, patches)) = output.split_once("\0\0") else { return Some(Vec::new()) };
    let mut patches = diff::patches(patches).into_iter();
    let mut fields = list.split('\0');
    let mut files = Vec::new();
    while let Some(about) = fields.next() {
        let letter = about.rsplit(' ').next()?.chars().next()?;
        let status = match letter {
            'A' => FileStatus::Added,
            'D' => FileStatus::Deleted,
            'R' => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let mut file = FileDiff { status, ..FileDiff::default() };
        if file.status == FileStatus::Renamed {
            file.old_path = Some(fields.next()?.into());
        }
        file.path = fields.next()?.into();
        file.add_patch(patches.next()?);
        // A file that became a link, or the other way round, is deleted and then added.
        if letter == 'T' {
            file.add_patch(patches.next()?);
        }
        files.push(file);
    }
    patches.next().is_none().then_some(files)
}
