//! Finding what exists only in a worktree, whatever git's config says.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use crate::sys::files;

/// How far below an ignored folder a repository is looked for.
const NESTING_DEPTH: usize = 3;

#[derive(Default)]
pub struct Survey {
    /// Files that are changed, staged or untracked.
    pub uncommitted: Vec<PathBuf>,
    /// HEAD has commits that no branch holds.
    pub has_detached_commits: bool,
    /// Submodules and other inner repositories with work of their own, which no ref of ours can
    /// hold.
    pub inner_work: Vec<PathBuf>,
    /// Ignored, but not build output: single files, and whatever only the user's config ignores.
    pub loose: Vec<PathBuf>,
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

impl Git {
    /// Surveys one of this clone's worktrees, which may have been deleted by hand.
    pub fn survey(&self, worktree: &Path) -> Result<Survey> {
        let mut survey = Survey::default();
        if worktree.exists() {
            let inside = self.within(worktree);
            survey = inside.survey_files(&self.folder)?;
            survey.has_detached_commits =
                inside.count(&["HEAD", "--not", "--branches", "--remotes", "--tags"])? > 0;
        }
        // A submodule's history is kept with git's record of the worktree, checked out or not.
        if let Some(record) = self.record_of(worktree)? {
            let modules = record.join("modules");
            for module in module_folders(&modules)? {
                if self.within(&module).has_unpushed(&["--git-dir=.", "--work-tree=."])? {
                    survey.inner_work.push(module.strip_prefix(&modules)?.into());
                }
            }
        }
        survey.inner_work.sort();
        survey.inner_work.dedup();
        Ok(survey)
    }

    /// Paths by their two-letter status.
    fn status(&self, settings: &[&str]) -> Result<Vec<([u8; 2], PathBuf)>> {
        let flags = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            "--ignore-submodules=none",
        ];
        let entries = self.entries(
            &[&["-c", "core.checkStat=default", "-c", "core.trustctime=true"], settings, &flags]
                .concat(),
        )?;
        Ok(entries
            .iter()
            .filter_map(|entry| Some((*entry.first_chunk()?, path_of(entry.get(3..)?))))
            .collect())
    }

    fn survey_files(&self, clone: &Path) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut inner = Vec::new();
        let without_config = self.status(&["-c", "core.excludesFile=/dev/null"])?;
        let output: HashSet<PathBuf> = without_config
            .into_iter()
            .filter(|(code, _)| code == b"!!")
            .map(|(_, path)| path)
            .collect();
        for (code, path) in self.status(&[])? {
            let whole = self.folder.join(&path);
            match &code {
                b"??" if is_copy_of(&whole, &clone.join(&path))? => {}
                b"!!" if files::is_real_folder(&whole) && output.contains(&path) => {
                    inner.extend(repositories_in(&whole, NESTING_DEPTH)?)
                }
                b"!!" => survey.loose.push(path),
                b"??" if files::is_real_folder(&whole) => survey.inner_work.push(path),
                _ => survey.uncommitted.push(path),
            }
        }
        for entry in self.entries(&["ls-files", "-z", "-v", "--stage"])? {
            let Some(tab) = memchr::memchr(b'\t', &entry) else { continue };
            let about = String::from_utf8_lossy(&entry[..tab]);
            let path = path_of(&entry[tab + 1..]);
            match about.split(' ').collect::<Vec<_>>()[..] {
                [_, "160000", ..] => inner.extend(repositories_in(&self.folder.join(path), 0)?),
                // Status does not look at a file that is marked assume-unchanged or skip-worktree.
                [flag, _, id, _] if flag != "H" && self.differs(&path, id)? => {
                    survey.uncommitted.push(path)
                }
                _ => {}
            }
        }
        for folder in inner {
            let git = self.within(&folder);
            let name = folder.strip_prefix(&self.folder)?;
            let found = git.survey_files(&clone.join(name))?;
            if !found.uncommitted.is_empty()
                || !found.inner_work.is_empty()
                || git.has_unpushed(&[])?
            {
                survey.inner_work.push(name.into());
            }
            survey.loose.extend(found.loose.iter().map(|path| name.join(path)));
        }
        Ok(survey)
    }

    fn differs(&self, path: &Path, id: &str) -> Result<bool> {
        let hash =
            || self.feed(&[OsStr::new("hash-object"), OsStr::new("--"), path.as_os_str()], b"");
        Ok(self.folder.join(path).is_file() && hash()?.text() != id)
    }

    fn has_unpushed(&self, location: &[&str]) -> Result<bool> {
        let only_here = |which: &[&str]| {
            self.run(&[location, &["rev-list", "-1"], which, &["--not", "--remotes"]].concat())
        };
        if !only_here(&["--exclude=refs/tags/*", "--all"])?.is_empty() {
            return Ok(true);
        }
        if only_here(&["--tags"])?.is_empty() {
            return Ok(false);
        }
        // A clone does not remember which of its tags came from its remote.
        let theirs = self.attempt(&[location, &["ls-remote", "--tags"]].concat(), b"")?.text();
        Ok(self
            .run(&[location, &["rev-parse", "--tags"]].concat())?
            .lines()
            .any(|tag| !theirs.contains(tag)))
    }
}

/// Whether a `link` or `copy` step brought this, and it is still the same as the clone's.
fn is_copy_of(path: &Path, original: &Path) -> Result<bool> {
    if let Ok(target) = fs::read_link(path) {
        return Ok(original.canonicalize().is_ok_and(|original| original == target));
    }
    let size =
        |path: &Path| fs::metadata(path).ok().filter(|meta| meta.is_file()).map(|meta| meta.len());
    Ok(size(path).is_some()
        && size(path) == size(original)
        && files::read(path)? == files::read(original)?)
}

fn repositories_in(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    if folder.join(".git/HEAD").exists()
        || files::read(&folder.join(".git"))
            .is_ok_and(|link| link.is_some_and(|link| link.starts_with(b"gitdir")))
    {
        return Ok(vec![folder.into()]);
    }
    let inner = if depth > 0 { files::list(folder)? } else { Vec::new() };
    let found = inner
        .iter()
        .filter(|path| files::is_real_folder(path))
        .map(|path| repositories_in(path, depth - 1));
    Ok(found.collect::<Result<Vec<_>>>()?.concat())
}

fn module_folders(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.join("HEAD").is_file() {
        return Ok([vec![folder.into()], module_folders(&folder.join("modules"))?].concat());
    }
    Ok(files::list(folder)?
        .iter()
        .map(|path| module_folders(path))
        .collect::<Result<Vec<_>>>()?
        .concat())
}
