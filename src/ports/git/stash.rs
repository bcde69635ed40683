//! Reads the stash, which all worktrees of a clone share, and finds its changes in a worktree.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::Git;
use super::status::path_of;
use crate::model::stash::{Likeness, Versions};
use crate::sys::files;

/// How alike a file must be to one of the stash to count as that under a new name. It only finds
/// the file: its lines are compared after that.
const EDITED_AND_MOVED: &str = "--find-renames=10%";
const ONLY_MOVED: &str = "--find-renames=100%";

#[derive(Clone)]
pub struct Stash {
    pub commit: String,
    /// As in `WIP on main: 1a2b3c4 Subject`.
    pub subject: String,
}

impl Stash {
    fn parse_all(listed: &str) -> Vec<Stash> {
        let entries = listed.lines().filter_map(|line| line.split_once(' '));
        entries
            .map(|(commit, subject)| Stash { commit: commit.into(), subject: subject.into() })
            .collect()
    }

    /// The branch on which it was made. `None` for a commit that is no stash.
    pub fn branch(&self) -> Option<&str> {
        let rest = self.subject.strip_prefix("WIP on ").or(self.subject.strip_prefix("On "))?;
        Some(rest.split_once(':')?.0)
    }
}

/// One file that a stash changes, and the commit of the stash that holds it.
pub struct StashedFile {
    path: PathBuf,
    holder: String,
    /// Where HEAD has it. `git stash pop` follows a rename.
    pub path_in_work: PathBuf,
    /// How much of that change HEAD has made too.
    pub likeness: Likeness,
}

fn was_changed_since(path: &Path, time: SystemTime) -> Result<bool> {
    match files::optional(path.metadata())? {
        Some(meta) => Ok(meta.modified()? >= time),
        None => Ok(false),
    }
}

impl Git {
    /// The entries on the stack. A clone that has none starts no process.
    pub fn stashes(&self) -> Result<Vec<Stash>> {
        let common = self.common_folder()?;
        let may_have_some =
            common.join("logs/refs/stash").exists() || common.join("reftable").exists();
        if !may_have_some || self.commit_of("refs/stash")?.is_none() {
            return Ok(Vec::new());
        }
        let listed = self.run(&["log", "--walk-reflogs", "--format=%H %s", "refs/stash", "--"])?;
        Ok(Stash::parse_all(&listed))
    }

    /// Those of these objects that are stashes, on the stack or not.
    pub fn stashes_among(&self, objects: &[String]) -> Result<Vec<Stash>> {
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        let kinds = ["cat-file", "--batch-check=%(objecttype) %(objectname)"];
        let kinds = self.feed(&kinds, (objects.join("\n") + "\n").as_bytes())?.text();
        let commits: Vec<&str> =
            kinds.lines().filter_map(|line| line.strip_prefix("commit ")).collect();
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let log = ["log", "--no-walk", "--merges", "--format=%H %s", "--stdin"];
        let listed = self.feed(&log, (commits.join("\n") + "\n").as_bytes())?.text();
        let mut stashes = Stash::parse_all(&listed);
        stashes.retain(|stash| stash.branch().is_some());
        Ok(stashes)
    }

    /// The objects that were written since `time`, if the stack has changed since then. An entry
    /// that was pushed and popped meanwhile has left no other trace.
    pub fn objects_if_stashed_since(&self, time: SystemTime) -> Result<Vec<String>> {
        let common = self.common_folder()?;
        let has_stack_changed = was_changed_since(&common.join("logs/refs"), time)?
            || was_changed_since(&common.join("reftable"), time)?;
        if !has_stack_changed {
            return Ok(Vec::new());
        }
        let mut objects = Vec::new();
        for folder in files::list(&common.join("objects"))? {
            let prefix = files::name(&folder);
            if prefix.len() != 2 || !was_changed_since(&folder, time)? {
                continue;
            }
            for file in files::list(&folder)? {
                if was_changed_since(&file, time)? {
                    objects.push(format!("{prefix}{}", files::name(&file)));
                }
            }
        }
        Ok(objects)
    }

