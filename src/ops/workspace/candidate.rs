//! Taking a worktree off its branch to gate a commit of our own making, and putting it back.
//!
//! A kill can leave it there. So each item that has left its branch has a file in the state folder,
//! by which reconcile finds it before a person does.

use anyhow::Result;

use super::Workspace;
use super::destroy::Save;
use crate::model::item::Item;
use crate::ops::Ctx;
use crate::ops::integrity::seal;
use crate::ports::git::{self, Destruction};
use crate::sys::files;
use crate::sys::lock::Lock;

impl Workspace<'_> {
    /// Puts the files at that commit, and leaves the branch where it is. Any reset ends that.
    pub fn check_out_candidate(&self, commit: &str) -> Result<()> {
        files::open_appending(&self.ctx.config.state.detached().join(self.item.id.to_string()))?;
        self.git.note_candidate(commit)?;
        let candidates = self.git.candidates()?;
        let detach = Destruction::Detach { to: commit, brought: &self.kept(&candidates.ignored) };
        self.destroy(detach, Save::AllBut(&candidates.commits))
    }

    /// Copies the commits of `tip` onto that one, as a candidate, but for `left_out` and its history.
    /// `None` if that conflicts.
    pub fn copy_onto(
        &self,
        tip: &str,
        left_out: Option<&str>,
        onto: &str,
    ) -> Result<Option<String>> {
        // A rebase would overwrite an ignored file without a word.
        self.check_out_candidate(onto)?;
        let copy = self.git.copy_onto(tip, left_out, onto)?;
        if let Some(copy) = &copy {
            self.git.note_candidate(copy)?;
        }
        Ok(copy)
    }

    /// Puts the worktree back on its branch, if we have taken it off.
    pub fn leave_candidate(&self) -> Result<()> {
        if self.git.is_on_candidate(&self.checkout.branch)? {
            return self.reset_to(&self.tip()?);
        }
        self.git.forget_candidates()
    }

    /// What a reset is to leave alone.
    pub(super) fn kept<'b>(&'b self, ignored: &'b [String]) -> Vec<&'b str> {
        let mut kept = self.brought();
        kept.extend(ignored.iter().map(String::as_str));
        kept
    }
}

/// Stops the gate of a `land` that was killed, and puts the worktree back on its branch. The caller
/// holds the item's lock, and the item has no pipeline.
pub fn clear_up(ctx: &Ctx, item: &Item) -> Result<()> {
    let Some(checkout) = &item.checkout else { return Ok(()) };
    if item.build.landing.is_some() {
        ctx.ports.spawner().end_stray_gates(&checkout.path)?;
    }
    if !git::has_candidates(&checkout.path)? {
        return Ok(());
    }
    // What is rescued is in the report already.
    let workspace = Workspace::open(ctx, item.clone(), None, &|_| {})?;
    workspace.recover()?;
    seal::release(ctx, &item.repo_key)
}

/// The same, unless someone is at work there.
pub fn clear_up_if_idle(ctx: &Ctx, item: &Item) -> Result<()> {
    let has_pipeline = || {
        let session = ctx.store.open_session_of(item.id)?;
        anyhow::Ok(session.is_some_and(|session| session.is_unattended()))
    };
    // The first look keeps this from taking the lock of every running item on every pass.
    if has_pipeline()? {
        return Ok(());
    }
    let Some(_alone) = Lock::try_take(&ctx.config.state.item_lock(item.id))? else { return Ok(()) };
    if has_pipeline()? {
        return Ok(());
    }
    clear_up(ctx, item)?;
    Ok(files::remove(&ctx.config.state.detached().join(item.id.to_string()))?)
}
