//! Delivering work that has passed: to a pull request, to the base, or no further than its branch.

use anyhow::anyhow;
use serde_json::json;

use super::ending::Ending;
use super::{Pipeline, Step};
use crate::audit::Record;
use crate::model::backlog::Backlog;
use crate::model::build::blame::Cause;
use crate::model::build::{Complaint, Deliver, Phase};
use crate::model::item::{HoldReason, Source};
use crate::model::message::Message;
use crate::model::queue::Hold;
use crate::model::text;
use crate::ports::Reach;
use crate::ports::git::integrate::Moved;
use crate::sys::files;
use crate::sys::lock::Lock;

/// How often the base may move under a merge before it waits for a quieter moment.
const MOST_RACES: usize = 5;

fn later(reason: String) -> Ending {
    Ending::Wait(HoldReason {
        hold: Hold::Unreachable,
        reason: format!("its work is finished, and waits on its branch: {reason}"),
    })
}

impl Pipeline<'_> {
    pub(super) fn deliver(&mut self) -> Step {
        let usual = if self.repo.is_on_github() { Deliver::Pr } else { Deliver::Merge };
        match self.settings.build.deliver.unwrap_or(usual) {
            _ if self.attempt.feedback.is_some() => self.publish(),
            Deliver::Merge => self.merge(),
            _ if !self.item.build.children.is_empty() => {
                Err(Ending::Merged("all of its smaller stories are done".into()))
            }
            Deliver::Pr => self.publish(),
            Deliver::Branch => self.stop_at_branch(),
        }
    }

    fn note_delivery(&mut self, from: String, to: String) -> Step<()> {
        self.item = self
            .ctx
            .store
            .update_item(self.item.id, |item| item.build.delivered = Some((from, to)))?;
        Ok(())
    }

    fn stop_at_branch(&mut self) -> Step {
        self.note_delivery(self.git.base_commit(self.base())?, self.git.head()?)?;
        Err(Ending::Published(
            format!("its work has passed, and is on {}", self.checkout.branch),
            None,
        ))
    }

    fn publish(&mut self) -> Step {
        self.check_integrity()?;
        let head = self.git.head()?;
        let branch = self.checkout.branch.clone();
        if self.attempt.gated.as_ref() != Some(&head) {
            return Ok(Phase::Gating);
        }
        let record = Record::new("git.push")
            .item(self.item.id)
            .target(&branch)
            .with(json!({"commit": head}));
        let push = |_: &mut _| {
            self.git.push(
                &format!("refs/heads/{branch}"),
                Some(&head),
                self.item.build.pushed.as_deref(),
            )
        };
        match self.ctx.ports.effect(Reach::Outward, record, push)? {
            None => return self.stop_at_branch(),
            Some(Moved::Yes) => {}
            // A rebase begins again from what the branch holds now.
            Some(Moved::Stale)
                if self.attempt.feedback.as_ref().is_some_and(|feedback| feedback.is_rebase) =>
            {
                return Ok(Phase::Pending);
            }
            Some(Moved::Stale) => return self.take_up_pushes(),
            Some(Moved::Refused(why)) => return Err(Ending::OutsideFailure(Cause::Push, why)),
            Some(Moved::NotNow(why)) => return Err(later(why)),
        }
        self.ctx.store.update_item(self.item.id, |item| item.build.pushed = Some(head.clone()))?;
        self.note_delivery(self.git.base_commit(self.base())?, head.clone())?;
        let repo_key = self.repo.key.clone();
        let base = self.base().into();
        let title = text::one_line(&self.item.title);
        let pull = (self.repo.is_on_github() && self.attempt.feedback.is_none()).then(|| {
            Message::OpenPull {
                repo_key,
                branch: branch.clone(),
                head,
                base,
                title,
                body: self.pull_body(),
            }
        });
        Err(Ending::Published(
            format!("its work has passed, and is pushed to {branch}"),
            pull.map(Box::new),
        ))
    }

    /// Someone else has pushed to the branch, or deleted it. Our commits go on top of theirs.
    fn take_up_pushes(&mut self) -> Step {
        let branch = &self.checkout.branch;
        let is_there = self.git.fetch(branch).map_err(|error| later(format!("{error:#}")))?;
        let theirs = if is_there { Some(self.git.base_commit(branch)?) } else { None };
        if theirs == self.item.build.pushed {
            return Err(Ending::OutsideFailure(
                Cause::Push,
                format!("the remote will not move {branch}"),
            ));
        }
        if let Some(theirs) = &theirs
            && !self.git.is_ancestor(theirs, "HEAD")?
            && !self.git.rebase(theirs)?
        {
            return self.conflict(theirs.clone(), "commits that someone else pushed to its branch");
        }
        self.item = self.ctx.store.update_item(self.item.id, |item| item.build.pushed = theirs)?;
        Ok(Phase::Gating)
    }

    /// Brings the worktree up to its pull request's head, then rebases it or hands it to the agent.
    pub(super) fn catch_up(&mut self) -> Step {
        let feedback = self.attempt.feedback.clone().unwrap_or_default();
        let branch = self.checkout.branch.clone();
        let base = self.base().to_owned();
        for name in [&branch, &base] {
            self.git.fetch_quietly(name).map_err(|error| later(format!("{error:#}")))?;
        }
        let theirs = self.git.base_commit(&branch)?;
        self.commit_leftovers()?;
        if self.git.count_only_here(
            "HEAD",
            &[theirs.clone()].into_iter().chain(self.item.build.pushed.clone()).collect::<Vec<_>>(),
        )? > 0
        {
            self.rescue()?;
        }
        self.put_back(&theirs)?;
        self.item =
            self.ctx.store.update_item(self.item.id, |item| item.build.pushed = Some(theirs))?;
        if !feedback.is_rebase {
            self.attempt.complaint = Some(feedback.complaint);
            return Ok(Phase::Fixing);
        }
        let onto = self.git.base_commit(&base)?;
        if self.git.rebase(&onto)? { Ok(Phase::Gating) } else { self.conflict(onto, "the base") }
    }

    fn pull_body(&self) -> String {
        let purpose = self
            .item
            .issue_number()
            .map_or(format!("For {}.", self.item.reference), |number| format!("Closes #{number}"));
        let gates: String = self
            .settings
            .build
            .gates
            .iter()
            .map(|gate| format!("- passed: `{}`\n", text::one_line(gate)))
            .collect();
        // Set as code, a reviewer's words can neither close an issue nor call anyone.
        let review = self.attempt.review.as_ref().map(|review| {
            text::clean(review).lines().map(|line| format!("    {line}\n")).collect()
        });
        format!(
            "{purpose}\n\n### Gates\n\n{}\n### Review\n\n{}",
            if gates.is_empty() { "None are configured.\n" } else { &gates },
            review.unwrap_or(format!("None: the profile is {}.\n", self.attempt.profile))
        )
    }

    pub(super) fn conflict(&mut self, with: String, what: &str) -> Step {
        self.attempt.gated = Some(self.git.head()?);
        self.complain(Complaint {
            cause: "conflict".into(),
            summary: format!("it conflicts with {what}"),
            evidence: String::new(),
            conflicts_with: Some(with),
        })
    }

    /// One item at a time for each repository, so that the gates see what the base will hold.
    fn merge(&mut self) -> Step {
        let _alone = Lock::take(&self.ctx.config.state.merge_lock(&self.repo.key))?;
        let base = self.base().to_owned();
        let merged =
            |commit: &str| Ending::Merged(format!("it is merged into {base} as {commit:.12}"));
        for _ in 0..MOST_RACES {
            self.check_integrity()?;
            self.git.fetch_quietly(&base).map_err(|error| later(format!("{error:#}")))?;
            let old = self.git.base_commit(&base)?;
            if let Some(unmarked) = self.attempt.unmarked.take() {
                if let Some((_, new)) = &self.item.build.delivered
                    && self.git.is_ancestor(new, &old)?
                {
                    return Err(merged(new));
                }
                self.put_back(&unmarked)?;
            }
            if !self.git.is_ancestor(&old, "HEAD")? && !self.git.rebase(&old)? {
                return self.conflict(old, "the base");
            }
            // The commits that had to be repaired failed their gates, and the base holds none such.
            if self.attempt.repairs > 0 && self.git.count(&[&format!("{old}..HEAD")])? > 1 {
                self.git.squash(&old, &text::one_line(&self.item.title))?;
            }
            let unmarked = self.git.head()?;
            self.attempt.unmarked = Some(unmarked.clone());
            self.save()?;
            let new = if self.mark_row()? { self.git.head()? } else { unmarked.clone() };
            let is_proven = self.attempt.gated.as_ref() == Some(&new);
            if !is_proven && let Some(complaint) = self.run_gates(&new)? {
                self.put_back(&unmarked)?;
                self.attempt.unmarked = None;
                return self.complain(Complaint {
                    summary: format!("on top of the newest {base}, {}", complaint.summary),
                    ..complaint
                });
            }
            self.note_delivery(old.clone(), new.clone())?;
            let record = Record::new("git.merge")
                .item(self.item.id)
                .target(&base)
                .with(json!({"from": old, "to": new}));
            match self
                .ctx
                .ports
                .effect(Reach::Outward, record, |_| self.git.move_base(&base, &old, &new))?
            {
                None => return self.stop_at_branch(),
                Some(Moved::Yes) => return Err(merged(&new)),
                Some(Moved::Stale) => {}
                Some(Moved::Refused(why)) => return Err(Ending::OutsideFailure(Cause::Push, why)),
                Some(Moved::NotNow(why)) => return Err(later(why)),
            }
        }
        Err(later(format!("{base} keeps moving")))
    }

    /// Commits the item's row as Done, on top of the base, where no other row's mark can conflict.
    fn mark_row(&self) -> Step<bool> {
        let Some(file) =
            self.ctx.config.backlog(&self.repo).filter(|_| self.item.source == Source::Backlog)
        else {
            return Ok(false);
        };
        let Some(text) = files::read_inside(&self.checkout.path, file)? else { return Ok(false) };
        if text.contains(char::REPLACEMENT_CHARACTER)
            && str::from_utf8(&std::fs::read(self.checkout.path.join(file))?).is_err()
        {
            return Err(anyhow!("{file} is no longer UTF-8").into());
        }
        let Some(marked) = Backlog::with_done(&text, &[&self.item.reference]) else {
            return Ok(false);
        };
        self.git.commit_text(file, &marked, &format!("Mark {} done", self.item.reference))?;
        Ok(true)
    }
}
