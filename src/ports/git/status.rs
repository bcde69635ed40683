//! Reads how a worktree stands: what is uncommitted, ignored or in conflict. It changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use crate::sys::files;

const SUBMODULE_MODE: &str = "160000";

/// One entry of the index.
pub(super) struct Entry {
    pub path: PathBuf,
    pub object: String,
    mode: String,
    stage: String,
    /// It is marked assume-unchanged or skip-worktree, so `git status` passes over it.
    pub is_hidden: bool,
}

impl Entry {
    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }
}

/// A file that the index holds as unmerged.
pub struct Conflict {
    pub path: PathBuf,
    /// The blob that git leaves in the worktree where it cannot write conflict markers.
    left_as: Option<String>,
    has_both_sides: bool,
}

pub struct Submodule {
    pub path: PathBuf,
    /// The commit that is recorded for it.
    pub commit: String,
}

pub(super) fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Paths as `-z --stdin` reads them.
pub(super) fn joined<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for path in paths {
        bytes.extend(path.as_ref().as_os_str().as_bytes());
        bytes.push(0);
    }
    bytes
}

fn is_conflict_marker(line: &[u8]) -> bool {
    let is_marker = |sign: &[u8]| match line.strip_prefix(sign) {
        Some(rest) => rest.first().is_none_or(u8::is_ascii_whitespace),
        None => false,
    };
    is_marker(b"<<<<<<<") || is_marker(b">>>>>>>")
}

impl Git {
    pub fn head(&self) -> Result<String> {
        match self.loose_ref("HEAD")? {
            Some(commit) => Ok(commit),
            None => self.run(&["rev-parse", "HEAD"]),
        }
    }

