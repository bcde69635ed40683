//! Keeps an item's branch the same in the clone and in its agent's private repository. The files
//! are shared, so none changes here. A commit from outside that loses to the agent's is kept.
//!
//! The agreement is written before the agent starts and removed after the last taking, so whoever
//! comes after a kill can do what the supervisor did not.

use std::io::Write;

use anyhow::{Result, anyhow};
use serde_json::json;

use crate::audit::Record;
use crate::ports::git::Git;
use crate::ports::git::sandbox::{Agreement, Position, Tenancy, stash_entries};
use crate::sys::lock::Lock;
use crate::sys::{files, untrusted};

/// A program with its arguments.
type Words = Vec<String>;

fn git_words(arguments: &[&str]) -> Words {
    ["git"].iter().chain(arguments).map(|word| (*word).into()).collect()
}

impl Git {
    /// Brings back what an agent in the strict sandbox has committed in this worktree. Where there
    /// has been none, it costs no process.
    pub fn take_from_sandbox(&self) -> Result<()> {
        self.take_if_any(|tenancy| Ok(!Lock::is_held(&tenancy.lock())?))
    }

    /// The same, by one who knows that the agent has ended.
    pub fn take_last_from_sandbox(&self) -> Result<()> {
        self.take_if_any(|_| Ok(true))
    }

    fn take_if_any(&self, has_ended: impl Fn(&Tenancy) -> Result<bool>) -> Result<()> {
        let folder = self.sandbox_dir()?;
        if !folder.agreement().exists() {
            return Ok(());
        }
        let _alone = Lock::take(&folder.agreement_lock())?;
        let Some(mut agreement) = Agreement::read(&folder)? else { return Ok(()) };
        let tenancy = folder.tenancy(&agreement.tenant);
        let has_ended = has_ended(&tenancy)?;
        let root = tenancy.repository();
        if has_ended {
            untrusted::make_readable(&root)?;
        }
        let inside = Position::read(&root, &self.record_name()?, &agreement.branch)?;
        // The agent may yet finish a rebase, or go back to its branch.
        if let Some(inside) = inside.filter(|it| has_ended || it.is_plainly_on_branch())
            && inside != agreement.position
            && (has_ended || agreement.refused.as_ref() != Some(&inside))
        {
            self.take(&tenancy, &mut agreement, inside)?;
            agreement.save(&folder)?;
        }
        if has_ended {
            self.keep_side_work(&tenancy, &agreement)?;
            files::remove(&folder.agreement())?;
        }
        Ok(())
    }

    fn take(&self, tenancy: &Tenancy, agreement: &mut Agreement, inside: Position) -> Result<()> {
        if let Some(index) = agreement.offered.iter().position(|it| Some(it) == inside.tip.as_ref())
        {
            agreement.offered.drain(..=index);
            agreement.position.tip = inside.tip.clone();
        }
        if inside == agreement.position {
            return Ok(());
        }
        let Agreement { branch, position: before, .. } = &*agreement;
        let record = Record::new("sandbox.import").target(branch).with(json!(inside));
        if let Some(objection) = self.import(tenancy, &inside.commits(), before.tip.as_deref())? {
            let error =
                anyhow!("the commits fail git's checks, so only their files are kept: {objection}");
            agreement.refused = Some(inside);
            return self.log.error(record, &error);
        }
        self.log.act(record, |_| {
            if let Some(tip) = inside.tip.as_ref().filter(|_| inside.tip != before.tip) {
                self.move_branch(tenancy, agreement, tip)?;
            }
            // A landing has the worktree, and puts it back on the branch itself.
            if self.is_on_candidate(branch)? {
                return Ok(());
            }
            self.follow_head(tenancy, branch, &inside)
        })?;
        if inside.tip != agreement.position.tip {
            agreement.offered.clear();
        }
        agreement.position = inside;
        Ok(())
    }

    fn move_branch(&self, tenancy: &Tenancy, agreement: &Agreement, tip: &str) -> Result<()> {
        let outside = self.tip(&agreement.branch)?;
        if let Some(outside) = outside.as_ref().filter(|_| outside != agreement.position.tip) {
            self.leave_behind(outside)?;
        }
        let name = format!("refs/heads/{}", agreement.branch);
        let expected = outside.unwrap_or_default();
        self.run(&["update-ref", "-m", reflog_words(tenancy, tip), &name, tip, &expected])?;
        Ok(())
    }

