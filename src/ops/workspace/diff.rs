//! What landing an item would bring or, once it has landed, what it brought. This changes nothing,
//! but that it first takes in what an agent has committed in the sandbox.

use anyhow::Result;

use crate::model::diff::{Diff, FileDiff};
use crate::model::item::{Checkout, Item};
use crate::ops::Ctx;
use crate::ports::git::Git;

/// An item's work, as found in its clone.
pub struct Work<'a> {
    /// Runs in the worktree if its files count, and else in the clone.
    git: Git,
    from: String,
    to: String,
    /// The paths that steps brought, if what is uncommitted counts.
    with_files: Option<Vec<&'a str>>,
}

impl<'a> Work<'a> {
    /// `None` if it has not been started, or nothing is left of it.
    pub fn of(ctx: &'a Ctx, item: &Item) -> Result<Option<Work<'a>>> {
        let (Some(repo), Some(checkout)) = (ctx.store.find_repo(&item.repo_key)?, &item.checkout)
        else {
            return Ok(None);
        };
        let clone = ctx.ports.git(&repo);
        if item.has_merged()
            && let Some(range) = &item.build.delivered
            && clone.commit_of(&range.to)?.is_some()
        {
            let from = clone.merge_base(&range.to, &range.from)?;
            return Ok(Some(Work { git: clone, from, to: range.to.clone(), with_files: None }));
        }

        let base = clone.upstream(ctx.config.base(&repo).0);
        let worktree = clone.within(&checkout.path);
        worktree.take_from_sandbox()?;
        if has_worktree(checkout) && worktree.is_work_at_head(&checkout.branch)? {
            let from = worktree.fork_point(&base)?;
            let with_files = Some(super::brought(ctx, &repo.key));
            return Ok(Some(Work { git: worktree, from, to: "HEAD".into(), with_files }));
        }
        let Some(tip) = clone.tip(&checkout.branch)? else { return Ok(None) };
        let from = clone.merge_base(&tip, &base)?;
        Ok(Some(Work { git: clone, from, to: tip, with_files: None }))
    }

    /// The same, for a verb that has nothing to do without it.
    pub fn required(ctx: &'a Ctx, item: &Item) -> Result<Work<'a>> {
        match Work::of(ctx, item)? {
            Some(work) => Ok(work),
            None if item.checkout.is_none() => {
                refuse!(NoWork, "{item} has not been started; see `robot-army why {}`", item.id)
            }
            None => refuse!(
                NoWork,
                "{item} has no worktree or branch any more; `robot-army restore {}` brings back what \
                 was saved",
                item.id
            ),
        }
    }

    pub fn files(&self) -> Result<Vec<FileDiff>> {
        match &self.with_files {
            Some(brought) => self.git.files_in_worktree(&self.from, brought),
            None => self.git.files_between(&self.from, &self.to),
        }
    }

    pub fn diff(&self) -> Result<Diff> {
        let files = self.files()?;
        let commits = self.git.commits_between(&self.from, &self.to)?;
        Ok(Diff { id: self.git.id_of(&files)?, commits, files })
    }
}

pub fn has_worktree(checkout: &Checkout) -> bool {
    checkout.is_prepared() && checkout.path.join(".git").exists()
}

/// The refusal for a verb that needs the item's worktree.
pub fn no_worktree(ctx: &Ctx, item: &Item) -> Result<anyhow::Error> {
    let id = item.id;
    let is_saved = ctx.store.rescues()?.iter().any(|it| it.item_id == Some(id) && it.has_ref);
    let why = if is_saved {
        format!("it was removed; `robot-army restore {id}` brings back what was saved")
    } else if item.checkout.is_some() || item.attempts > 0 {
        format!("it was removed; `robot-army log --item {id}` has its history")
    } else {
        format!("it has not been started; `robot-army why {id}` says why")
    };
    Ok(fault!(Refused, NoWork, "{item} has no worktree: {why}"))
}
