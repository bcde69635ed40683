//! Moves a base forward, and says what stands in the way of that.
//!
//! It costs no work: the base moves only to a descendant, by compare-and-set, and never while the
//! user is in the middle of something there that could drop the move, or has an edit that it would
//! overwrite.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::fault::Code;
use crate::model::text;
use crate::ports::git::{Git, Moved};
use crate::sys::{files, wait};

#[derive(Clone, Copy)]
pub struct BaseMove<'a> {
    pub base: &'a str,
    pub from: &'a str,
    pub to: &'a str,
    /// The user's uncommitted edits of this file are carried over rows that are marked Done.
    pub backlog: Option<&'a str>,
}

/// How long an editor's or a prompt's `git status` may hold the index's lock.
const BRIEF_LOCK: Duration = Duration::from_secs(2);

/// Files in a worktree's git folder, each with what it shows to be under way on its branch.
const ON_CURRENT_BRANCH: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("rebase-apply", "`git am`"),
];

/// The same, for those that detach HEAD. A line of the file names the branch.
const ON_NAMED_BRANCH: [(&str, &str); 4] = [
    ("rebase-merge/head-name", "rebase"),
    ("rebase-merge/update-refs", "rebase"),
    ("rebase-apply/head-name", "rebase"),
    ("BISECT_START", "bisect"),
];

impl Git {
    /// Moves the base on the remote if there is one, and then here if that is safe. Without a
    /// remote, it fails with `Code::BaseBlocked` if the user must first clear the way. The caller
    /// holds the repository's merge lock.
    pub fn move_base(&self, wanted: BaseMove) -> Result<Moved> {
        if self.remote.is_none() {
            return self.fast_forward(wanted);
        }
        let name = format!("refs/heads/{}", wanted.base);
        let moved = self.push(&name, Some(wanted.to), Some(wanted.from))?;
        if moved == Moved::Yes {
            self.follow_remote(wanted)?;
        }
        Ok(moved)
    }

    /// Brings the local base to where the remote's has gone, or logs why it stays behind.
    pub(super) fn follow_remote(&self, wanted: BaseMove) -> Result<()> {
        let Some(tip) = self.tip(wanted.base)? else { return Ok(()) };
        let why = if self.is_ancestor(&tip, wanted.to)? {
            match self.fast_forward(BaseMove { from: &tip, ..wanted }) {
                Ok(Moved::NotNow(why)) => why,
                Ok(_) => return Ok(()),
                Err(error) if Code::BaseBlocked.is_behind(&error) => error.to_string(),
                Err(error) => return Err(error),
            }
        } else {
            "it has commits that the remote lacks".into()
        };
        let record = Record::new("git.checkout_left_behind").target(wanted.base);
        self.log.event(record.with(json!({"reason": why})))
    }

    fn fast_forward(&self, wanted: BaseMove) -> Result<Moved> {
        let BaseMove { base, from, to, .. } = wanted;
        if !self.settle_checkout_move()? {
            return Ok(Moved::NotNow("a git is still at work in your checkout".into()));
        }
        if self.tip(base)?.as_deref() != Some(from) {
            return Ok(Moved::Stale);
        }
        let checkout = self.checkout_of(base)?;
        if let Some(checkout) = &checkout {
            let is_free = || anyhow::Ok(checkout.locks_left_on(base)?.is_empty().then_some(()));
            wait::until(BRIEF_LOCK, is_free)?;
        }
        if let Some(obstacle) = self.obstacle_in(checkout.as_ref(), wanted)? {
            return Err(fault!(Failed, BaseBlocked, "{obstacle}"));
        }
        let output = match checkout {
            Some(checkout) => checkout.move_checkout(wanted)?,
            None => self.attempt(&["update-ref", &format!("refs/heads/{base}"), to, from], b"")?,
        };
        Ok(match self.tip(base)? {
            _ if output.end.is_success() => Moved::Yes,
            Some(tip) if tip == from => Moved::NotNow(format!(
                "{base} cannot move in your checkout: {}",
                output.stderr.trim()
            )),
            _ => Moved::Stale,
        })
    }

