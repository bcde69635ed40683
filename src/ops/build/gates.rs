//! The gates: what the diff may touch, then the user's commands on exactly what is committed.

use anyhow::Result;
use serde_json::json;

use super::ending::Ending;
use super::{Pipeline, Step};
use crate::audit::Record;
use crate::model::backlog::{Row, Status};
use crate::model::build::change::Change;
use crate::model::build::{Complaint, Phase, Profile, ReviewPolicy};
use crate::model::text;
use crate::ops::source;
use crate::ports::spawn::Finished;

const OUTPUT_KEPT: usize = 6000;

impl Pipeline<'_> {
    pub(super) fn change(&self) -> Result<Change> {
        self.git.change(&self.git.upstream(self.base()))
    }

    pub(super) fn forbidden_paths(&self, change: &Change) -> Option<Complaint> {
        change.forbidden_paths(
            &self.settings.build.protect.iter().map(|glob| &glob.0).collect::<Vec<_>>(),
            &self.item.tags.scope,
        )
    }

    /// Marking another row Done would release its dependants on the agent's word alone.
    fn marks_others(&self, change: &Change) -> Result<Option<Complaint>> {
        let Some(file) = self
            .ctx
            .config
            .backlog(&self.repo)
            .filter(|file| change.paths.iter().any(|path| path == file))
        else {
            return Ok(None);
        };
        let at = |commit: &str| {
            anyhow::Ok(source::backlog_at(self.ctx, &self.repo, commit)?.unwrap_or_default())
        };
        let before = at(&self.git.upstream(self.base()))?;
        let after = at(&self.git.head()?)?;
        let is_done = |row: &&Row| row.status == Some(Status::Done);
        let marked = after.rows.iter().filter(is_done).filter(|row| {
            row.id != self.item.reference && before.row(&row.id).is_some_and(|old| !is_done(&old))
        });
        let evidence: String = marked.map(|row| format!("{}\n", row.id)).collect();
        Ok((!evidence.is_empty()).then(|| Complaint {
            cause: "protect".into(),
            summary: format!("the change marks other rows of {file} Done"),
            evidence,
            conflicts_with: None,
        }))
    }

    pub(super) fn gate(&mut self) -> Step {
        let (change, head) = (self.change()?, self.git.head()?);
        let forbidden_paths = self
            .forbidden_paths(&change)
            .map_or_else(|| self.marks_others(&change), |found| Ok(Some(found)))?;
        let commits = self.git.count(&[&format!("{}..HEAD", self.git.upstream(self.base()))])?;
        self.update_cycle(|cycle| {
            (cycle.commits, cycle.has_tests) = (Some(commits as u32), Some(change.touches_tests()));
            cycle.stayed_in_scope = Some(!change.paths.is_empty() && forbidden_paths.is_none());
        })?;
        if change.paths.is_empty() {
            return Err(Ending::Strike(Complaint {
                cause: "no_change".into(),
                summary: "the agent changed nothing".into(),
                ..Complaint::default()
            }));
        }
        let complaint =
            if forbidden_paths.is_some() { forbidden_paths } else { self.run_gates(&head)? };
        let passed = (complaint.is_some() || !self.settings.build.gates.is_empty())
            .then_some(complaint.is_none());
        self.update_cycle(|cycle| {
            (cycle.passed_first_gate, cycle.is_green) = (cycle.passed_first_gate.or(passed), passed)
        })?;
        if let Some(complaint) = complaint {
            return self.complain(complaint);
        }
        self.attempt.gated = Some(head);
        if self.attempt.profile == Profile::Auto {
            let (profile, reason) = change.profile(self.attempt.repairs, self.item.build.strikes);
            self.choose_profile(profile, reason)?;
        }
        let is_reviewed = self.attempt.profile != Profile::Standard
            && self.settings.build.review != ReviewPolicy::Off;
        Ok(if is_reviewed { Phase::Reviewing } else { Phase::Merging })
    }

    /// The first gate that fails on `head`. Ignored files that an agent made are out of their
    /// sight, and whatever they change is dropped.
    pub(super) fn run_gates(&mut self, head: &str) -> Step<Option<Complaint>> {
        if self.settings.build.gates.is_empty() {
            return Ok(None);
        }
        let mut unproven = self.git.ignored()?;
        unproven.retain(|path| !self.attempt.provided.contains(path));
        self.git.set_aside(&unproven)?;
        let complaint = self
            .settings
            .build
            .gates
            .iter()
            .find_map(|gate| self.run_gate(gate).transpose())
            .transpose()?;
        self.check_integrity()?;
        self.put_back(head)?;
        self.attempt.provided = self.git.ignored()?;
        self.attempt
            .provided
            .retain(|path| !unproven.contains(path) || self.checkout.path.join(path).is_dir());
        self.git.bring_back_ignored()?;
        Ok(complaint)
    }

    fn run_gate(&self, gate: &str) -> Result<Option<Complaint>> {
        (self.show)(&format!("gate: {gate}"));
        let (end, output) = self.ctx.log.act(
            Record::new("build.gate").item(self.item.id).with(json!({"gate": gate})),
            |detail| {
                let Finished { end, output } = self.ctx.ports.spawner().run_gate(
                    self.stage().place(),
                    Some(&self.session_id),
                    gate,
                )?;
                *detail = json!({"passed": end.is_success(), "end": end.to_string()});
                Ok((end, output))
            },
        )?;
        let evidence =
            text::tail(text::clean(&self.ctx.log.scrub(&output)).trim(), OUTPUT_KEPT).to_owned();
        if !end.is_success() {
            (self.show)(&evidence);
        }
        let summary = format!("the gate `{}` {end}", text::one_line(gate));
        Ok((!end.is_success()).then_some(Complaint {
            cause: "gate".into(),
            summary,
            evidence,
            conflicts_with: None,
        }))
    }
}
