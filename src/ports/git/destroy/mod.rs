//! The only code that resets, cleans, forces a checkout, moves or deletes a ref, or removes a
//! worktree. `tests/suite/layers.rs` checks that no other names such a command.
//!
//! Whatever could cost work goes through `Git::destroy`, which has that work saved first. The other
//! public functions here can cost none, and each says why.

mod base;
mod checkout_move;
mod exchange;
mod loss;
mod ref_locks;

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

pub use self::base::BaseMove;
pub use self::loss::Loss;
use super::Git;
use crate::audit::Record;
use crate::model::item::Checkout;
use crate::sys::{files, untrusted};

/// What is to be done to a checkout.
#[derive(Clone, Copy)]
pub enum Destruction<'a> {
    /// Its branch, HEAD, files and submodules become those of the commit `to`. Ignored files stay,
    /// and so do the paths that steps have `brought`.
    Reset {
        to: &'a str,
        brought: &'a [&'a str],
    },
    /// The same, but its branch stays where it is, and HEAD leaves it.
    Detach {
        to: &'a str,
        brought: &'a [&'a str],
    },
    /// Its branch moves to the commit at which HEAD is, and HEAD onto the branch. Its files stay.
    MoveBranchToHead,
    RemoveWorktree,
    /// Only if it is still at `tip`.
    DeleteBranch {
        tip: &'a str,
    },
}

impl Git {
    /// Calls `save` with what `destruction` would cost, which may be nothing, and only then does it.
    /// The commits in `elsewhere`, and their history, are known to need no saving.
    pub fn destroy(
        &self,
        checkout: &Checkout,
        destruction: Destruction,
        elsewhere: &[String],
        save: &dyn Fn(&Loss) -> Result<()>,
    ) -> Result<()> {
        let clone = self.within(&self.clone);
        let worktree = self.within(&checkout.path);
        let loss = clone.loss_by(checkout, destruction, elsewhere)?;
        save(&loss)?;
        match destruction {
            Destruction::Reset { to, brought } | Destruction::Detach { to, brought } => {
                let is_reset = matches!(destruction, Destruction::Reset { .. });
                let branch = is_reset.then_some(checkout.branch.as_str());
                let has_moved = worktree.head()? != to;
                worktree.reset(branch, to, brought, &loss)?;
                // What only the commit before ignored is in sight now.
                if has_moved && !worktree.dirty_but_for(brought)?.is_empty() {
                    let loss = clone.loss_by(checkout, destruction, elsewhere)?;
                    save(&loss)?;
                    worktree.reset(branch, to, brought, &loss)?;
                }
                Ok(())
            }
            Destruction::MoveBranchToHead => worktree.attach_head(&checkout.branch),
            Destruction::RemoveWorktree => clone.remove_worktree(&checkout.path),
            Destruction::DeleteBranch { tip } => clone.delete_branch(&checkout.branch, tip),
        }
    }

    /// Undoes the commit at the branch's tip, and makes the index the tree `staged`. It costs
    /// nothing, since it is done only while the files are exactly that commit's, and they stay.
    pub fn uncommit(&self, branch: &str, commit: &str, staged: &str) -> Result<()> {
        let is_checked_out =
            self.current_branch()?.as_deref() == Some(branch) && self.head()? == commit;
        let submodules = self.submodule_option()?;
        let compare =
            ["diff", "--quiet", "--no-ext-diff", "--no-textconv", submodules, "HEAD", "--"];
        if !is_checked_out || self.ask(&compare)?.is_none() {
            return Ok(());
        }
        let name = format!("refs/heads/{branch}");
        self.run(&["update-ref", "-m", "uncommit", &name, &format!("{commit}^"), commit])?;
        self.run(&["read-tree", "-m", "-i", staged])?;
        Ok(())
    }

    fn reset(&self, branch: Option<&str>, to: &str, brought: &[&str], loss: &Loss) -> Result<()> {
        self.quit_sequences()?;
        if loss.has_files() {
            self.unhide_changes()?;
            self.clean(brought)?;
        }
        let own = self.own_folder()?;
        let is_under_way = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"]
            .iter()
            .any(|state| own.join(state).exists());
        let is_there = self.current_branch()?.as_deref() == branch && self.head()? == to;
        // The loss does not tell of a submodule's staged commit, or of what was brought and staged.
        let may_have_staged = !brought.is_empty() || self.folder.join(".gitmodules").exists();
        if loss.has_files() || is_under_way || !is_there || may_have_staged {
            let onto = branch.map_or(vec!["--detach"], |branch| vec!["-B", branch]);
            self.run(&[&["checkout", "--quiet", "--force"], &onto[..], &[to]].concat())?;
        }
        self.reset_submodules()
    }

    /// Forgets a rebase or a series of cherry-picks that has stopped. That moves nothing.
    fn quit_sequences(&self) -> Result<()> {
        let own = self.own_folder()?;
        if self.is_rebasing()? {
            // This keeps an automatic stash. It fails on one that was killed as it began.
            self.attempt(&["rebase", "--quit"], b"")?;
        }
        for state in ["rebase-merge", "rebase-apply", "sequencer"] {
            files::remove(&own.join(state))?;
        }
        Ok(())
    }

