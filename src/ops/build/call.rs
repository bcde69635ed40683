//! One headless call of an agent: its slot, its environment, its sandbox, and the records of it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;

use super::{breaker, runs};
use crate::audit::Record;
use crate::config::AgentSpec;
use crate::config::values::{Action, Step};
use crate::model::build::Role;
use crate::model::build::blame::Cause;
use crate::model::build::cycle::{AgentCall, CallState};
use crate::model::build::verdict::Verdict;
use crate::model::item::{Checkout, Item};
use crate::model::names::Named;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::model::{naming, text};
use crate::ops::Ctx;
use crate::ports::agent::headless::{self, CallResult, Failure, ToolCall};
use crate::ports::agent::{self, Request};
use crate::ports::environment::Environment;
use crate::ports::sandbox::Sandbox;
use crate::store::sessions::Session;
use crate::sys::job::Job;
use crate::sys::lock::Lock;
use crate::sys::process::ProcessSet;
use crate::sys::{files, random, wait};

/// Where, and on whose behalf, agents are called.
pub struct Stage<'a> {
    pub ctx: &'a Ctx,
    pub repo: &'a Repo,
    pub item: &'a Item,
    pub checkout: &'a Checkout,
    pub cycle_id: Option<i64>,
    pub session_id: &'a str,
    pub sandbox: &'a Sandbox,
    pub show: &'a dyn Fn(&str),
}

pub struct Called {
    pub result: CallResult,
    pub record: AgentCall,
}

/// Marks all that one call or gate starts, so that none of it outlives that.
const MARK: &str = "RA_CALL";

impl Stage<'_> {
    /// Runs something that an agent wrote or drives: without our GitHub token, and in the sandbox.
    pub fn confined<T>(
        &self,
        mut environment: Environment,
        program: &Path,
        run: impl FnOnce(Command) -> Result<T>,
    ) -> Result<T> {
        let mark = random::hex()?;
        self.ctx.ports.withhold_github(&mut environment);
        environment.set(Session::MARK, self.session_id);
        environment.set(MARK, &mark);
        let link = |step: &Step| {
            if let Action::Link(path) = &step.action {
                Some(self.repo.path.join(path))
            } else {
                None
            }
        };
        let linked: Vec<PathBuf> =
            self.ctx.config.post_create(&self.repo.key).iter().filter_map(link).collect();
        let result = run(environment.give(self.sandbox.command(
            program,
            &self.checkout.path,
            &self.repo.path,
            &linked,
        )?));
        ProcessSet { mark: Some(format!("{MARK}={mark}")), ..ProcessSet::default() }.end()?;
        result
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
        runs::lease(ctx, self.item, &spec, true, self.sandbox.is_there())?;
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
        runs::lease(ctx, self.item, &spec, false, self.sandbox.is_there())?;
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
        let config = &self.ctx.config;
        let kind = agent::named(&spec.kind)?;
        let settings = config.of(&self.repo.key);
        let folder = config.state.session(self.session_id);
        let conversation = random::uuid()?;
        let prompt_file = folder.0.join(format!("{role}-{}.md", &conversation[..8]));
        files::replace(&prompt_file, prompt)?;
        let mut environment = Environment::for_item(config, self.item, self.checkout);
        environment.add(&spec.section.env);
        environment.set("RA_PROMPT_FILE", &prompt_file);
        environment.set("RA_ROLE", role.name());
        let program = match agent::locate(spec, &environment) {
            Ok(program) => program,
            Err(message) => {
                return Ok(CallResult {
                    failure: Some(Failure {
                        cause: Cause::MissingBinary,
                        message,
                        resets_at: None,
                    }),
                    ..CallResult::default()
                });
            }
        };
        let name = format!("ra-{}", self.item);
        let permission_mode = settings.worker.permission_mode;
        let worktree = &self.checkout.path;
        let request = Request {
            spec,
            conversation: &conversation,
            is_resumed: false,
            name: &name,
            permission_mode,
            prompt,
            prompt_file: &prompt_file,
            worktree,
        };
        let invocation = kind.headless(&request, matches!(role, Role::Review | Role::Design))?;
        let mut tool_calls = files::open_appending(&folder.tool_calls())?;
        let input = if invocation.reads_prompt { kind.escaped(prompt) } else { String::new() };
        self.confined(environment, &program, |mut command| {
            command.args(&spec.arguments).args(&invocation.arguments);
            let job = Job {
                input: input.as_bytes(),
                idle_timeout: *settings.build.idle_timeout_seconds,
                ..Job::new(command, *settings.build.timeout_seconds)
            };
            let mut show = |shown: Result<ToolCall, &str>| {
                let line = match shown {
                    Ok(ToolCall::Edit(path)) => format!(
                        "edit {}",
                        Path::new(&path)
                            .strip_prefix(worktree)
                            .unwrap_or(Path::new(&path))
                            .display()
                    ),
                    Ok(ToolCall::Tool(call)) => call,
                    Err(line) => {
                        (self.show)(line);
                        return Ok(());
                    }
                };
                let line = text::one_line(text::head(&self.ctx.log.scrub(&line), 300));
                (self.show)(&line);
                writeln!(tool_calls, "{line}")
            };
            headless::run(kind, job, &mut show).with_context(|| format!("cannot run {}", spec.name))
        })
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
        sandbox: &Sandbox::find(),
        show: &|_| {},
    };
    let verdict = stage.first_verdict(prompt, read);
    git.remove_worktree(&checkout.path)?;
    verdict
}
