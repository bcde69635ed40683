//! The phase in which another agent reviews the work, and whether work needs that.

use anyhow::Result;
use serde_json::json;

use super::ending::Ending;
use super::{PhaseResult, Pipeline};
use crate::audit::Record;
use crate::model::build::change::Change;
use crate::model::build::evidence::Review;
use crate::model::build::verdict::{Decision, Verdict};
use crate::model::build::{Complaint, ComplaintKind, Phase, Profile, ReviewPolicy, Role};
use crate::model::names::Named;
use crate::model::text;

impl Pipeline<'_> {
    fn review_policy(&self) -> ReviewPolicy {
        self.workspace.item.build.review_policy(self.workspace.settings().build.review)
    }

    /// Settles the profile of work that has passed the gates. Says whether it is to be reviewed.
    ///
    /// Where only its tests call for a review the attempt stays `Standard`, by which `review` knows
    /// that it need not wait for a reviewer.
    pub(super) fn wants_review(&mut self, change: &Change) -> Result<bool> {
        let doubt = self.attempt.evidence.as_ref().and_then(|evidence| evidence.doubt());
        let mut chosen = None;
        if self.attempt.profile == Profile::Auto {
            let strikes = self.workspace.item.build.strikes;
            let (profile, reason) = change.profile(self.attempt.repairs, strikes);
            self.attempt.profile = profile;
            chosen = Some((profile, reason));
        }
        let is_standard = self.attempt.profile == Profile::Standard;
        if is_standard && let Some(doubt) = &doubt {
            chosen = Some((Profile::Verified, doubt.clone()));
        }
        if let Some((profile, reason)) = chosen {
            self.note_profile(profile, reason)?;
        }
        Ok((!is_standard || doubt.is_some()) && self.review_policy() != ReviewPolicy::Off)
    }

    pub(super) fn review(&mut self) -> PhaseResult {
        // A reviewer that was killed has not had its changes dropped.
        let Some(gated) = &self.attempt.proof.gated else { return Ok(Phase::Gating) };
        self.workspace.reset_to(gated)?;
        self.make_sure_of_evidence()?;
        let complaint = self.have_reviewed()?;
        self.keep_evidence()?;
        match complaint {
            Some(complaint) => self.send_back(complaint),
            None => Ok(Phase::Merging),
        }
    }

    /// Has the workspace's HEAD reviewed, and adds the answer to the attempt's evidence. Gives the
    /// complaint if it blocks.
    fn have_reviewed(&mut self) -> PhaseResult<Option<Complaint>> {
        if self.review_policy() == ReviewPolicy::Off {
            return Ok(None);
        }
        let mut evidence = self.attempt.evidence.clone().unwrap_or_default();
        let base = self.workspace.upstream_base();
        let diff = format!("$ git diff {base}...HEAD\n{}", self.workspace.git.diff(&base, "HEAD")?);
        let prompt = self.prompt(|prompts| prompts.review(&diff, &evidence))?;
        let count = evidence.criteria.len();
        let read = |answer: &str| Some(Verdict::of_review(answer)?.about_criteria(count));
        let answer = match self.ask(Role::Review, &prompt, read) {
            // Landing holds back weakened tests that nobody has passed.
            Err(Ending::Wait(_) | Ending::Problem(_))
                if self.attempt.profile == Profile::Standard =>
            {
                self.show("no reviewer gave a verdict");
                return Ok(None);
            }
            answer => answer?,
        };

        let decision = if answer.content.blocks() { Decision::Block } else { Decision::Ship };
        let verdict = Verdict { verdict: decision, ..answer.content };
        self.caller().accept(&answer.called, decision.name())?;
        self.keep_review(&answer.called, &verdict)?;
        let is_fallback = self.is_fallback_reviewer(&answer.agent.family);
        let record = Record::new("build.review").item(self.workspace.item.id).with(json!({
            "agent": answer.agent.name,
            "verdict": decision,
            "findings": verdict.findings.len(),
            "fallback": is_fallback.then_some("no reviewer of another family gave a verdict"),
        }));
        self.ctx.log.event(record)?;

        let objections = verdict.listing();
        let brief = verdict.rewritten(|words| text::gist(&self.ctx.log.scrub(words)));
        evidence.take_answers(&brief.criteria);
        evidence.review = Some(Review {
            agent: answer.agent.name,
            verdict: decision,
            findings: brief.findings,
            is_fallback,
            told_of: evidence.tests.weakened.clone(),
        });
        let objections = objections + &evidence.unmet_criteria();
        self.attempt.evidence = Some(evidence);
        if decision == Decision::Ship {
            return Ok(None);
        }
        // What a reviewer has blocked goes no further until one has passed it.
        if self.attempt.profile == Profile::Standard {
            self.attempt.profile = Profile::Verified;
        }
        Ok(Some(Complaint::new(ComplaintKind::Review, "the review blocks it").showing(objections)))
    }

    /// Whether a reviewer of this family is one that the policy would rather have done without.
    fn is_fallback_reviewer(&self, family: &str) -> bool {
        let Some(builder) = &self.workspace.item.build.builder else { return false };
        self.review_policy() == ReviewPolicy::Auto
            && self.ctx.config.agent(builder, self.workspace.settings()).family == family
    }
}
