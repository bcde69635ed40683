//! One headless call of an agent: its slot, and the records of it. The call is stored before it
//! begins, so one that is killed is still counted.

mod review;

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

pub use self::review::{ReviewRequest, Reviewed, review_at_base};
use super::Ctx;
use super::runs::{self, CallEvent};
use super::trouble::{self, streak};
use crate::audit::Record;
use crate::config::AgentSpec;
use crate::model::build::Role;
use crate::model::build::cycle::{AgentCall, CallState, Tokens, Usage};
use crate::model::id::{CycleId, RunId};
use crate::model::text;
use crate::model::time::Time;
use crate::model::trouble::{Blame, Cause, Part, Problem, Subject};
use crate::ports::agent;
use crate::ports::agent::headless::{CallResult, Output, ToolCall};
use crate::ports::spawn::{Opening, Workplace};
use crate::sys::lock::Lock;
use crate::sys::{files, random, wait};

const LONGEST_TOOL_CALL_SHOWN: usize = 300;

/// Where, and on whose behalf, agents are called.
pub struct Caller<'a> {
    pub ctx: &'a Ctx,
    pub place: Workplace<'a>,
    /// Names the folder of its prompts, and marks its processes.
    pub session_id: &'a str,
    pub cycle_id: Option<CycleId>,
    pub run_id: Option<&'a RunId>,
    /// The lane of a race that calls.
    pub lane: Option<u32>,
    /// How many strikes the work has had.
    pub strikes: usize,
    pub show: &'a dyn Fn(&str),
}

pub struct Called {
    pub result: CallResult,
    record: AgentCall,
}

impl Called {
    pub fn agent(&self) -> &str {
        &self.record.agent
    }

    pub fn role(&self) -> Role {
        self.record.role
    }

    pub fn subject(&self) -> Subject {
        Part::Agent.of(&self.record.agent)
    }

    /// How the call failed, if it did.
    pub fn problem(&self) -> Option<Problem> {
        let failure = self.result.failure.as_ref()?;
        let problem = Problem::new(self.subject(), failure.cause, &failure.message);
        Some(Problem { resets_at: failure.resets_at, ..problem })
    }
}

