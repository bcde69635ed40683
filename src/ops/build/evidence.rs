//! An attempt's evidence: gathering it, and passing it on to the item and the cycle.

use anyhow::Result;

use super::Pipeline;
use crate::model::build::evidence::{Evidence, TestProof};
use crate::model::build::{Complaint, ComplaintKind};
use crate::model::item::change::BuildChange;
use crate::ops::gate::Inspection;
use crate::ops::judge;

impl Pipeline<'_> {
    /// Gates the work and, if it passes, tries its tests without it. Gives the gates' complaint.
    pub(super) fn gather_evidence(&mut self, work: &Inspection) -> Result<Option<Complaint>> {
        let mut evidence = self.evidence_so_far();
        let proof = &mut self.attempt.proof;
        let complaint = judge::gate(&self.workspace, work, proof, &mut evidence)?;
        if complaint.is_none() {
            evidence.proof = judge::prove(&self.workspace, work, proof, &evidence.tests)?;
        }
        self.attempt.evidence = Some(evidence);
        Ok(complaint)
    }

    fn evidence_so_far(&self) -> Evidence {
        let mut evidence = self.attempt.evidence.clone().unwrap_or_default();
        // A part's text quotes the whole task, whose criteria no one part has to meet.
        if self.workspace.item.build.splits == 0 {
            evidence.set_criteria(&self.prompts.criteria);
        }
        evidence
    }

    /// An attempt that an earlier release gated has none, and its tests are judged all the same.
    pub(super) fn make_sure_of_evidence(&mut self) -> Result<()> {
        let workspace = &self.workspace;
        if self.attempt.evidence.is_some() || self.attempt.proof.gated.is_none() {
            return Ok(());
        }
        self.attempt.evidence = Some(Evidence {
            gates: judge::gate_results(workspace, None),
            tests: judge::tests(workspace, &workspace.change()?)?,
            ..self.evidence_so_far()
        });
        self.keep_evidence()
    }

    /// The complaint about tests that pass without the change, if it is yet to be made.
    pub(super) fn complaint_about_proof(&self) -> Option<Complaint> {
        let evidence = self.attempt.evidence.as_ref()?;
        let is_due = evidence.proof == Some(TestProof::PassesWithout)
            && !self.attempt.was_asked_for_proof
            && !self.is_follow_up();
        let summary = "its tests pass without the change too, so they do not show that it works. \
                       Have one fail on the base or, if no behaviour is meant to change, say so";
        let files = evidence.tests.lines().join("\n");
        is_due.then(|| Complaint::new(ComplaintKind::Gate, summary).showing(files))
    }

    /// A fix of a pull request may never be pushed, so its evidence waits until it has been.
    pub(super) fn keep_evidence(&mut self) -> Result<()> {
        if self.is_follow_up() { Ok(()) } else { self.store_evidence() }
    }

    pub(super) fn store_evidence(&mut self) -> Result<()> {
        let Some(evidence) = self.attempt.evidence.clone() else { return Ok(()) };
        self.ctx.store.write(|| {
            self.update_cycle(|cycle| {
                cycle.has_tests = Some(evidence.tests.brings_tests());
                cycle.evidence = Some(evidence.clone());
            })?;
            self.workspace.change_item(BuildChange::Judged(Box::new(evidence)))
        })
    }
}