    fn clean(&self, brought: &[&str]) -> Result<()> {
        let mut arguments = vec!["clean".to_owned(), "-ffdq".to_owned()];
        arguments.extend(brought.iter().map(|path| format!("--exclude=/{path}")));
        self.feed(&arguments, b"")?;
        Ok(())
    }

    /// Puts each submodule that is checked out at the commit that HEAD records for it. A commit
    /// that only its HEAD held gets a ref there.
    fn reset_submodules(&self) -> Result<()> {
        for submodule in self.submodules_present()? {
            let Some(inner) = self.inner(&self.folder.join(&submodule.path))? else {
                // It has been saved whole, as any inner repository is.
                untrusted::clear(&self.folder, &submodule.path)?;
                untrusted::make_folder(&self.folder, &submodule.path)?;
                continue;
            };
            let head = inner.head()?;
            if head == submodule.commit && inner.dirty()?.is_empty() {
                continue;
            }
            let is_on_no_ref = inner.count(&["HEAD", "--not", "--glob=refs/*"])? > 0;
            if head != submodule.commit && is_on_no_ref {
                inner.keep_at(&format!("refs/robot-army/rescue/{head}"), &head)?;
            }
            if inner.commit_of(&submodule.commit)?.is_none() {
                inner.run(&["fetch", "--quiet", "--no-recurse-submodules"])?;
            }
            inner.clean(&[])?;
            inner.run(&["checkout", "--quiet", "--force", "--detach", &submodule.commit])?;
            inner.reset_submodules()?;
        }
        Ok(())
    }

    /// A checkout would forget a merge that is under way.
    fn attach_head(&self, branch: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        self.run(&["update-ref", "-m", "commit (from another HEAD)", &name, "HEAD"])?;
        self.run(&["symbolic-ref", "HEAD", &name])?;
        Ok(())
    }

    /// The folder is first renamed, so that a kill leaves it whole or plainly condemned, and never
    /// looking like work with files missing.
    fn remove_worktree(&self, worktree: &Path) -> Result<()> {
        self.log.act(Record::new("git.remove_worktree").target(worktree.display()), |_| {
            let condemned =
                worktree.with_file_name(format!(".{}.removed.tmp", files::name(worktree)));
            files::remove_stubborn(&condemned)?;
            {
                let _alone = self.exclusively()?;
                files::optional(std::fs::rename(worktree, &condemned))?;
                self.forget_worktree(worktree)?;
            }
            Ok(files::remove_stubborn(&condemned)?)
        })
    }

    fn delete_branch(&self, branch: &str, tip: &str) -> Result<()> {
        let record = Record::new("git.delete_branch")
            .target(branch)
            .with(json!({"tip": tip, "force": true}));
        self.log.act(record, |_| {
            ensure!(
                self.checked_out_at(branch)?.is_none(),
                "{branch} is checked out in another worktree"
            );
            self.delete_ref(&format!("refs/heads/{branch}"), Some(tip))?;
            let tracking = self.settings(r"^branch\..*\.merge$")?;
            let own_key = format!("branch.{branch}.merge");
            if tracking.iter().any(|(key, _)| *key == own_key) {
                self.run(&["config", "--remove-section", &format!("branch.{branch}")])?;
            }
            Ok(())
        })
    }

    /// Copies the commits of `tip` onto `onto`, on a detached HEAD, so no branch moves. Gives the
    /// new tip, or `None` if there is a conflict. The worktree must be clean. `left_out` and its
    /// history are not copied.
    pub fn copy_onto(
        &self,
        tip: &str,
        left_out: Option<&str>,
        onto: &str,
    ) -> Result<Option<String>> {
        let arguments = [
            "-c",
            "rebase.updateRefs=false",
            "-c",
            "rebase.rebaseMerges=false",
            "-c",
            "rerere.enabled=false",
            "rebase",
            "--quiet",
            "--no-gpg-sign",
            "--no-autostash",
            "--no-autosquash",
            "--onto",
            onto,
            left_out.unwrap_or(onto),
            tip,
        ];
        let output = self.as_user()?.attempt(&arguments, b"")?;
        if !output.end.is_success() && !self.conflicts()?.is_empty() {
            self.run(&["rebase", "--abort"])?;
            return Ok(None);
        }
        self.checked(&arguments, output)?;
        Ok(Some(self.head()?))
    }

    /// Gives a commit a ref. A rescue's name is new or holds its commit, so none is overwritten.
    pub fn keep_at(&self, name: &str, commit: &str) -> Result<()> {
        self.run(&["update-ref", name, commit])?;
        Ok(())
    }

    /// Deletes a rescue's ref, which the user has asked for with `gc`.
    pub fn expire_rescue(&self, name: &str) -> Result<()> {
        self.delete_ref(name, None)
    }
}
