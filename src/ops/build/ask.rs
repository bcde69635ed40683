//! Asking one agent after another to take a role. After every call the clone is checked, and what a
//! reviewer or a designer changed is saved and dropped.

use anyhow::Result;

use super::ending::Ending;
use super::{PhaseResult, Pipeline};
use crate::model::build::Role;
use crate::model::build::words::WordsKind;
use crate::model::hold::Hold;
use crate::model::trouble::{Blame, Cause, Part, Problem};
use crate::ops::agents::Called;
use crate::ops::integrity::leaks::{self, Snapshot};
use crate::ops::queue;
use crate::ops::workspace::stash;
use crate::schedule::agents::{Assignment, Candidate};

/// The first answer that could be used.
pub struct Answer<T> {
    pub agent: Candidate,
    pub called: Called,
    /// What was read from it.
    pub content: T,
}

impl Pipeline<'_> {
    /// `read` gives `None` for an answer that cannot be used.
    pub(super) fn ask<T>(
        &self,
        role: Role,
        prompt: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> PhaseResult<Answer<T>> {
        let item = &self.workspace.item;
        let mut candidates = queue::candidates(self.ctx, Assignment::of(item), role)?;
        if role.builds() {
            // The one whose slot this session holds goes first.
            candidates.sort_by_key(|agent| Some(&agent.name) != item.build.builder.as_ref());
        }
        let nobody = format!("no agent can {role} now; see `robot-army agents`");
        let mut ending = Ending::Wait(Hold::NoAgent.because(nobody));
        for agent in candidates {
            if let Some(reason) = queue::overspend(self.ctx, &item.repo_key, Some(item.id))? {
                return Err(Ending::Wait(Hold::Budget.because(reason)));
            }
            if !self.caller().may_call(&agent.name)? {
                continue;
            }
            let called = self.call_and_check(role, &agent.name, prompt)?;
            if called.problem().is_none()
                && let Some(content) = read(&called.result.answer)
            {
                return Ok(Answer { agent, called, content });
            }
            self.keep_last_words(&called, WordsKind::Unused)?;
            match called.problem() {
                None => {
                    let reason = format!("the answer of {} could not be read", agent.name);
                    let subject = Part::Agent.of(&agent.name);
                    ending =
                        Ending::Problem(Problem::new(subject, Cause::UnreadableReview, reason));
                }
                // It is the agent's trouble by now.
                Some(problem) if problem.cause.blame() == Blame::Outside => {}
                Some(problem) => {
                    let message = format!("{}: {problem}", agent.name);
                    ending = Ending::Problem(Problem { message, ..problem });
                    // A builder may have left work, which the next session takes up.
                    if role.builds() {
                        break;
                    }
                }
            }
        }
        Err(ending)
    }

    fn call_and_check(&self, role: Role, agent: &str, prompt: &str) -> Result<Called> {
        let workspace = &self.workspace;
        let before = Snapshot::take(self.ctx, &workspace.repo)?;
        let tip = workspace.tip()?;
        stash::note(self.ctx, &workspace.git, &workspace.item)?;
        let called = self.caller().call(role, agent, prompt)?;
        workspace.check_integrity()?;
        workspace.save_vanished_stashes()?;
        if let Some(leak) = leaks::report(self.ctx, &workspace.repo, &workspace.item, &before)? {
            self.show(&leak);
            self.update_cycle(|cycle| cycle.alerts.push("checkout_leak".into()))?;
        }
        if !role.builds() {
            workspace.reset_to(&tip)?;
        }
        Ok(called)
    }
}
