//! Making, saving and removing worktrees, and working in one.
//!
//! Only what is provably elsewhere is destroyed. The rest is kept, or saved to a rescue first.

pub mod candidate;
mod commits;
pub mod destroy;
pub mod diff;
pub mod guards;
mod prepare;
pub mod removal;
mod rescue;
pub mod scratch;
pub mod stash;
pub mod steps;
pub mod trial;

use std::path::PathBuf;

use anyhow::{Context, Result};

use self::destroy::{Owner, Save, Target};
pub use self::prepare::prepare;
use super::Ctx;
use super::integrity::seal;
use crate::config::Settings;
use crate::model::build::Proof;
use crate::model::build::change::Change;
use crate::model::id::SessionId;
use crate::model::item::change::{BuildChange, ItemChange};
use crate::model::item::{Checkout, Item};
use crate::model::naming;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::ports::git::{Destruction, Git};
use crate::ports::spawn::Workplace;
use crate::sys::files;

/// An item's worktree, opened for gating, landing or an agent's call. Whoever opens it must be its
/// only user: the item's session, or a verb that holds the item's lock while no agent works.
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
    /// It is one lane of a race, so what happens here changes only `item`, and is not stored.
    pub is_lane: bool,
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
        Ok(Workspace { ctx, repo, item, checkout, git, session_id, show, is_lane: false })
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
        if self.is_lane {
            change.apply(&mut self.item, Time::now());
        } else {
            self.item = self.ctx.store.change_item(self.item.id, change)?;
        }
        Ok(())
    }

    /// What the branch changes since it left the base.
    pub fn change(&self) -> Result<Change> {
        self.git.change(&self.upstream_base())
    }

    /// Seals the clone, and clears up after whoever was killed here. Call it before anything else.
    pub fn recover(&self) -> Result<()> {
        self.git.seal()?;
        self.check_integrity()?;
        self.git.recover(&self.checkout.branch)?;
        if self.git.tip(&self.checkout.branch)?.is_none() {
            self.destroy(Destruction::MoveBranchToHead, Save::WhatIsLost)?;
        }
        if self.git.is_rebasing()? {
            self.reset_to(&self.tip()?)?;
        }
        self.leave_candidate()
    }

    /// Refuses, with `Code::Compromised`, if a hook or a setting has been planted in the clone.
    pub fn check_integrity(&self) -> Result<()> {
        match seal::check(self.ctx, &self.repo, &self.git)? {
            Some(reason) => refuse!(Compromised, "{reason}"),
            None => Ok(()),
        }
    }

    pub fn brought(&self) -> Vec<&'a str> {
        brought(self.ctx, &self.repo.key)
    }

    /// A killed landing goes on from here: a pipeline's from its attempt, and a verb's from the item.
    pub fn save_proof(&mut self, proof: &Proof) -> Result<()> {
        self.change_item(match self.session_id {
            Some(_) => BuildChange::ProofSaved(proof.clone()),
            None => BuildChange::LandingByHand(proof.clone()),
        })
    }

    pub fn target(&self) -> Target<'_> {
        let owner = if self.is_lane { Owner::Lane(&self.item) } else { Owner::Item(&self.item) };
        Target { repo: &self.repo, owner, checkout: &self.checkout }
    }

    /// The commit of its branch, wherever HEAD is.
    pub fn tip(&self) -> Result<String> {
        let branch = &self.checkout.branch;
        self.git.tip(branch)?.with_context(|| format!("its branch {branch} has been deleted"))
    }

    /// Puts the branch and the files at `commit`. What that drops is saved to a rescue.
    pub fn reset_to(&self, commit: &str) -> Result<()> {
        self.reset(commit, Vec::new())
    }

    /// As `reset_to`, where the commit `old` and its history need no saving.
    pub fn replace_tip(&self, old: &str, new: &str) -> Result<()> {
        self.reset(new, vec![old.into()])
    }

    fn reset(&self, to: &str, mut not_work: Vec<String>) -> Result<()> {
        let candidates = self.git.candidates()?;
        // The one that becomes the branch must be seen to hold copies of the branch's commits.
        not_work.extend(candidates.commits.into_iter().filter(|commit| commit != to));
        let reset = Destruction::Reset { to, brought: &self.kept(&candidates.ignored) };
        self.destroy(reset, Save::AllBut(&not_work))?;
        self.git.forget_candidates()
    }

    fn destroy(&self, destruction: Destruction, save: Save) -> Result<()> {
        self.showing_rescues(|| destroy::destroy(self.ctx, self.target(), destruction, save))
    }

    /// Saves the branch and the worktree, as they are, to a rescue.
    pub fn rescue(&self) -> Result<()> {
        let survey = self.ctx.ports.git(&self.repo).survey(&self.checkout.path)?;
        self.showing_rescues(|| rescue::save_work(self.ctx, self.target(), &survey.loose))
    }

    /// Nobody reads a pipeline's report, so what `work` adds to it is shown at once.
    fn showing_rescues(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let told_before = self.ctx.report.borrow().changes.len();
        let result = work();
        for line in &self.ctx.report.borrow().changes[told_before..] {
            (self.show)(line);
        }
        result
    }
}

/// The paths that `post_create` steps brought from the clone, which are not the agent's work.
fn brought<'a>(ctx: &'a Ctx, repo_key: &str) -> Vec<&'a str> {
    let steps = ctx.config.post_create(repo_key);
    steps.iter().filter_map(|step| step.action.brings()).collect()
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
