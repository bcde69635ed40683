//! Finds what exists only in a worktree, and so would be lost with it.
//!
//! Cleanup relies on this, so no setting, ignore rule or index flag may hide a change from it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use super::status::path_of;
use crate::sys::files;

/// How far below an ignored folder a repository is looked for.
const NESTING_DEPTH: usize = 3;

/// What removing a worktree would lose.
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

impl Survey {
    /// No rescue can hold such work, so nothing removes it.
    pub fn refuse_inner_work(&self) -> Result<()> {
        if !self.inner_work.is_empty() {
            refuse!(
                WorkOnlyHere,
                "a submodule or inner repository has work that exists only there: {}; push it, or \
             move it out",
                crate::model::text::some_paths(&self.inner_work)
            );
        }
        Ok(())
    }
}

enum Status {
    Changed,
    Untracked,
    Ignored,
}

impl Git {
    /// Surveys one of this clone's worktrees, which may have been deleted by hand.
    pub fn survey(&self, worktree: &Path) -> Result<Survey> {
        let mut survey = Survey::default();
        if worktree.exists() {
            let inside = self.within(worktree);
            inside.take_from_sandbox()?;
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

    /// Each path that `git status` lists under these extra settings.
    fn status(&self, settings: &[&str]) -> Result<Vec<(Status, PathBuf)>> {
        let strict = ["-c", "core.checkStat=default", "-c", "core.trustctime=true"];
        let flags = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            self.submodule_option()?,
        ];
        let mut paths = Vec::new();
        for entry in self.entries(&[&strict, settings, &flags].concat())? {
            let Some(path) = entry.get(3..) else { continue };
            let status = match &entry[..2] {
                b"??" => Status::Untracked,
                b"!!" => Status::Ignored,
                _ => Status::Changed,
            };
            paths.push((status, path_of(path)));
        }
        Ok(paths)
    }

    /// The paths that the repository's own rules ignore, without the user's.
    fn ignored_by_repository(&self) -> Result<HashSet<PathBuf>> {
        let listed = self.status(&["-c", "core.excludesFile=/dev/null"])?;
        let ignored = listed.into_iter().filter(|(status, _)| matches!(status, Status::Ignored));
        Ok(ignored.map(|(_, path)| path).collect())
    }

    /// Surveys this folder and the repositories inside it. `clone` is the same place in the clone.
    fn survey_files(&self, clone: &Path) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut inner = self.survey_status(clone, &mut survey)?;
        inner.extend(self.survey_index(&mut survey)?);
        for folder in inner {
            let name = folder.strip_prefix(&self.folder)?;
            let Some(git) = self.inner(&folder)? else {
                survey.inner_work.push(name.into());
                continue;
            };
            let found = git.survey_files(&clone.join(name))?;
            let has_changes = !found.uncommitted.is_empty() || !found.inner_work.is_empty();
            if has_changes || git.has_unpushed(&[])? || git.has_left_commits_behind()? {
                survey.inner_work.push(name.into());
            }
            survey.loose.extend(found.loose.iter().map(|path| name.join(path)));
        }
        Ok(survey)
    }

    /// Adds what `git status` shows. Gives the repositories that lie in build output.
    fn survey_status(&self, clone: &Path, survey: &mut Survey) -> Result<Vec<PathBuf>> {
        let mut repositories = Vec::new();
        let build_output = self.ignored_by_repository()?;
        for (status, path) in self.status(&[])? {
            let whole = self.folder.join(&path);
            match status {
                Status::Ignored
                    if files::is_real_folder(&whole) && build_output.contains(&path) =>
                {
                    repositories.extend(repositories_in(&whole, NESTING_DEPTH)?)
                }
                Status::Ignored | Status::Untracked if is_copy_of(&whole, &clone.join(&path))? => {}
                Status::Ignored => survey.loose.push(path),
                // Git lists an untracked folder whole only if it is a repository.
                Status::Untracked if files::is_real_folder(&whole) => survey.inner_work.push(path),
                Status::Untracked | Status::Changed => survey.uncommitted.push(path),
            }
        }
        Ok(repositories)
    }

    /// Adds the changed files that `git status` skips because they are marked assume-unchanged or
    /// skip-worktree. Gives the submodules that are checked out.
    fn survey_index(&self, survey: &mut Survey) -> Result<Vec<PathBuf>> {
        let mut submodules = Vec::new();
        for entry in self.index()? {
            if entry.is_submodule() {
                submodules.extend(repositories_in(&self.folder.join(entry.path), 0)?);
            } else if self.hides_an_edit(&entry)? {
                survey.uncommitted.push(entry.path);
            }
        }
        Ok(submodules)
    }

    /// A submodule's HEAD is usually detached, so a checkout there leaves its commits on no ref.
    fn has_left_commits_behind(&self) -> Result<bool> {
        for commit in self.tips_of_head()?.iter().skip(1) {
            if self.count(&[commit, "--not", "--remotes"])? > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether this repository has a commit or a tag that its remotes lack. `location` holds any
    /// options that git needs to find the repository.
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
        let ours = self.run(&[location, &["rev-parse", "--tags"]].concat())?;
        Ok(ours.lines().any(|tag| !theirs.contains(tag)))
    }
}

/// Whether a `link` or `copy` step brought this, and it is still the same as the clone's.
fn is_copy_of(path: &Path, original: &Path) -> Result<bool> {
    if let Ok(target) = fs::read_link(path) {
        let leads_to_original = original.canonicalize().is_ok_and(|original| original == target);
        return Ok(leads_to_original || fs::read_link(original).is_ok_and(|same| same == target));
    }
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            let name = entry?.file_name();
            if !is_copy_of(&path.join(&name), &original.join(&name))? {
                return Ok(false);
            }
        }
        return Ok(original.is_dir());
    }
    let size =
        |path: &Path| fs::metadata(path).ok().filter(|meta| meta.is_file()).map(|meta| meta.len());
    Ok(size(path).is_some()
        && size(path) == size(original)
        && files::read(path)? == files::read(original)?)
}

fn is_repository(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.join("HEAD").exists()
        || git.is_file()
            && matches!(files::read(&git), Ok(Some(link)) if link.starts_with(b"gitdir"))
}

/// The outermost repositories in a folder, itself included, down to `depth` levels below it.
fn repositories_in(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    if is_repository(folder) {
        return Ok(vec![folder.into()]);
    }
    let mut found = Vec::new();
    if depth > 0 {
        for path in files::list(folder)? {
            if files::is_real_folder(&path) {
                found.extend(repositories_in(&path, depth - 1)?);
            }
        }
    }
    Ok(found)
}

/// The git folders of the submodules under a `modules` folder, nested ones included.
fn module_folders(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    if folder.join("HEAD").is_file() {
        found.push(folder.into());
        found.extend(module_folders(&folder.join("modules"))?);
    } else {
        for path in files::list(folder)? {
            found.extend(module_folders(&path)?);
        }
    }
    Ok(found)
}
