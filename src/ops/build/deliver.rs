//! The phases in which no agent works. They call `gate` and `land`, and turn what those answer into
//! the next phase.

use super::ending::Ending;
use super::{PhaseResult, Pipeline};
use crate::model::build::{Complaint, ComplaintKind, Phase};
use crate::model::item::change::BuildChange;
use crate::model::trouble::{Cause, Part, Problem};
use crate::ops::gate::{self, Inspection};
use crate::ops::land::{self, Outcome, Request, Target};
use crate::ports::git;

impl Pipeline<'_> {
    pub(super) fn gate(&mut self) -> PhaseResult {
        let settings = &self.workspace.settings().build;
        let work = gate::inspect(&self.workspace)?;
        self.note_inspection(&work)?;
        if work.change.paths.is_empty() && work.forbidden.is_none() {
            let complaint = Complaint::new(ComplaintKind::NoChange, "the agent changed nothing");
            return Err(Ending::Strike(complaint));
        }

        let complaint = self.gather_evidence(&work)?;
        let is_green = match complaint {
            Some(_) => Some(false),
            // Nothing has tested it.
            None if settings.gates.is_empty() => None,
            None => Some(true),
        };
        self.ctx.store.write(|| {
            self.update_cycle(|cycle| {
                cycle.passed_first_gate = cycle.passed_first_gate.or(is_green);
                cycle.is_green = is_green;
            })?;
            self.keep_evidence()
        })?;
        if let Some(complaint) = complaint {
            return self.send_back(complaint);
        }

        // It costs no strike, so it goes back only if a round is left.
        if self.attempt.repairs < *settings.repair_rounds
            && let Some(complaint) = self.complaint_about_proof()
        {
            self.attempt.was_asked_for_proof = true;
            return self.send_back(complaint);
        }
        Ok(if self.wants_review(&work.change)? { Phase::Reviewing } else { Phase::Merging })
    }

    fn note_inspection(&self, work: &Inspection) -> anyhow::Result<()> {
        let range = format!("{}..HEAD", self.workspace.upstream_base());
        let commits = self.workspace.git.count(&[&range])?;
        self.update_cycle(|cycle| {
            cycle.commits = Some(commits as u32);
            cycle.has_tests = cycle.has_tests.or(Some(false));
            cycle.stayed_in_scope = Some(!work.change.paths.is_empty() && work.forbidden.is_none());
        })
    }

    pub(super) fn land(&mut self) -> PhaseResult {
        self.make_sure_of_evidence()?;
        let attempt = &mut self.attempt;
        let request = Request {
            target: match &attempt.feedback {
                None => Target::Configured,
                Some(feedback) if feedback.is_rebase => Target::RebaseOfOpenPull,
                Some(_) => Target::OpenPull,
            },
            was_repaired: attempt.repairs > 0,
            review: attempt.review.as_deref(),
            evidence: attempt.evidence.as_ref(),
            profile: attempt.profile,
        };
        match land::land(&mut self.workspace, &mut attempt.proof, &request)? {
            Outcome::Landed(landed) => Err(Ending::Landed(landed)),
            Outcome::NeedsGating => Ok(Phase::Gating),
            Outcome::Overtaken => Ok(Phase::Pending),
            Outcome::Rejected(complaint) => self.send_back(complaint),
            Outcome::Refused(why) => Err(self.undelivered(Cause::Push, &why)),
            Outcome::Blocked(obstacle, why) => Err(Ending::Blocked(obstacle, why)),
            Outcome::NotNow(why) => Err(self.undelivered(git::cause_of(&why), &why)),
        }
    }

    fn undelivered(&self, cause: Cause, why: &str) -> Ending {
        let subject = Part::Delivery.of(&self.workspace.repo.key);
        let message = format!("finished work waits on its branch: {why}");
        Ending::Problem(Problem::new(subject, cause, message))
    }

    /// Brings the worktree up to its pull request's head, then rebases it or hands it to the agent.
    pub(super) fn catch_up(&mut self) -> PhaseResult {
        let feedback = self.attempt.feedback.clone().unwrap_or_default();
        let workspace = &mut self.workspace;
        let git = workspace.git.clone();
        let own = git.at_push_remote();
        for (remote, branch) in [(&own, &*workspace.checkout.branch), (&git, workspace.base())] {
            remote.fetch_quietly(branch)?;
        }
        let theirs = own.base_commit(&workspace.checkout.branch)?;
        match &workspace.item.build.pushed {
            // Whoever replaced what we pushed meant to.
            Some(pushed) => workspace.replace_tip(pushed, &theirs)?,
            None => workspace.reset_to(&theirs)?,
        }
        workspace.change_item(BuildChange::RemoteBranchAt(Some(theirs)))?;

        if !feedback.is_rebase {
            self.attempt.complaint = Some(feedback.complaint);
            return Ok(Phase::Fixing);
        }
        let onto = git.base_commit(workspace.base())?;
        match land::rebase(workspace, &onto, "the base")? {
            Some(conflict) => self.send_back(conflict),
            None => Ok(Phase::Gating),
        }
    }
}