    pub fn tree(&self) -> Result<String> {
        self.tree_of("HEAD")
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    /// Runs a command that lists paths, each ended by a NUL.
    pub(super) fn paths(&self, arguments: &[&str]) -> Result<BTreeSet<PathBuf>> {
        Ok(self.entries(arguments)?.iter().map(|entry| path_of(entry)).collect())
    }

    pub(super) fn paths_between(&self, from: &str, to: &str) -> Result<BTreeSet<PathBuf>> {
        self.paths(&["diff-tree", "-r", "--name-only", "-z", from, to])
    }

    /// What a commit, or with "" the index, holds at a path. `how` tells `cat-file` in what form.
    pub(super) fn file_at(
        &self,
        commit: &str,
        path: &Path,
        how: &[&str],
    ) -> Result<Option<Vec<u8>>> {
        let mut name = OsString::from(format!("{commit}:./"));
        name.push(path);
        let mut arguments: Vec<&OsStr> =
            [&["cat-file"], how].concat().into_iter().map(OsStr::new).collect();
        arguments.push(&name);
        let output = self.attempt(&arguments, b"")?;
        Ok(output.end.is_success().then_some(output.stdout))
    }

    /// The path of the file that `path` leads to, if it is a link within this worktree.
    pub fn through_links(&self, path: &str) -> Result<String> {
        let Some(real) = files::optional(self.folder.join(path).canonicalize())? else {
            return Ok(path.into());
        };
        let inside = real.strip_prefix(self.folder.canonicalize()?).ok().and_then(Path::to_str);
        Ok(inside.unwrap_or(path).into())
    }

    fn listed_by_status(&self, submodules: &str) -> Result<Vec<PathBuf>> {
        let flags =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", submodules];
        let entries = self.entries(&flags)?;
        Ok(entries.iter().filter_map(|entry| entry.get(3..)).map(path_of).collect())
    }

    /// Paths that are changed, staged or untracked.
    pub fn dirty(&self) -> Result<Vec<String>> {
        let paths = self.dirty_but_for(&[])?;
        Ok(paths.iter().map(|path| path.to_string_lossy().into()).collect())
    }

    pub fn dirty_but_for(&self, roots: &[&str]) -> Result<Vec<PathBuf>> {
        let mut paths = self.listed_by_status(self.submodule_option()?)?;
        if self.is_distrusted()? {
            let mut submodules = self.dirty_submodules()?;
            submodules.retain(|path| !paths.contains(path));
            paths.extend(submodules);
        }
        paths.retain(|path| !roots.iter().any(|root| path.starts_with(root)));
        Ok(paths)
    }

    /// What git would find in them, where it may not look for itself.
    fn dirty_submodules(&self) -> Result<Vec<PathBuf>> {
        let mut dirty = Vec::new();
        for Submodule { path, .. } in self.submodules_present()? {
            match self.inner(&self.folder.join(&path))? {
                Some(inner) if inner.dirty_but_for(&[])?.is_empty() => {}
                _ => dirty.push(path),
            }
        }
        Ok(dirty)
    }

    pub(super) fn dirty_outside_submodules(&self) -> Result<Vec<PathBuf>> {
        self.listed_by_status("--ignore-submodules=all")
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
            "--ignore-submodules=all",
        ])?;
        let paths = entries.iter().filter_map(|entry| entry.strip_prefix(b"!! "));
        Ok(paths.map(|path| String::from_utf8_lossy(path).trim_end_matches('/').into()).collect())
    }

    /// The ignored files outside ignored folders. No tracked file is read, so no filter runs.
    pub fn ignored_files(&self) -> Result<Vec<String>> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let entries = self.entries(&list)?.into_iter().filter(|entry| !entry.ends_with(b"/"));
        Ok(entries.map(|entry| String::from_utf8_lossy(&entry).into()).collect())
    }

    pub(super) fn index(&self) -> Result<Vec<Entry>> {
        let mut index = Vec::new();
        for entry in self.entries(&["ls-files", "-z", "-v", "--stage"])? {
            let Some(tab) = memchr::memchr(b'\t', &entry) else { continue };
            let about = String::from_utf8_lossy(&entry[..tab]);
            let [flag, mode, object, stage] = about.split(' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            index.push(Entry {
                path: OsString::from_vec(entry[tab + 1..].to_vec()).into(),
                object: object.into(),
                mode: mode.into(),
                stage: stage.into(),
                is_hidden: !["H", "M"].contains(&flag),
            });
        }
        Ok(index)
    }

    /// The blob that the file here would become, or `None` if there is no such file.
    fn blob_of(&self, path: &Path) -> Result<Option<String>> {
        if !self.folder.join(path).is_file() {
            return Ok(None);
        }
        let arguments = [OsStr::new("hash-object"), OsStr::new("--"), path.as_os_str()];
        Ok(Some(self.feed(&arguments, b"")?.text()))
    }

    /// The changed files that `git status` passes over.
    pub(super) fn hidden_edits(&self) -> Result<Vec<PathBuf>> {
        let mut edits = Vec::new();
        for entry in self.index()? {
            if self.hides_an_edit(&entry)? {
                edits.push(entry.path);
            }
        }
        Ok(edits)
    }

    pub(super) fn hides_an_edit(&self, entry: &Entry) -> Result<bool> {
        Ok(entry.is_hidden && self.blob_of(&entry.path)?.is_some_and(|blob| blob != entry.object))
    }

    /// The submodules that are checked out here.
    pub fn submodules_present(&self) -> Result<Vec<Submodule>> {
        if !self.folder.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let is_present = |entry: &Entry| {
            entry.is_submodule() && self.folder.join(&entry.path).join(".git").exists()
        };
        let present = self.index()?.into_iter().filter(is_present);
        Ok(present.map(|entry| Submodule { path: entry.path, commit: entry.object }).collect())
    }

    /// The submodules whose recorded commit HEAD has changed since it left `base`.
    pub fn submodules_moved(&self, base: &str) -> Result<Vec<Submodule>> {
        let range = format!("{base}...HEAD");
        let flags =
            ["diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];
        let entries = self.entries(&[&flags[..], &[&range, "--"]].concat())?;
        let mut moved = Vec::new();
        for pair in entries.chunks_exact(2) {
            let about = String::from_utf8_lossy(&pair[0]);
            if let [_, SUBMODULE_MODE, _, commit, _] = about.split(' ').collect::<Vec<_>>()[..] {
                moved.push(Submodule { path: path_of(&pair[1]), commit: commit.into() });
            }
        }
        Ok(moved)
    }

    /// What no commit here can hold: the uncommitted files of submodules, and other inner
    /// repositories, among the `dirty` paths.
    pub fn inner_files(&self, dirty: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for path in dirty {
            let folder = self.folder.join(path);
            if !files::is_real_folder(&folder) || !folder.join(".git").exists() {
                continue;
            }
            let Some(inner) = self.inner(&folder)?.filter(|_| !is_listed_as_repository(path))
            else {
                found.push(path.clone());
                continue;
            };
            let mut own = inner.dirty_but_for(&[])?;
            let deeper = inner.inner_files(&own)?;
            own.retain(|path| !files::is_real_folder(&folder.join(path)));
            found.extend(own.iter().chain(&deeper).map(|file| path.join(file)));
        }
        Ok(found)
    }

    pub(super) fn conflicts(&self) -> Result<Vec<Conflict>> {
        let mut sides: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
        // Stage 1 is the common ancestor, 2 is our side, and 3 is theirs.
        for entry in self.index()?.into_iter().filter(|entry| entry.stage != "0") {
            let blobs = sides.entry(entry.path).or_default();
            if entry.stage != "1" {
                blobs.push(entry.object);
            }
        }
        let conflict = |(path, blobs): (PathBuf, Vec<String>)| Conflict {
            path,
            has_both_sides: blobs.len() == 2,
            left_as: blobs.into_iter().next(),
        };
        Ok(sides.into_iter().map(conflict).collect())
    }

    /// The files in conflict that still hold markers or, if git could write none, are as it left them.
    pub fn unresolved(&self) -> Result<Vec<PathBuf>> {
        let mut unresolved = Vec::new();
        for Conflict { path, left_as, has_both_sides } in self.conflicts()? {
            let Some(blob) = self.blob_of(&path)? else { continue };
            let content = std::fs::read(self.folder.join(&path))?;
            let had_markers =
                has_both_sides && !content.contains(&0) && self.merges_as_text(&path)?;
            let has_markers = content.split(|&byte| byte == b'\n').any(is_conflict_marker);
            if has_markers || (!had_markers && Some(blob) == left_as) {
                unresolved.push(path);
            }
        }
        Ok(unresolved)
    }

    fn merges_as_text(&self, path: &Path) -> Result<bool> {
        let answer = self.feed(&["check-attr", "-z", "--stdin", "merge"], &joined([path]))?.stdout;
        Ok(!answer.ends_with(b"\0unset\0") && !answer.ends_with(b"\0binary\0"))
    }

    /// Each conflict marker that HEAD has added since it left `base`, as `path:line`. A file that
    /// is meant to hold such lines can set git's attribute `conflict-marker-size`.
    pub fn new_conflict_markers(&self, base: &str) -> Result<Vec<String>> {
        let range = format!("{base}...HEAD");
        let only_markers = "core.whitespace=-trailing-space,-space-before-tab";
        let flags =
            ["diff", "--check", "--no-color", "--no-textconv", "--no-ext-diff", "--find-renames"];
        let arguments = [&["-c", only_markers], &flags[..], &[&range, "--"]].concat();
        let mut output = self.attempt(&arguments, b"")?;
        if output.stdout.is_empty() {
            output = self.checked(&arguments, output)?;
        }
        let report = output.text();
        let mut markers = Vec::new();
        for place in
            report.lines().filter_map(|line| line.strip_suffix(": leftover conflict marker"))
        {
            let Some((path, number)) = place.rsplit_once(':') else { continue };
            let Ok(number) = number.parse::<usize>() else { continue };
            // Git also reports a row of equals signs, which may only underline a heading.
            let content = self.file_at("HEAD", Path::new(path), &["blob"])?.unwrap_or_default();
            let line = content.split(|&byte| byte == b'\n').nth(number.saturating_sub(1));
            if !line.is_some_and(|line| line.starts_with(b"=")) {
                markers.push(place.to_owned());
            }
        }
        Ok(markers)
    }

    pub fn is_rebasing(&self) -> Result<bool> {
        let own = self.own_folder()?;
        Ok(own.join("rebase-merge").exists() || own.join("rebase-apply").exists())
    }

    pub fn is_merging(&self) -> Result<bool> {
        Ok(self.own_folder()?.join("MERGE_HEAD").exists())
    }

    /// The lock files that a git which was killed here, on this branch, would leave.
    pub(super) fn locks_left_on(&self, branch: &str) -> Result<Vec<PathBuf>> {
        let own = self.own_folder()?;
        let mut locks =
            ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].map(|name| own.join(name)).to_vec();
        locks.push(self.common_folder()?.join(format!("refs/heads/{branch}.lock")));
        locks.retain(|lock| lock.exists());
        Ok(locks)
    }

    /// Where HEAD has been here, newest first, each with what took it there.
    pub(super) fn moves_of_head(&self) -> Result<Vec<(String, String)>> {
        let reflog = self.run(&["reflog", "show", "--format=%H %gs", "HEAD", "--"])?;
        let moves = reflog.lines().filter_map(|line| line.split_once(' '));
        Ok(moves.map(|(commit, how)| (commit.into(), how.into())).collect())
    }

    /// Whether this commit was made in this worktree, rather than only checked out.
    pub fn was_made_here(&self, commit: &str) -> Result<bool> {
        let only_moves = |how: &str| {
            how.starts_with("checkout") || how.starts_with("reset") || how.ends_with("Fast-forward")
        };
        Ok(self.moves_of_head()?.iter().any(|(at, how)| at == commit && !only_moves(how)))
    }

    /// Whether both the first and the last commit that `tip` has beyond `base` were made here.
    pub fn was_begun_and_ended_here(&self, tip: &str, base: &str) -> Result<bool> {
        if !self.was_made_here(tip)? {
            return Ok(false);
        }
        let commits = self.run(&["rev-list", "--first-parent", tip, &format!("^{base}"), "--"])?;
        self.was_made_here(commits.lines().last().unwrap_or(tip))
    }

    /// HEAD, then each commit that was made on a detached HEAD and left by a checkout, or was left on
    /// no ref by the sandbox.
    pub(super) fn tips_of_head(&self) -> Result<Vec<String>> {
        let Some(head) = self.commit_of("HEAD")? else { return Ok(Vec::new()) };
        let mut tips = vec![head];
        for pair in self.moves_of_head()?.windows(2) {
            let [(_, leaving), (commit, arriving)] = pair else { continue };
            let was_detached = leaving.starts_with(&format!("checkout: moving from {commit} "));
            if was_detached && arriving.starts_with("commit") && !tips.contains(commit) {
                tips.push(commit.clone());
            }
        }
        for commit in self.left_by_sandbox()? {
            if !tips.contains(&commit) {
                tips.push(commit);
            }
        }
        Ok(tips)
    }
}

/// `git status` lists an untracked folder whole, with a slash, only if it is a repository.
pub(super) fn is_listed_as_repository(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(b"/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_seven_signs_alone_or_before_a_space() {
        for line in ["<<<<<<< HEAD", ">>>>>>>", ">>>>>>>\r"] {
            assert!(is_conflict_marker(line.as_bytes()), "{line}");
        }
        for line in ["=======", "<<<<<<<<", " <<<<<<< HEAD", ">>> import os"] {
            assert!(!is_conflict_marker(line.as_bytes()), "{line}");
        }
    }
}