    /// The worktree whose files must follow the branch. A bare clone has none.
    fn checkout_of(&self, branch: &str) -> Result<Option<Git>> {
        let Some(folder) = self.checked_out_at(branch)? else { return Ok(None) };
        let checkout = self.within(&folder);
        Ok(checkout.own_folder()?.join("index").exists().then_some(checkout))
    }

    /// What the user must do before the base can move, if anything.
    pub fn obstacle_to(&self, wanted: BaseMove) -> Result<Option<String>> {
        self.obstacle_in(self.checkout_of(wanted.base)?.as_ref(), wanted)
    }

    fn obstacle_in(&self, checkout: Option<&Git>, wanted: BaseMove) -> Result<Option<String>> {
        let base = wanted.base;
        if let Some(operation) = self.operation_on(base, checkout)? {
            return Ok(Some(format!(
                "{base} is in the middle of a {operation}; finish or abort that"
            )));
        }
        let Some(checkout) = checkout else { return Ok(None) };
        // One that is there already is not ours, and must not pass later for what a kill left.
        if let Some(lock) = checkout.locks_left_on(base)?.pop() {
            return Ok(Some(format!(
                "{} exists; if no git is running there, remove it",
                lock.display()
            )));
        }
        let paths = checkout.paths_in_the_way(wanted)?;
        if paths.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "the merge would overwrite your uncommitted {} in {}; commit, stash or move that",
            text::some_paths(&paths),
            checkout.folder.display()
        )))
    }

    /// The name of what has begun on the branch, in any worktree, and has not ended.
    fn operation_on(&self, branch: &str, checkout: Option<&Git>) -> Result<Option<&'static str>> {
        let common = self.common_folder()?;
        let mut git_folders = files::list(&common.join("worktrees"))?;
        git_folders.push(common);
        let is_branch = |line: &str| line.trim_start_matches("refs/heads/") == branch;
        for folder in git_folders.iter().filter(|folder| folder.is_dir()) {
            for (file, operation) in ON_NAMED_BRANCH {
                let named = files::read_text(&folder.join(file))?.unwrap_or_default();
                if named.lines().any(is_branch) {
                    return Ok(Some(operation));
                }
            }
        }
        let Some(checkout) = checkout else { return Ok(None) };
        let folder = checkout.own_folder()?;
        let found = ON_CURRENT_BRANCH.into_iter().find(|(file, _)| folder.join(file).exists());
        Ok(found.map(|(_, operation)| operation))
    }

    /// The user's own files here that the move would overwrite.
    fn paths_in_the_way(&self, wanted: BaseMove) -> Result<Vec<PathBuf>> {
        let changed = self.paths_between(wanted.from, wanted.to)?;
        let overlaps =
            |own: &Path| changed.iter().any(|path| path.starts_with(own) || own.starts_with(path));
        let mut in_the_way = self.dirty_outside_submodules()?;
        in_the_way.extend(self.hidden_edits()?);
        for ignored in self.ignored()? {
            if files::is_real_folder(&self.folder.join(&ignored)) {
                let is_taken = |path: &&PathBuf| {
                    path.starts_with(&ignored) && self.folder.join(path).symlink_metadata().is_ok()
                };
                in_the_way.extend(changed.iter().filter(is_taken).cloned());
            } else {
                in_the_way.push(ignored.into());
            }
        }
        in_the_way.retain(|path| overlaps(path));
        if !in_the_way.is_empty()
            && let Some(carried) = self.carried_backlog(wanted)?
        {
            in_the_way.retain(|path| *path != Path::new(&carried.path));
        }
        // Git moves nothing while any file has a conflict.
        in_the_way.extend(self.conflicts()?.into_iter().map(|conflict| conflict.path));
        in_the_way.sort();
        in_the_way.dedup();
        Ok(in_the_way)
    }
}
