//! Getting an item's work, and nothing else, onto its branch.

use anyhow::Result;

use super::Workspace;
use super::destroy::Save;
use crate::model::text;
use crate::ports::git::Destruction;

impl Workspace<'_> {
    /// Commits what an agent has left. A merge with unresolved conflicts stays as it is, for the
    /// gates to send back.
    pub fn commit_leftovers(&self) -> Result<()> {
        self.return_to_branch()?;
        if !self.git.unresolved()?.is_empty() {
            return Ok(());
        }
        let message =
            format!("{}\n\nWhat the agent left uncommitted on {}.", self.title(), self.item);
        self.git.commit_leftovers(&self.brought(), &message)
    }

    pub fn is_all_committed(&self) -> Result<bool> {
        let is_on_branch = self.git.current_branch()?.as_ref() == Some(&self.checkout.branch);
        Ok(is_on_branch && self.git.is_all_committed(&self.brought())?)
    }

    /// Puts HEAD on the branch, and the branch where the work is.
    pub fn return_to_branch(&self) -> Result<()> {
        let git = &self.git;
        let branch = &self.checkout.branch;
        if git.is_rebasing()? || git.is_on_candidate(branch)? {
            return self.reset_to(&self.tip()?);
        }
        if git.current_branch()?.as_ref() == Some(branch) {
            return Ok(());
        }
        if git.is_work_at_head(branch)? {
            self.destroy(Destruction::MoveBranchToHead, Save::WhatIsLost)
        } else if git.switch_to(branch)? {
            Ok(())
        } else {
            self.reset_to(&self.tip()?)
        }
    }

    /// Takes what steps brought, and others' stashes, out of the branch and out of its history. The
    /// worktree must be clean.
    pub fn leave_out_what_is_not_work(&self) -> Result<()> {
        let git = &self.git;
        let base = self.upstream_base();
        let had_stashes = self.give_back_stashes()?;
        let brought = git.brought_in_commits(&self.brought(), &base, &self.shared_commits()?)?;
        if !brought.is_empty() {
            git.stage_as_in(&git.fork_point(&base)?, &brought)?;
            (self.show)(&format!(
                "{} came from a post_create step, and is left out of the work",
                text::some_paths(&brought)
            ));
        }
        if had_stashes || !brought.is_empty() {
            git.commit_staged("Leave out what is not this work")?;
            self.squash(&self.shared_commits()?)?;
        }
        Ok(())
    }

    /// Makes all that the branch has beyond `shared` one commit.
    pub fn squash(&self, shared: &[String]) -> Result<()> {
        self.reset_to(&self.git.squashed(shared, &self.title())?)
    }

    /// Rebases the branch. Gives false, with the work as it was, if that conflicts.
    pub fn rebase(&self, onto: &str) -> Result<bool> {
        self.reset_to(&self.tip()?)?;
        self.flatten_merges(onto, None)?;
        let tip = self.tip()?;
        let rebased = self.git.copy_onto(&tip, None, onto)?;
        self.reset_to(rebased.as_ref().unwrap_or(&tip))?;
        Ok(rebased.is_some())
    }

    /// A rebase onto that commit would drop what a merge of the branch holds. So if there is such a
    /// merge, this makes the work one commit, and gives that. The worktree must be at the branch.
    pub fn flatten_merges(&self, onto: &str, left_out: Option<&str>) -> Result<Option<String>> {
        if !self.git.has_work_in_merges(left_out.unwrap_or(onto))? {
            return Ok(None);
        }
        let mut shared = vec![onto.into(), self.upstream_base()];
        shared.extend(left_out.map(String::from));
        self.squash(&shared)?;
        Ok(Some(self.tip()?))
    }

    /// Signs the branch's own commits, if the user's config wants that. Gives the branch's tip.
    pub fn sign(&self) -> Result<String> {
        let tip = self.tip()?;
        let signed = self.git.signed(&tip, &self.shared_commits()?)?;
        if signed != tip {
            self.replace_tip(&tip, &signed)?;
        }
        Ok(signed)
    }

    /// What others may have built on, and is therefore never rewritten.
    pub fn shared_commits(&self) -> Result<Vec<String>> {
        let mut shared = vec![self.upstream_base()];
        if let Some(pushed) = &self.item.build.pushed {
            shared.extend(self.git.commit_of(pushed)?);
        }
        Ok(shared)
    }

    pub fn title(&self) -> String {
        text::one_line(&self.item.title)
    }
}
