//! One headless call of an agent: its slot, its environment, its sandbox, and the records of it.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::{breaker, runs};
use crate::audit::Record;
use crate::config::AgentSpec;
use crate::model::build::Role;
use crate::model::build::cycle::{AgentCall, CallState};
use crate::model::build::verdict::Verdict;
use crate::model::item::{Checkout, Item};
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::model::{naming, text};
use crate::ops::Ctx;
use crate::ports::agent::headless::{CallResult, ToolCall};
use crate::ports::spawn::{Output, Workplace};
use crate::sys::lock::Lock;
use crate::sys::{files, random, wait};

/// Where, and on whose behalf, agents are called.
pub struct Stage<'a> {
    pub ctx: &'a Ctx,
    pub repo: &'a Repo,
    pub item: &'a Item,
    pub checkout: &'a Checkout,
    pub cycle_id: Option<i64>,
    pub session_id: &'a str,
    pub show: &'a dyn Fn(&str),
}

pub struct Called {
    pub result: CallResult,
    pub record: AgentCall,
}

impl Stage<'_> {
    pub fn place(&self) -> Workplace<'_> {
        let item_id = (self.item.id != 0).then_some(self.item.id);
        Workplace {
            repo: self.repo,
            item_id,
            reference: &self.item.reference,
            checkout: self.checkout,
        }
    }

    /// An agent that turns out to be of no use is suspended here.
    pub fn call(&self, role: Role, name: &str, prompt: &str) -> Result<Called> {
        let ctx = self.ctx;
        let spec = self.ctx.config.agent(name, self.ctx.config.of(&self.repo.key));
        let (_slot, start) = (self.slot(&spec)?, Instant::now());
        let item_id = Some(self.item.id).filter(|id| *id != 0);
        let repo_key = self.repo.key.clone();
        let mut record = AgentCall {
            cycle_id: self.cycle_id,
            item_id,
            repo_key,
            role,
            agent: name.into(),
            started_at: Time::now(),
            ..AgentCall::default()
        };
        record.id = ctx.store.save_call(&record)?;
        (self.show)(&format!("{role}: {name}"));
        runs::lease(ctx, self.item, &spec, true, ctx.ports.spawner().is_sandboxed())?;
        let result = ctx.log.act(
            Record::new("build.call").with(json!({"role": role, "agent": name})),
            |detail| {
                let result = self.run(role, &spec, prompt)?;
                *detail = json!({
                    "cost_usd": result.usage.cost_usd,
                    "failure": result.failure.as_ref().map(|failure| failure.cause),
                });
                Ok(result)
            },
        )?;
        record.ms = start.elapsed().as_millis() as i64;
        record.account(spec.priced(result.usage.clone()));
        (record.state, record.result) =
            result.failure.as_ref().map_or((CallState::Returned, None), |failure| {
                (CallState::Failed, Some(failure.cause.to_string()))
            });
        ctx.store.save_call(&record)?;
        runs::lease(ctx, self.item, &spec, false, ctx.ports.spawner().is_sandboxed())?;
        runs::transcribe(ctx, self.item, &self.checkout.path, &record, prompt, &result)?;
        if let Some(failure) = &result.failure {
            (self.show)(&format!("{name} failed ({}): {}", failure.cause, failure.message));
            if failure.cause.suspends() {
                breaker::suspend(ctx, self.item, name, failure)?;
            }
        }
        Ok(Called { result, record })
    }

    /// Asks each reviewer in turn until one gives a verdict that can be read.
    fn first_verdict(
        &self,
        prompt: &str,
        read: fn(&str) -> Option<Verdict>,
    ) -> Result<Option<(String, Verdict)>> {
        for agent in self.ctx.view().cast(self.item, Role::Review)? {
            if self.ctx.view().roster()?.suspension(&agent.name).is_none()
                && let called = self.call(Role::Review, &agent.name, prompt)?
                && let Some(verdict) =
                    read(&called.result.answer).filter(|_| called.result.failure.is_none())
            {
                self.accept(&called, &verdict.verdict)?;
                return Ok(Some((agent.name, verdict)));
            }
        }
        Ok(None)
    }

    /// Records that this call's answer is the one that counted.
    pub fn accept(&self, called: &Called, result: &str) -> Result<()> {
        self.ctx
            .store
            .save_call(&AgentCall {
                state: CallState::Accepted,
                result: Some(result.into()),
                ..called.record.clone()
            })
            .map(drop)
    }

    fn slot(&self, spec: &AgentSpec) -> Result<Option<Lock>> {
        let Some(most) = spec.section.max_sessions.as_deref() else { return Ok(None) };
        let path = |slot: usize| {
            self.ctx.config.state.lock(format_args!("agent-{}-{slot}", text::digest(&spec.name)))
        };
        Ok(wait::until(Duration::MAX, || {
            (0..*most).find_map(|slot| Lock::try_take(&path(slot)).transpose()).transpose()
        })?)
    }

    fn run(&self, role: Role, spec: &AgentSpec, prompt: &str) -> Result<CallResult> {
        let worktree = &self.checkout.path;
        let folder = self.ctx.config.state.session(self.session_id);
        let mut tool_calls = files::open_appending(&folder.tool_calls())?;
        let mut show = |shown: Output| {
            let line = match shown {
                Output::ToolCall(ToolCall::Edit(path)) => format!(
                    "edit {}",
                    Path::new(&path).strip_prefix(worktree).unwrap_or(Path::new(&path)).display()
                ),
                Output::ToolCall(ToolCall::Tool(call)) => call,
                Output::Line(line) => {
                    (self.show)(line);
                    return Ok(());
                }
            };
            let line = text::one_line(text::head(&self.ctx.log.scrub(&line), 300));
            (self.show)(&line);
            writeln!(tool_calls, "{line}")
        };
        self.ctx.ports.spawner().call_agent(
            self.place(),
            self.session_id,
            role,
            spec,
            prompt,
            &mut show,
        )
    }
}

/// Has a reviewer that stands in a scratch checkout of the base answer a prompt.
pub fn review_at_base(
    ctx: &Ctx,
    repo: &Repo,
    subject: &Item,
    prompt: &str,
    read: fn(&str) -> Option<Verdict>,
) -> Result<Option<(String, Verdict)>> {
    let git = ctx.ports.git(repo);
    let name = format!("review-{}", random::hex()?);
    let _alone =
        Lock::take(&ctx.config.state.lock(format_args!("scratch-{}", text::digest(&repo.key))))?;
    let path = naming::worktrees_of(&ctx.config.paths.worktree_root, &repo.key).join(".review.tmp");
    if path.exists() {
        git.remove_worktree(&path)?;
    }
    let checkout = Checkout {
        path,
        base_commit: git.base_commit(ctx.config.base(repo).0)?,
        ..Checkout::default()
    };
    git.add_scratch_worktree(&checkout)?;
    let stage = Stage {
        ctx,
        repo,
        item: subject,
        checkout: &checkout,
        cycle_id: None,
        session_id: &name,
        show: &|_| {},
    };
    let verdict = stage.first_verdict(prompt, read);
    git.remove_worktree(&checkout.path)?;
    verdict
}