    /// The agent's index is not trusted, so what it has staged shows as changed.
    fn follow_head(&self, tenancy: &Tenancy, branch: &str, inside: &Position) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        if let Some(commit) = &inside.elsewhere {
            let how = reflog_words(tenancy, commit);
            self.run(&["update-ref", "--no-deref", "-m", how, "HEAD", commit])?;
        } else if self.current_branch()?.as_deref() != Some(branch) {
            self.run(&["symbolic-ref", "HEAD", &name])?;
        }
        self.quit_sequences()?;
        self.run(&["reset", "--quiet"])?;

        let own = self.own_folder()?;
        if let Some(other) = &inside.merging {
            files::replace(&own.join("MERGE_HEAD"), format!("{other}\n"))?;
        }
        // This is enough for git to know of the rebase, and to abort it.
        if let (true, Some(tip)) = (inside.is_rebasing, &inside.tip) {
            for (file, content) in
                [("head-name", &name), ("orig-head", tip), ("onto", &self.head()?)]
            {
                files::replace(&own.join("rebase-merge").join(file), format!("{content}\n"))?;
            }
        }
        Ok(())
    }

    /// Its stash and its other branches get no ref, but a rescue takes them in.
    fn keep_side_work(&self, tenancy: &Tenancy, agreement: &Agreement) -> Result<()> {
        let Position { tip, elsewhere, .. } = &agreement.position;
        let is_sound =
            |commit: &str| anyhow::Ok(self.import(tenancy, &[commit], tip.as_deref())?.is_none());
        for commit in tenancy.new_tips()? {
            let is_taken = [tip, elsewhere].contains(&&Some(commit.clone()));
            if !is_taken && is_sound(&commit)? {
                self.leave_behind(&commit)?;
            }
        }
        let mut stash = String::new();
        let reflog = untrusted::read_text(&tenancy.repository(), "logs/refs/stash")?;
        for (commit, line) in stash_entries(&reflog) {
            if is_sound(commit)? {
                stash += &format!("{line}\n");
            }
        }
        let file = self.sandbox_dir()?.stash();
        if stash.is_empty() {
            files::remove(&file)?
        } else {
            files::replace_durably(&file, stash)?
        }
        Ok(())
    }

    fn leave_behind(&self, commit: &str) -> Result<()> {
        let mut file = files::open_appending(&self.sandbox_dir()?.left_behind())?;
        Ok(file.write_all(format!("{commit}\n").as_bytes())?)
    }

    /// The commits that have come back from the sandbox and may be on no ref.
    pub(in crate::ports::git) fn left_by_sandbox(&self) -> Result<Vec<String>> {
        let folder = self.sandbox_dir()?;
        let listed = files::read_text(&folder.left_behind())?.unwrap_or_default();
        let stash = files::read_text(&folder.stash())?.unwrap_or_default();
        let mut commits = Vec::new();
        for commit in listed.lines().chain(stash_entries(&stash).map(|(commit, _)| commit)) {
            commits.extend(self.commit_of(commit)?);
        }
        Ok(commits)
    }

    /// What to run inside, if the branch has moved outside and not there. It changes no file.
    pub fn offer_branch(&self) -> Result<Vec<Words>> {
        let folder = self.sandbox_dir()?;
        let _alone = Lock::take(&folder.agreement_lock())?;
        let Some(mut agreement) = Agreement::read(&folder)? else { return Ok(Vec::new()) };
        let name = format!("refs/heads/{}", agreement.branch);
        let (Some(old), Some(new)) = (agreement.position.tip.clone(), self.loose_ref(&name)?)
        else {
            return Ok(Vec::new());
        };
        let root = folder.tenancy(&agreement.tenant).repository();
        let inside = Position::read(&root, &self.record_name()?, &agreement.branch)?;
        let is_at_rest = |it: Position| it.is_plainly_on_branch() && it.merging.is_none();
        if new == old || !inside.is_some_and(is_at_rest) {
            return Ok(Vec::new());
        }
        if !agreement.offered.contains(&new) {
            agreement.offered.push(new.clone());
            agreement.save(&folder)?;
        }
        Ok(vec![git_words(&["update-ref", &name, &new, &old]), git_words(&["reset", "--quiet"])])
    }

    /// What to run inside for another ref to be as it is outside, unless that costs a process.
    pub fn offer_ref(&self, name: &str) -> Result<Option<Words>> {
        Ok(self.loose_ref(name)?.map(|commit| git_words(&["update-ref", name, &commit])))
    }
}

/// `was_made_here` goes by these.
fn reflog_words(tenancy: &Tenancy, commit: &str) -> &'static str {
    if tenancy.has_made(commit) { "commit (in the sandbox)" } else { "reset (in the sandbox)" }
}
