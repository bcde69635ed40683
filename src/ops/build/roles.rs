//! The phases in which an agent works: designing, building, fixing and reviewing.

use serde_json::json;

use super::call::Called;
use super::ending::Ending;
use super::{Pipeline, Step, integrity};
use crate::audit::Record;
use crate::model::build::blame::Cause;
use crate::model::build::casting::Candidate;
use crate::model::build::role_prompts::RolePrompts;
use crate::model::build::verdict::{self, Verdict};
use crate::model::build::{Complaint, MOST_SPLITS, Phase, ReviewPolicy, Role};
use crate::model::item::HoldReason;
use crate::model::queue::Hold;
use crate::model::text;
use crate::sys::random;

impl Pipeline<'_> {
    pub(super) fn brief(&self, compose: impl FnOnce(&RolePrompts) -> String) -> Step<String> {
        Ok(compose(&RolePrompts {
            prompts: &self.prompts,
            plan: self.attempt.plan.as_deref(),
            nonce: &random::hex()?,
        }))
    }

    pub(super) fn rules(&self) -> Vec<String> {
        let build = &self.settings.build;
        let rule = |what: &str, list: Vec<&str>| {
            (!list.is_empty()).then(|| format!("{what}: `{}`", list.join("`, `")))
        };
        let rules = [
            rule(
                "These must pass on what you commit",
                build.gates.iter().map(String::as_str).collect(),
            ),
            rule(
                "Change nothing that these match",
                build.protect.iter().map(|glob| glob.as_str()).collect(),
            ),
            rule(
                "Change only what these match",
                self.item.tags.scope.iter().map(String::as_str).collect(),
            ),
            rule(
                "Leave the statuses in this file to us",
                self.ctx.config.backlog(&self.repo).into_iter().collect(),
            ),
        ];
        rules
            .into_iter()
            .flatten()
            .map(|rule| {
                crate::model::prompt::escape_mentions(&text::one_line(&rule), char::is_alphanumeric)
            })
            .collect()
    }

    /// Asks one agent after another until `take` makes something of an answer.
    fn ask<T>(
        &mut self,
        role: Role,
        prompt: &str,
        mut take: impl FnMut(&mut Self, &Candidate, &Called) -> Step<Option<T>>,
    ) -> Step<T> {
        let mut cast = self.ctx.view().cast(&self.item, role)?;
        if matches!(role, Role::Build | Role::Fix) {
            cast.sort_by_key(|agent| Some(&agent.name) != self.item.build.builder.as_ref());
        }
        let mut last = None;
        let only_reads = matches!(role, Role::Review | Role::Design);
        for agent in &cast {
            if let Some(reason) = self.ctx.view().overspend(&self.item)? {
                return Err(Ending::Wait(HoldReason { hold: Hold::Budget, reason }));
            }
            if self.ctx.view().roster()?.suspension(&agent.name).is_some() {
                continue;
            }
            let before = integrity::before_call(self)?;
            let called = self.stage().call(role, &agent.name, prompt)?;
            self.check_integrity()?;
            integrity::report_leaks(self, before)?;
            if only_reads {
                self.drop_changes()?;
            }
            match called.result.failure.clone() {
                Some(failure) if failure.cause.suspends() => {}
                Some(failure) if only_reads => {
                    last = Some((failure.cause, format!("{}: {}", agent.name, failure.message)))
                }
                Some(failure) => {
                    return Err(Ending::OutsideFailure(
                        failure.cause,
                        format!("{}: {}", agent.name, failure.message),
                    ));
                }
                None => match take(self, agent, &called)? {
                    Some(taken) => return Ok(taken),
                    None => {
                        last = Some((
                            Cause::UnreadableReview,
                            format!("the answer of {} could not be read", agent.name),
                        ))
                    }
                },
            }
        }
        let nobody = || {
            Ending::Wait(HoldReason {
                hold: Hold::NoAgent,
                reason: format!("no agent can {role} now; see `robot-army agents`"),
            })
        };
        Err(last.map_or_else(nobody, |(cause, reason)| Ending::OutsideFailure(cause, reason)))
    }

    /// Back to what the gates passed or, before any build, to where the work began.
    fn drop_changes(&self) -> Step<()> {
        Ok(self.put_back(self.attempt.gated.as_ref().unwrap_or(&self.checkout.base_commit))?)
    }

    pub(super) fn design(&mut self) -> Step {
        // Work that was here before this attempt must outlast the designer's changes.
        self.commit_leftovers()?;
        self.attempt.gated = Some(self.git.head()?);
        let prompt = self.brief(|role_prompts| role_prompts.design())?;
        let plan = self.ask(Role::Design, &prompt, |this, _, called| {
            this.stage().accept(called, "plan")?;
            Ok(Some(this.ctx.log.scrub(text::tail(
                called.result.answer.trim(),
                crate::model::prompt::LONGEST_TEXT,
            ))))
        })?;
        (self.attempt.plan, self.attempt.gated) = (Some(plan), None);
        Ok(Phase::Building)
    }

    /// Has a builder work, and commits what it leaves. Gives its answer, and whether it was denied
    /// a tool.
    fn work(&mut self, role: Role, prompt: &str) -> Step<(String, bool)> {
        self.ask(role, prompt, |this, agent, called| {
            this.stage().accept(called, "finished")?;
            if this.item.build.builder.as_ref() != Some(&agent.name) {
                this.item = this.ctx.store.update_item(this.item.id, |item| {
                    item.build.builder = Some(agent.name.clone())
                })?;
                this.update_cycle(|cycle| cycle.agent = agent.name.clone())?;
            }
            Ok(Some((called.result.answer.clone(), called.result.was_denied)))
        })
    }

    pub(super) fn commit_leftovers(&self) -> Step<()> {
        let message = format!(
            "{}\n\nWhat the agent left uncommitted on {}.",
            text::one_line(&self.item.title),
            self.item
        );
        Ok(self.git.commit_leftovers(&self.checkout.branch, &self.brought(), &message)?)
    }

    pub(super) fn build_brief(&self) -> Step<String> {
        self.brief(|role_prompts| {
            role_prompts.build(
                &self.rules(),
                self.item.build.previous_failure.as_ref(),
                self.item.build.splits < MOST_SPLITS,
            )
        })
    }

    pub(super) fn build(&mut self) -> Step {
        if self.ctx.view().live_run(&self.item)?.is_some_and(|run| run.lanes > 1) {
            return self.race();
        }
        let (answer, was_denied) = self.work(Role::Build, &self.build_brief()?)?;
        self.commit_leftovers()?;
        match verdict::smaller_stories(&answer) {
            Some(stories) => Err(Ending::Split(stories)),
            None if was_denied && self.change()?.paths.is_empty() => Err(Ending::OutsideFailure(
                Cause::Permissions,
                "the agent was denied its tools, and changed nothing".into(),
            )),
            None => Ok(Phase::Gating),
        }
    }

    pub(super) fn fix(&mut self) -> Step {
        let mut complaint = self.attempt.complaint.clone().unwrap_or_default();
        let conflict = complaint.conflicts_with.clone().zip(self.attempt.gated.clone());
        let conflicted = conflict
            .as_ref()
            .map(|(base, _)| self.git.begin_merge(base))
            .transpose()?
            .unwrap_or_default();
        if conflict.is_some() {
            complaint.summary += ". A merge of the base is under way in the worktree: resolve the \
                                  conflicts in these files, keeping the intent of both sides";
            complaint.evidence = conflicted.join("\n");
        }
        self.work(
            Role::Fix,
            &self.brief(|role_prompts| role_prompts.fix(&self.rules(), &complaint))?,
        )?;
        self.commit_leftovers()?;
        match conflict {
            Some((_, before)) if self.git.has_markers(&conflicted)? => {
                self.put_back(&before)?;
                return self.complain(self.attempt.complaint.clone().unwrap_or_default());
            }
            // A later rebase would drop the merge, and its resolutions with it.
            Some((base, _))
                if self.git.count(&["--merges", &format!("{base}..HEAD")])? > 0
                    && self.git.is_ancestor(&base, "HEAD")? =>
            {
                self.git.squash(&base, &text::one_line(&self.item.title))?;
            }
            _ => {}
        }
        Ok(Phase::Gating)
    }

    pub(super) fn review(&mut self) -> Step {
        // A reviewer that was killed has not had its changes dropped.
        self.drop_changes()?;
        let base = self.git.upstream(self.base());
        let diff = format!("$ git diff {base}...HEAD\n{}", self.git.diff(&base, "HEAD")?);
        let prompt = self.brief(|role_prompts| role_prompts.review(&diff))?;
        let policy = self.settings.build.review;
        let builders_family = self
            .item
            .build
            .builder
            .as_ref()
            .map(|name| self.ctx.config.agent(name, self.settings).family);
        let (reviewer, verdict) = self.ask(Role::Review, &prompt, |this, agent, called| {
            let Some(verdict) = Verdict::of_review(&called.result.answer) else { return Ok(None) };
            let word = if verdict.blocks() { "block" } else { "ship" };
            this.stage().accept(called, word)?;
            let fallback = (Some(&agent.family) == builders_family.as_ref()
                && policy == ReviewPolicy::Auto)
                .then_some("no reviewer of another family gave a verdict");
            let detail = json!({
                "agent": agent.name,
                "verdict": word,
                "findings": verdict.findings.len(),
                "fallback": fallback,
            });
            this.ctx.log.event(Record::new("build.review").item(this.item.id).with(detail))?;
            let caveat = fallback.map_or("", |_| " (a fallback to the builder's own family)");
            Ok(Some((format!("{}{caveat}", agent.name), verdict)))
        })?;
        if verdict.blocks() {
            return self.complain(Complaint {
                cause: "review".into(),
                summary: "the review blocks it".into(),
                evidence: verdict.listing(),
                conflicts_with: None,
            });
        }
        self.attempt.review =
            Some(self.ctx.log.scrub(&format!("{reviewer} says ship.\n{}", verdict.listing())));
        Ok(Phase::Merging)
    }
}
