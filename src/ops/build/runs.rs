//! A run's folder: `events.jsonl`, a transcript for each item, `run.json` and `report.json`. Its
//! pipelines take turns through the lock of its events file.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use fs2::FileExt;
use serde_json::{Value, json};

use crate::audit::Record;
use crate::config::AgentSpec;
use crate::model::build::cycle::AgentCall;
use crate::model::build::run::{Report, Run};
use crate::model::build::{Phase, Role};
use crate::model::item::{Item, State};
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::agent::headless::CallResult;
use crate::sys::lock::Lock;
use crate::sys::{files, random};

/// Gives the new run's id.
pub fn create(ctx: &Ctx, repo: &Path) -> Result<String> {
    let now = Time::now();
    let run_id =
        format!("run-{}-{}", now.to_string().replace(['-', ':', 'Z'], ""), &random::hex()?[..6]);
    let run = Run {
        run_id: run_id.clone(),
        repo: repo.into(),
        started_at: now,
        updated_at: now,
        ..Run::default()
    };
    files::replace(&ctx.config.state.run(&run_id).join("run.json"), serde_json::to_vec(&run)?)?;
    Ok(run_id)
}

/// Changes `run.json`, and appends the event that the change gives, if it gives one.
pub fn change(
    ctx: &Ctx,
    run_id: &str,
    change: impl FnOnce(&mut Run) -> Result<Value>,
) -> Result<Run> {
    let folder = ctx.config.state.run(run_id);
    let mut events = files::open_appending(&folder.join("events.jsonl"))?;
    events.lock_exclusive()?;
    let mut run =
        ctx.view().run(run_id)?.unwrap_or(Run { run_id: run_id.into(), ..Run::default() });
    run.updated_at = Time::now();
    if let Value::Object(fields) = change(&mut run)? {
        let mut event = json!({"ts": run.updated_at, "runId": run_id});
        fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(name, value)| event[name] = value);
        events.write_all(format!("{event}\n").as_bytes())?;
    }
    files::replace(&folder.join("run.json"), serde_json::to_vec(&run)?)?;
    Ok(run)
}

fn change_of(ctx: &Ctx, item: &Item, work: impl FnOnce(&mut Run) -> Value) -> Result<()> {
    let open = |run: &mut Run| Ok(if run.done { Value::Null } else { work(run) });
    item.build.run.as_ref().map(|run| change(ctx, &run.id, open)).transpose().map(drop)
}

pub fn update(ctx: &Ctx, item: &Item, work: impl FnOnce(&mut Run)) -> Result<()> {
    change_of(ctx, item, |run| {
        work(run);
        Value::Null
    })
}

/// Puts an item into a phase, in its row, the log and its run.
pub fn enter(ctx: &Ctx, item: &Item, phase: Phase, detail: Option<&str>) -> Result<Item> {
    let item = ctx.store.update_item(item.id, |item| {
        (item.build.phase, item.build.phase_since) = (phase, Time::now())
    })?;
    ctx.log.event(Record::new("build.phase").item(item.id).with(json!({"to": phase})))?;
    note_phase(ctx, &item, phase, detail).map(|()| item)
}

pub fn note_phase(ctx: &Ctx, item: &Item, phase: Phase, detail: Option<&str>) -> Result<()> {
    let detail = detail.map(|detail| ctx.log.scrub(detail));
    change_of(ctx, item, |run| {
        let name = run.ticket_of(item);
        let updated_at = run.updated_at;
        let ticket = run.tickets.entry(name.clone()).or_default();
        let from = ticket.phase.replace(phase);
        (ticket.item_id, ticket.strikes, ticket.updated_at) =
            (item.id, item.build.strikes, updated_at);
        (ticket.model, ticket.detail) = (item.build.builder.clone(), detail.clone());
        json!({
            "type": "phase",
            "ticket": name,
            "to": (from != Some(phase)).then_some(phase),
            "from": from,
            "detail": detail,
            "model": ticket.model,
            "strikes": ticket.strikes,
        })
    })
}

pub fn strike(ctx: &Ctx, item: &Item, error: &str) -> Result<()> {
    change_of(ctx, item, |run| {
        json!({
            "type": "strike",
            "ticket": run.ticket_of(item),
            "model": item.build.builder,
            "error": error,
            "strikes": item.build.strikes,
        })
    })
}

/// Notes that a call of an agent begins or ends.
pub fn lease(
    ctx: &Ctx,
    item: &Item,
    agent: &AgentSpec,
    begins: bool,
    sandboxed: bool,
) -> Result<()> {
    change_of(ctx, item, |run| {
        run.sandboxed |= sandboxed;
        let pool = run.pools.entry(agent.name.clone()).or_default();
        pool.cap = agent.section.max_sessions.as_deref().copied();
        pool.requests += usize::from(begins);
        pool.in_flight = if begins { pool.in_flight + 1 } else { pool.in_flight.saturating_sub(1) };
        json!({"type": "pool", "pools": run.pools})
    })
}

pub fn transcribe(
    ctx: &Ctx,
    item: &Item,
    folder: &Path,
    call: &AgentCall,
    prompt: &str,
    result: &CallResult,
) -> Result<()> {
    let Some(run) =
        item.build.run.as_ref().map(|run| ctx.view().run(&run.id)).transpose()?.flatten()
    else {
        return Ok(());
    };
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
        "cwd": folder,
        "strike": item.build.strikes + 1,
        "ms": call.ms,
        "prompt": prompt,
        "output": ctx.log.scrub(&String::from_utf8_lossy(&result.output)),
        "ok": result.failure.is_none(),
        "role": role,
    });
    if let Some(failure) = &result.failure {
        (line["kind"], line["error"]) =
            (json!(failure.cause), json!(ctx.log.scrub(&failure.message)));
    }
    let file = ctx
        .config
        .state
        .run(&run.run_id)
        .join(format!("{}.jsonl", run.ticket_of(item).replace('/', "-")));
    Ok(files::open_appending(&file)?.write_all(format!("{line}\n").as_bytes())?)
}

/// Whoever is last to leave a run that no `go` drives writes its report.
pub fn finish_if_over(ctx: &Ctx, item: &Item) -> Result<()> {
    let Some(run) = &item.build.run else { return Ok(()) };
    if !Lock::is_held(&ctx.config.state.lock(&run.id))? && !is_busy(ctx, &run.id)? {
        finish(ctx, &run.id)?;
    }
    Ok(())
}

pub fn is_busy(ctx: &Ctx, run_id: &str) -> Result<bool> {
    Ok(ctx
        .store
        .items(&[State::Dispatching, State::Active])?
        .iter()
        .any(|item| item.is_in_run(run_id)))
}

pub fn finish(ctx: &Ctx, run_id: &str) -> Result<Report> {
    let run = change(ctx, run_id, |run| {
        if std::mem::replace(&mut run.done, true) {
            return Ok(Value::Null);
        }
        run.report = Some(run.summary());
        files::replace(
            &ctx.config.state.run(run_id).join("report.json"),
            serde_json::to_vec(&run.report)?,
        )?;
        Ok(json!({"type": "report", "done": true, "report": run.report}))
    })?;
    Ok(run.summary())
}
