//! Works out what a destruction would make unreachable. A reflog keeps nothing reachable.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Destruction;
use crate::model::item::{Checkout, Preparation};
use crate::ports::git::Git;
use crate::sys::files;

#[derive(Default)]
pub struct Loss {
    /// Some commit would be on no ref, with no copy of it in its place.
    pub has_commits: bool,
    /// Files that are changed, staged or untracked.
    pub uncommitted: Vec<PathBuf>,
    /// What no commit of the clone can hold: ignored files, a submodule's files, inner repositories.
    pub loose: Vec<PathBuf>,
}

impl Loss {
    pub fn has_files(&self) -> bool {
        !self.uncommitted.is_empty() || !self.loose.is_empty()
    }

    /// Whether there is more to it than loose files.
    pub fn has_work(&self) -> bool {
        self.has_commits || !self.uncommitted.is_empty()
    }
}

impl Git {
    /// It runs in the clone.
    pub fn loss_by(
        &self,
        checkout: &Checkout,
        destruction: Destruction,
        elsewhere: &[String],
    ) -> Result<Loss> {
        let worktree = self.within(&checkout.path);
        worktree.take_from_sandbox()?;
        let losing_branch = |tips: Vec<String>, successor: Option<&str>| {
            self.is_any_lost(&tips, Some(&checkout.branch), successor, elsewhere)
        };
        match destruction {
            Destruction::Reset { to, brought } => {
                let head = worktree.head()?;
                let files = worktree.files_lost_by_reset(&head, to, brought)?;
                let mut tips = vec![head];
                tips.extend(self.tip(&checkout.branch)?);
                tips.dedup();
                let has_commits = losing_branch(tips, Some(to))?;
                Ok(Loss { has_commits, ..files })
            }
            Destruction::Detach { to, brought } => {
                let head = worktree.head()?;
                let files = worktree.files_lost_by_reset(&head, to, brought)?;
                let has_commits = self.is_any_lost(&[head], None, Some(to), elsewhere)?;
                Ok(Loss { has_commits, ..files })
            }
            Destruction::MoveBranchToHead => {
                let tips = Vec::from_iter(self.tip(&checkout.branch)?);
                let has_commits = losing_branch(tips, Some(&worktree.head()?))?;
                Ok(Loss { has_commits, ..Loss::default() })
            }
            Destruction::RemoveWorktree => self.loss_by_removal(checkout, elsewhere),
            Destruction::DeleteBranch { tip } => {
                let has_commits = losing_branch(vec![tip.into()], None)?;
                Ok(Loss { has_commits, ..Loss::default() })
            }
        }
    }

    fn files_lost_by_reset(&self, head: &str, to: &str, brought: &[&str]) -> Result<Loss> {
        let mut uncommitted = self.dirty_but_for(brought)?;
        uncommitted.extend(self.hidden_edits()?);
        let mut loose = self.inner_files(&uncommitted)?;
        if head != to {
            let in_the_way = self.files_in_the_way(head, to)?;
            loose.extend(in_the_way.into_iter().filter(|path| !uncommitted.contains(path)));
        }
        let submodules = self.submodules_present()?;
        // A submodule that is merely at another commit loses nothing by being moved.
        uncommitted.retain(|path| !submodules.iter().any(|submodule| submodule.path == *path));
        Ok(Loss { has_commits: false, uncommitted, loose })
    }

    /// Whether the checkout's folder comes from a git that was stopped as it made it.
    pub fn is_unfinished(&self, checkout: &Checkout) -> Result<bool> {
        // Such a git may drop its record, and leave files that its child was still writing.
        let was_adding = checkout.preparation == Preparation::AddingWorktree;
        Ok((was_adding && self.record_of(&checkout.path)?.is_none())
            || self.is_half_made(&checkout.path)?)
    }

    fn loss_by_removal(&self, checkout: &Checkout, elsewhere: &[String]) -> Result<Loss> {
        let path = &checkout.path;
        if self.is_unfinished(checkout)? {
            return Ok(Loss { loose: self.files_not_from_git(checkout)?, ..Loss::default() });
        }
        if self.record_of(path)?.is_none() {
            let name = |entry: &PathBuf| entry.file_name().map(PathBuf::from);
            let loose = files::list(path)?.iter().filter_map(name).collect();
            return Ok(Loss { loose, ..Loss::default() });
        }
        let survey = self.survey(path)?;
        survey.refuse_inner_work()?;
        let tips = if path.exists() { self.within(path).tips_of_head()? } else { Vec::new() };
        Ok(Loss {
            has_commits: self.is_any_lost(&tips, None, None, elsewhere)?,
            uncommitted: survey.uncommitted,
            loose: without_mere_links(path, survey.loose),
        })
    }

    /// What someone has added or changed in such a folder.
    fn files_not_from_git(&self, checkout: &Checkout) -> Result<Vec<PathBuf>> {
        if files::list(&checkout.path)?.is_empty() {
            return Ok(Vec::new());
        }
        let commit = self.tip(&checkout.branch)?.unwrap_or(checkout.base_commit.clone());
        let git = self
            .within(&checkout.path)
            .with_variable("GIT_DIR", self.common_folder()?)
            .with_variable("GIT_WORK_TREE", &checkout.path);
        let differing = git.with_scratch_index(|scratch, _| {
            scratch.run(&["read-tree", &commit])?;
            scratch.paths(&["ls-files", "-z", "--others", "--modified"])
        })?;
        let mut found = Vec::new();
        for path in differing {
            let is_present = checkout.path.join(&path).symlink_metadata().is_ok();
            if is_present && !git.is_written_from(&commit, &path)? {
                found.push(path);
            }
        }
        Ok(found)
    }

    /// Whether any of `tips` has a commit that no ref but `branch` holds, and of which `successor`
    /// has no copy.
    fn is_any_lost(
        &self,
        tips: &[String],
        branch: Option<&str>,
        successor: Option<&str>,
        elsewhere: &[String],
    ) -> Result<bool> {
        let exclusion = branch.map(|branch| format!("--exclude={branch}"));
        for tip in tips {
            if successor == Some(tip) || elsewhere.contains(tip) {
                continue;
            }
            let range = match successor {
                Some(successor) => format!("{successor}...{tip}"),
                None => tip.clone(),
            };
            let mut revisions = vec![range.as_str()];
            if successor.is_some() {
                revisions.extend(["--cherry-pick", "--right-only"]);
            }
            revisions.push("--not");
            revisions.extend(exclusion.as_deref());
            revisions.extend([
                "--branches",
                "--remotes",
                "--tags",
                "--glob=refs/robot-army/rescue",
            ]);
            revisions.push("--ignore-missing");
            revisions.extend(elsewhere.iter().map(String::as_str));
            if self.count(&revisions)? > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Links alone are not worth a rescue.
fn without_mere_links(worktree: &Path, loose: Vec<PathBuf>) -> Vec<PathBuf> {
    let are_all_links = loose.iter().all(|path| worktree.join(path).is_symlink());
    if are_all_links { Vec::new() } else { loose }
}
