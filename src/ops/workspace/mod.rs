//! Making, saving and removing worktrees, and working in one.
//!
//! Only what is provably elsewhere is destroyed. The rest is kept, or saved to a rescue first.

pub mod guards;
mod prepare;
pub mod removal;
pub mod rescue;
pub mod steps;

use std::path::PathBuf;

use anyhow::{Context, Result};

pub use self::prepare::prepare;
use super::Ctx;
use super::integrity::seal;
use crate::config::Settings;
use crate::model::build::change::Change;
use crate::model::id::SessionId;
use crate::model::item::change::ItemChange;
use crate::model::item::{Checkout, Item};
use crate::model::repo::Repo;
use crate::model::{naming, text};
use crate::ports::git::Git;
use crate::ports::spawn::Workplace;
use crate::sys::files;

/// An item's worktree, opened for gating, landing or an agent's call. Whoever opens it must be its
/// only user: the item's session, or a verb that holds the item's lock while it has none.
pub struct Workspace<'a> {
    pub ctx: &'a Ctx,
    pub repo: Repo,
    /// As it was when last changed here.
    pub item: Item,
    pub checkout: Checkout,
    /// Runs in the worktree.
    pub git: Git,
    /// The session that whatever is started here belongs to, if there is one.
    pub session_id: Option<SessionId>,
    /// Is given a line for each thing that happens.
    pub show: &'a dyn Fn(&str),
}

impl<'a> Workspace<'a> {
    pub fn open(
        ctx: &'a Ctx,
        item: Item,
        session_id: Option<SessionId>,
        show: &'a dyn Fn(&str),
    ) -> Result<Workspace<'a>> {
        let repo = ctx.store.repo(&item.repo_key)?;
        let checkout = item.checkout.clone().context("the item has no checkout")?;
        let git = ctx.ports.git(&repo).within(&checkout.path);
        Ok(Workspace { ctx, repo, item, checkout, git, session_id, show })
    }

    pub fn settings(&self) -> &'a Settings {
        self.ctx.config.of(&self.repo.key)
    }

    /// The name of the base branch.
    pub fn base(&self) -> &str {
        self.ctx.config.base(&self.repo).0
    }

    /// The ref that holds the base as its owner has it.
    pub fn upstream_base(&self) -> String {
        self.git.upstream(self.base())
    }

    pub fn place(&self) -> Workplace<'_> {
        place_of(&self.repo, &self.item, &self.checkout)
    }

    pub fn change_item(&mut self, change: impl ItemChange) -> Result<()> {
        self.item = self.ctx.store.change_item(self.item.id, change)?;
        Ok(())
    }

    /// What the branch changes since it left the base.
    pub fn change(&self) -> Result<Change> {
        self.git.change(&self.upstream_base())
    }

    /// Refuses, with `Code::Compromised`, if a hook or a setting has been planted in the clone.
    pub fn check_integrity(&self) -> Result<()> {
        match seal::check(self.ctx, &self.repo, &self.git)? {
            Some(reason) => refuse!(Compromised, "{reason}"),
            None => Ok(()),
        }
    }

    /// The paths that `post_create` steps brought from the clone, which are not the agent's work.
    pub fn brought(&self) -> Vec<&'a str> {
        let steps = self.ctx.config.post_create(&self.repo.key);
        steps.iter().filter_map(|step| step.action.brings()).collect()
    }

    /// Drops all that has happened here since `commit`.
    pub fn reset_to(&self, commit: &str) -> Result<()> {
        self.git.put_back(&self.checkout.branch, commit, &self.brought())
    }

    pub fn commit_leftovers(&self) -> Result<()> {
        let title = text::one_line(&self.item.title);
        let message = format!("{title}\n\nWhat the agent left uncommitted on {}.", self.item);
        self.git.commit_leftovers(&self.checkout.branch, &self.brought(), &message)
    }

    /// Saves the branch and the worktree, as they are, to a rescue.
    pub fn rescue(&self) -> Result<()> {
        let clone = self.ctx.ports.git(&self.repo);
        let survey = clone.survey(&self.checkout.path)?;
        rescue::save_all(self.ctx, &clone, Some(&self.item), &self.checkout, &survey)
    }
}

pub fn place_of<'a>(repo: &'a Repo, item: &'a Item, checkout: &'a Checkout) -> Workplace<'a> {
    Workplace { repo, item_id: Some(item.id), reference: &item.reference, checkout }
}

/// The folders among a repository's worktrees that no item claims.
pub fn orphans(ctx: &Ctx, repo_key: &str) -> Result<Vec<PathBuf>> {
    // Listed first: a checkout is recorded before it is made.
    let mut folders =
        files::list(&naming::worktrees_of(&ctx.config.paths.worktree_root, repo_key))?;
    if !folders.is_empty() {
        let claimed = ctx.store.claimed_worktrees()?;
        folders.retain(|folder| files::is_real_folder(folder) && !claimed.contains_key(folder));
    }
    Ok(folders)
}
