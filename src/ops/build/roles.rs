//! The phases in which an agent works: designing, building and fixing. Whatever a builder leaves
//! is committed, and nothing that it says counts as proof.

use anyhow::Result;

use super::ending::Ending;
use super::{PhaseResult, Pipeline};
use crate::model::build::cycle::AgentCall;
use crate::model::build::role_prompts::{Leeway, RolePrompts};
use crate::model::build::verdict::{self, Statement};
use crate::model::build::words::{MOST_QUESTIONS, Speech, WordsKind};
use crate::model::build::{Complaint, ComplaintKind, MOST_SPLITS, Phase, Role};
use crate::model::item::change::{BuildChange, DialogueChange};
use crate::model::prompt::escape_mentions;
use crate::model::question::{Question, QuestionKind};
use crate::model::text;
use crate::model::time::Time;
use crate::model::trouble::{Cause, Problem};
use crate::ops::agents::Called;
use crate::ops::runs;
use crate::sys::random;

struct Built {
    called: Called,
    /// What the builder ended with, if that was not finished work.
    statement: Option<Statement>,
}

impl Pipeline<'_> {
    pub(super) fn design(&mut self) -> PhaseResult {
        // Work that was here before this attempt must outlast the designer's changes.
        self.workspace.commit_leftovers()?;

        let prompt = self.prompt(|prompts| prompts.design())?;
        let needs_approval = self.needs_approval();
        let is_usable = |plan: &str| (!needs_approval || !plan.trim().is_empty()).then_some(());
        let called = self.ask(Role::Design, &prompt, is_usable)?.called;
        self.caller().accept(&called, "plan")?;
        let plan = self.keep_whole(&called, WordsKind::Plan, &called.result.answer)?;
        let question = Question::to_keep(QuestionKind::Plan, &plan, Time::now());
        self.attempt.plan = Some(plan);

        // The attempt stays in this phase, which only an approval ends.
        if needs_approval {
            return Err(Ending::Spoke(Speech::Question(question)));
        }
        Ok(Phase::Building)
    }

    pub(super) fn build(&mut self) -> PhaseResult {
        let item = &self.workspace.item;
        if let Some(run) = &item.build.run
            && run.lanes > 1
            && runs::is_live(self.ctx, &run.id)?
        {
            return self.race(run.lanes);
        }
        let prompt = self.build_prompt(self.workspace.item.build.dialogue.may_ask())?;
        let Built { called, statement } = self.have_built(Role::Build, &prompt)?;
        if let Some(stories) = verdict::smaller_stories(&called.result.answer) {
            return Err(Ending::Split(stories));
        }
        if called.result.was_denied {
            if self.workspace.change()?.paths.is_empty() {
                let reason = "the agent was denied its tools, and changed nothing";
                return Err(Ending::Problem(Problem::new(
                    called.subject(),
                    Cause::Permissions,
                    reason,
                )));
            }
            self.caller().note_success(&called)?;
        }
        match statement {
            Some(Statement::Question(text)) => self.stop_to_ask(&text),
            Some(Statement::Report(text)) => Err(Ending::Spoke(Speech::Report(text))),
            None => Ok(Phase::Gating),
        }
    }

    pub(super) fn fix(&mut self) -> PhaseResult {
        let complaint = self.attempt.complaint.clone().unwrap_or_default();
        if let Some(other) = complaint.conflicts_with.clone() {
            return self.resolve_conflict(complaint, &other);
        }
        // Feedback on a pull request may call for words alone. A failed gate never does.
        let may_report = self.attempt.feedback.is_some() && self.attempt.repairs == 0;
        let may_ask = self.workspace.item.build.dialogue.may_ask();
        match self.have_fixed(&complaint, Leeway { may_ask, may_report, may_split: false })? {
            Some(Statement::Question(text)) => self.stop_to_ask(&text),
            Some(Statement::Report(text))
                if may_report
                    && self.workspace.item.build.pushed == Some(self.workspace.tip()?) =>
            {
                Err(Ending::Spoke(Speech::Report(text)))
            }
            Some(Statement::Report(_)) | None => Ok(Phase::Gating),
        }
    }

    /// The answer has this phase done again. Work that stopped at one question too many is
    /// unfinished, so it goes back rather than to the gates.
    fn stop_to_ask(&mut self, text: &str) -> PhaseResult {
        if self.workspace.item.build.dialogue.may_ask() {
            let question = Question::to_keep(QuestionKind::Message, text, Time::now());
            return Err(Ending::Spoke(Speech::Question(question)));
        }
        let summary =
            format!("the agent asked more than {MOST_QUESTIONS} questions, and must decide");
        self.send_back(Complaint::new(ComplaintKind::NoChange, summary).showing(text))
    }

    /// The agent resolves a merge of `other`. If it leaves conflicts, the merge is given up.
    fn resolve_conflict(&mut self, complaint: Complaint, other: &str) -> PhaseResult {
        let git = self.workspace.git.clone();
        let before = self.workspace.tip()?;
        if !git.is_merging()? {
            self.workspace.reset_to(&before)?;
        }
        let conflicted: Vec<String> =
            git.begin_merge(other)?.iter().map(|path| path.display().to_string()).collect();
        let summary = format!(
            "{}. A merge of the base is under way in the worktree: resolve the conflicts in these \
             files, keeping the intent of both sides",
            complaint.summary
        );
        let conflict = Complaint::new(complaint.kind, summary).showing(conflicted.join("\n"));
        self.have_fixed(&conflict, Leeway::default())?;
        if !git.unresolved()?.is_empty() || !git.new_conflict_markers(other)?.is_empty() {
            self.workspace.reset_to(&before)?;
            return self.send_back(complaint);
        }
        // A later rebase would drop the merge, and its resolutions with it.
        let has_merges = git.count(&["--merges", &format!("{other}..HEAD")])? > 0;
        if has_merges && git.is_ancestor(other, "HEAD")? {
            self.workspace.squash(&[other.into()])?;
        }
        Ok(Phase::Gating)
    }

    fn have_fixed(
        &mut self,
        complaint: &Complaint,
        leeway: Leeway,
    ) -> PhaseResult<Option<Statement>> {
        let prompt = self.prompt(|prompts| prompts.fix(&self.rules(), complaint, leeway))?;
        Ok(self.have_built(Role::Fix, &prompt)?.statement)
    }

    /// Has a builder work, and commits what it leaves.
    fn have_built(&mut self, role: Role, prompt: &str) -> PhaseResult<Built> {
        let messages = self.workspace.item.build.dialogue.messages.len();
        let answer = self.ask(role, prompt, |_| Some(()))?;
        self.caller().accept(&answer.called, AgentCall::FINISHED)?;
        if self.workspace.item.build.builder.as_ref() != Some(&answer.agent.name) {
            self.change_builder(answer.agent.name)?;
        }
        let statement = self.keep_builders_words(&answer.called)?;
        self.workspace.commit_leftovers()?;
        self.workspace.change_item(DialogueChange::Read(messages))?;
        Ok(Built { called: answer.called, statement })
    }

    pub(super) fn change_builder(&mut self, agent: String) -> Result<()> {
        self.workspace.change_item(BuildChange::BuilderChanged(agent.clone()))?;
        self.update_cycle(|cycle| cycle.agent = agent)
    }

    pub(super) fn build_prompt(&self, may_ask: bool) -> Result<String> {
        let build = &self.workspace.item.build;
        let leeway = Leeway { may_ask, may_report: true, may_split: build.splits < MOST_SPLITS };
        self.prompt(|prompts| prompts.build(&self.rules(), build.previous_failure.as_ref(), leeway))
    }

    /// Each prompt has a fence of its own.
    pub(super) fn prompt(&self, compose: impl FnOnce(&RolePrompts) -> String) -> Result<String> {
        let plan = self.attempt.plan.as_deref();
        let dialogue = &self.workspace.item.build.dialogue;
        Ok(compose(&RolePrompts { prompts: &self.prompts, plan, dialogue, nonce: &random::hex()? }))
    }

    /// What the gates will hold a builder to, a line each.
    fn rules(&self) -> Vec<String> {
        let workspace = &self.workspace;
        let settings = &workspace.settings().build;
        let gates = settings.gates.iter().map(String::as_str).collect();
        let protected = settings.protect.iter().map(|glob| glob.as_str()).collect();
        let scope = workspace.item.tags.scope.iter().map(String::as_str).collect();
        let backlog = Vec::from_iter(self.ctx.config.backlog(&workspace.repo));
        let mut rules = Vec::new();
        for (what, list) in [
            ("These must pass on what you commit", gates),
            ("Change nothing that these match", protected),
            ("Change only what these match", scope),
            ("Leave the statuses in this file to us", backlog),
        ] {
            if !list.is_empty() {
                let rule = text::one_line(&format!("{what}: `{}`", list.join("`, `")));
                rules.push(escape_mentions(&rule, char::is_alphanumeric));
            }
        }
        rules
    }
}