impl Caller<'_> {
    /// Waits for a slot of the agent's. A failure that is plainly the agent's is raised as its
    /// trouble here.
    pub fn call(&self, role: Role, agent: &str, prompt: &str) -> Result<Called> {
        let ctx = self.ctx;
        let spec = ctx.config.agent(agent, ctx.config.of(&self.place.repo.key));
        let _slot = self.take_slot(&spec)?;
        let start = Instant::now();
        let conversation = &random::uuid()?;
        let mut record = AgentCall {
            // So that its transcript is found if we are killed.
            result: Some(AgentCall::result_naming(conversation)),
            cycle_id: self.cycle_id,
            item_id: self.place.item_id,
            repo_key: self.place.repo.key.clone(),
            role,
            agent: agent.into(),
            lane: self.lane,
            started_at: Time::now(),
            ..AgentCall::default()
        };
        ctx.store.save_call(&mut record)?;
        (self.show)(&format!("{role}: {agent}"));
        self.note_in_run(&spec, CallEvent::Began)?;

        let mut result = self.run(role, &spec, Opening { conversation, prompt })?;
        // An agent reports what it has used only when it ends by itself.
        if result.usage.tokens == Tokens::default() && result.usage.cost_usd.is_none() {
            let worktree = &self.place.checkout.path;
            let usage = agent::kind_of(&spec).usage(conversation, worktree, record.started_at)?;
            result.usage = Usage { model: usage.model.or(result.usage.model), ..usage };
        }

        record.ms = start.elapsed().as_millis() as i64;
        record.account(spec.priced(result.usage.clone()));
        record.state =
            if result.failure.is_some() { CallState::Failed } else { CallState::Returned };
        record.result = result.failure.as_ref().map(|failure| failure.cause.to_string());
        ctx.store.save_call(&mut record)?;
        self.note_in_run(&spec, CallEvent::Ended)?;
        self.transcribe(&record, prompt, &result)?;
        let called = Called { result, record };
        if let Some(problem) = called.problem() {
            (self.show)(&format!("{agent} failed ({}): {problem}", problem.cause));
            // A call fails for its tools only if the agent's program says that it cannot allow
            // them, which every item would meet.
            if problem.cause.blame() == Blame::Outside || problem.cause == Cause::Permissions {
                self.suspend(problem)?;
            }
        } else if !called.result.was_denied {
            self.note_success(&called)?;
        }
        Ok(called)
    }

    /// Whether the agent has no trouble, or this call is to be the probe of it.
    pub fn may_call(&self, agent: &str) -> Result<bool> {
        trouble::may_work_with(self.ctx, &Part::Agent.of(agent), self.place.item_id)
    }

    /// The call shows that its agent works.
    pub fn note_success(&self, called: &Called) -> Result<()> {
        streak::note_success(self.ctx, &called.subject(), called.record.started_at)
    }

    fn suspend(&self, problem: Problem) -> Result<()> {
        let ctx = self.ctx;
        let subject = problem.subject.clone();
        let mut detail = problem.for_the_log();
        ctx.store.write(|| {
            if problem.cause != Cause::UsageLimit {
                ctx.log.event(Record::new("build.failure").with(detail.clone()))?;
            }
            trouble::raise(ctx, problem)?;
            detail["until"] = json!(ctx.store.trouble(&subject)?.map(|trouble| trouble.next_try()));
            ctx.log.event(Record::new("agent.suspended").entity("agent", subject.name).with(detail))
        })
    }

    /// A probe may take an hour. That it uses a tool shows already that the agent can be reached.
    fn note_tool_call(&self, agent: &str, began: Time) -> Result<()> {
        let subject = Part::Agent.of(agent);
        match self.ctx.store.trouble(&subject)? {
            Some(trouble) if trouble.cause.blame() == Blame::Outside => {
                streak::note_success(self.ctx, &subject, began)
            }
            _ => Ok(()),
        }
    }

    /// Records that this call's answer is the one that counted. `result` is its word in reports.
    pub fn accept(&self, called: &Called, result: &str) -> Result<()> {
        let mut record = called.record.clone();
        record.state = CallState::Accepted;
        record.result = Some(result.into());
        self.ctx.store.save_call(&mut record)
    }

    /// `None` for an agent that has no cap.
    fn take_slot(&self, spec: &AgentSpec) -> Result<Option<Lock>> {
        let Some(&most) = spec.section.max_sessions.as_deref() else { return Ok(None) };
        let agent = text::digest(&spec.name);
        wait::until(Duration::MAX, || {
            for slot in 0..most {
                let file = self.ctx.config.state.lock(format_args!("agent-{agent}-{slot}"));
                if let Some(lock) = Lock::try_take(&file)? {
                    return Ok(Some(lock));
                }
            }
            Ok(None)
        })
    }

    fn run(&self, role: Role, spec: &AgentSpec, opening: Opening) -> Result<CallResult> {
        let record = Record::new("build.call").with(json!({"role": role, "agent": spec.name}));
        self.ctx.log.act(record, |detail| {
            let mut began = Some(Time::now());
            let show = &mut |output: Output| {
                if let Some(began) = began.take_if(|_| matches!(output, Output::ToolCall(_))) {
                    self.note_tool_call(&spec.name, began).map_err(io::Error::other)?;
                }
                self.show_output(output)
            };
            let spawner = self.ctx.ports.spawner();
            let result =
                spawner.call_agent(self.place, self.session_id, role, spec, opening, show)?;
            *detail = json!({
                "cost_usd": result.usage.cost_usd,
                "failure": result.failure.as_ref().map(|failure| failure.cause),
            });
            Ok(result)
        })
    }

    /// A tool call is also kept, a line each, for `watch`.
    fn show_output(&self, output: Output) -> io::Result<()> {
        let line = match output {
            Output::Line(line) => {
                (self.show)(line);
                return Ok(());
            }
            Output::ToolCall(ToolCall::Tool(call)) => call,
            Output::ToolCall(ToolCall::Edit(path)) => {
                let path = Path::new(&path);
                let short = path.strip_prefix(&self.place.checkout.path).unwrap_or(path);
                format!("{}{}", ToolCall::EDIT_PREFIX, short.display())
            }
        };
        let line = self.ctx.log.scrub(&line);
        let line = text::one_line(text::head(&line, LONGEST_TOOL_CALL_SHOWN));
        (self.show)(&line);
        let file = self.ctx.config.state.session(self.session_id).tool_calls();
        files::open_appending(&file)?.write_all(format!("{line}\n").as_bytes())
    }

    fn note_in_run(&self, agent: &AgentSpec, event: CallEvent) -> Result<()> {
        match self.run_id {
            Some(id) => runs::note_call(self.ctx, id, &self.place.repo.key, agent, event),
            None => Ok(()),
        }
    }

    fn transcribe(&self, call: &AgentCall, prompt: &str, result: &CallResult) -> Result<()> {
        let ctx = self.ctx;
        let Some(run_id) = self.run_id else { return Ok(()) };
        let place = &self.place;
        let ticket =
            runs::ticket_name(ctx, run_id, place.item_id, &place.repo.key, place.reference)?;
        let Some(ticket) = ticket else { return Ok(()) };
        let role = match call.role {
            Role::Build => "builder",
            Role::Fix => "fixer",
            Role::Review => "reviewer",
            Role::Design => "designer",
        };
        let mut line = json!({
            "ts": Time::now(),
            "model": call.model.as_ref().unwrap_or(&call.agent),
            "agent": call.agent,
            "cwd": self.place.checkout.path,
            "strike": self.strikes + 1,
            "ms": call.ms,
            "prompt": prompt,
            "output": ctx.log.scrub(&String::from_utf8_lossy(&result.output)),
            "ok": result.failure.is_none(),
            "role": role,
        });
        if let Some(failure) = &result.failure {
            line["kind"] = json!(failure.cause);
            line["error"] = json!(ctx.log.scrub(&failure.message));
        }
        runs::append_to_transcript(ctx, run_id, &ticket, &line)
    }
}