    /// Each file of the stash, compared with what HEAD has changed since `fork`. It gives none if
    /// HEAD has changed none of them.
    pub fn compare_with_stash(&self, stash: &Stash, fork: &str) -> Result<Vec<StashedFile>> {
        let made_on = format!("{}^1", stash.commit);
        let changed = self.paths_between(fork, "HEAD")?;
        let tracked = self.paths_between(&made_on, &stash.commit)?;
        let mut stashed = self.find_in_head(&stash.commit, tracked, EDITED_AND_MOVED)?;
        if let Some(holder) = self.commit_of(&format!("{}^3", stash.commit))? {
            let untracked = self.paths(&["ls-tree", "-r", "--name-only", "-z", &holder])?;
            stashed.extend(self.find_in_head(&holder, untracked, ONLY_MOVED)?);
        }
        if !stashed.iter().any(|file| changed.contains(&file.path_in_work)) {
            return Ok(Vec::new());
        }
        for file in &mut stashed {
            let at = |commit: &str, path| self.file_at(commit, path, &["blob"]);
            let is_moved = file.path != file.path_in_work;
            let before_work = match at(fork, &file.path_in_work)? {
                None if is_moved => at(fork, &file.path)?,
                found => found,
            };
            let versions = Versions {
                before_stash: at(&made_on, &file.path)?,
                stashed: at(&file.holder, &file.path)?,
                before_work,
                work: at("HEAD", &file.path_in_work)?,
            };
            file.likeness =
                if is_moved { versions.likeness_if_moved() } else { versions.likeness() };
        }
        Ok(stashed)
    }

    /// These files of `holder`, not yet compared, with the names that they have in HEAD.
    fn find_in_head(
        &self,
        holder: &str,
        paths: BTreeSet<PathBuf>,
        find_renames: &str,
    ) -> Result<Vec<StashedFile>> {
        let diff = ["diff-tree", "-r", "-z", holder, "HEAD"];
        let gone = self.paths(&[&diff[..], &["--name-only", "--diff-filter=D"]].concat())?;
        let mut renames = HashMap::new();
        // The search is slow for an old stash.
        if !gone.is_disjoint(&paths) {
            let options = ["--name-status", "--diff-filter=R", "--no-rename-empty", find_renames];
            for entry in self.entries(&[&diff[..], &options].concat())?.chunks(3) {
                if let [_, from, to] = entry {
                    renames.insert(path_of(from), path_of(to));
                }
            }
        }
        let found = |path: PathBuf| StashedFile {
            path_in_work: renames.get(&path).unwrap_or(&path).clone(),
            path,
            holder: holder.into(),
            likeness: Likeness::Unlike,
        };
        Ok(paths.into_iter().map(found).collect())
    }

    /// Undoes the stash's changes to these files, in the index and the worktree. Gives false, and
    /// changes nothing, if they have been built upon or renamed.
    pub fn unapply(&self, stash: &Stash, stashed: &[&StashedFile]) -> Result<bool> {
        let made_on = format!("{}^1", stash.commit);
        let mut patch = Vec::new();
        for file in stashed {
            let diff = ["diff-tree", "-r", "--patch", "--binary", &file.holder, &made_on, "--"];
            let mut arguments = diff.map(OsStr::new).to_vec();
            arguments.push(file.path.as_os_str());
            patch.extend(self.feed(&arguments, b"")?.stdout);
        }
        let apply = ["apply", "--index", "--whitespace=nowarn", "-C1"];
        Ok(self.attempt(&apply, &patch)?.end.is_success())
    }

    /// Whether it was made on no branch, or on one that this worktree has had checked out.
    pub fn may_have_made(&self, stash: &Stash) -> Result<bool> {
        let Some(branch) = stash.branch().filter(|branch| *branch != "(no branch)") else {
            return Ok(true);
        };
        let arrival = format!(" to {branch}");
        Ok(self
            .moves_of_head()?
            .iter()
            .any(|(_, how)| how.starts_with("checkout") && how.ends_with(&arrival)))
    }

    /// Puts an entry back on top of the stack.
    pub fn put_on_stack(&self, stash: &Stash) -> Result<()> {
        let store = ["stash", "store", "--message", &stash.subject, &stash.commit];
        self.as_user()?.run(&store)?;
        Ok(())
    }

    pub fn is_in_a_rescue(&self, commit: &str) -> Result<bool> {
        Ok(self.count(&[commit, "--not", "--glob=refs/robot-army/rescue"])? == 0)
    }
}
