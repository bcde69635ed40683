//! A run's folder: `events.jsonl`, a transcript for each item, `run.json` and `report.json`.
//!
//! Its pipelines take turns through the lock of its events file. Once a run is done, nothing more
//! is written of it.

mod parts;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use fs2::FileExt;
use serde::Deserialize;
use serde_json::{Value, json};

use self::parts::{Parts, Reach};
use super::Ctx;
use crate::audit::Record;
use crate::config::AgentSpec;
use crate::model::build::Phase;
use crate::model::build::run::{Report, Run, Ticket};
use crate::model::id::{ItemId, RunId};
use crate::model::item::change::BuildChange;
use crate::model::item::{Item, State};
use crate::model::stored;
use crate::model::time::Time;
use crate::sys::lock::Lock;
use crate::sys::{files, random};

pub fn create(ctx: &Ctx, repo: &Path, scope: Option<String>) -> Result<RunId> {
    let now = Time::now();
    let stamp = now.to_string().replace(['-', ':', 'Z'], "");
    let id = RunId(format!("run-{stamp}-{}", &random::hex()?[..6]));
    let run = Run {
        run_id: id.to_string(),
        repo: repo.into(),
        scope,
        started_at: now,
        updated_at: now,
        ..Run::default()
    };
    Parts(&ctx.config.state.run(&id)).save(Reach::Whole, json!(run))?;
    Ok(id)
}

/// `None` if it has no record. A power cut can empty that, and nothing but the run's own report
/// depends on it.
pub fn read(ctx: &Ctx, id: &str) -> Result<Option<Run>> {
    read_part(ctx, id, Reach::Whole)
}

fn read_part(ctx: &Ctx, id: &str, reach: Reach) -> Result<Option<Run>> {
    Ok(serde_json::from_value(Parts(&ctx.config.state.run(id)).load(reach)?).ok())
}

/// As `Run::ticket_name`, or `None` if the run has no record.
pub fn ticket_name(
    ctx: &Ctx,
    id: &RunId,
    item_id: Option<ItemId>,
    repo_key: &str,
    reference: &str,
) -> Result<Option<String>> {
    let run = read_part(ctx, id, Reach::Ticket(reference))?;
    Ok(run.map(|run| run.ticket_name(item_id, repo_key, reference)))
}

/// Whether a `go` is driving it.
pub fn is_live(ctx: &Ctx, id: &RunId) -> Result<bool> {
    Ok(Lock::is_held(&ctx.config.state.lock(id))?)
}

pub fn is_in_live_run(ctx: &Ctx, item: &Item) -> Result<bool> {
    match item.run_id() {
        Some(id) => is_live(ctx, id),
        None => Ok(false),
    }
}

pub fn is_in_open_run(ctx: &Ctx, item: &Item) -> Result<bool> {
    let Some(id) = item.run_id() else { return Ok(false) };
    Ok(read_part(ctx, id, Reach::Head)?.is_some_and(|run| !run.done))
}

/// Whether any of its items is being prepared or is running.
pub fn is_busy(ctx: &Ctx, id: &RunId) -> Result<bool> {
    let at_work = ctx.store.items(&[State::Dispatching, State::Active])?;
    Ok(at_work.iter().any(|item| item.is_in_run(id)))
}

/// Changes that much of the run, and appends the events that the change gives. Gives that much of
/// the run as it is then.
fn change(
    ctx: &Ctx,
    id: &RunId,
    reach: Reach,
    change: impl FnOnce(&mut Run) -> Result<Vec<Value>>,
) -> Result<Run> {
    let folder = ctx.config.state.run(id);
    let mut events = files::open_appending(&folder.join("events.jsonl"))?;
    events.lock_exclusive()?;
    let stored = Parts(&folder).load(reach)?;
    let lost = || Run { run_id: id.to_string(), ..Run::default() };
    let mut run = Run::deserialize(&stored).unwrap_or_else(|_| lost());
    if run.done {
        return Ok(run);
    }
    let understood = json!(run);

    run.updated_at = Time::now();
    let mut lines = String::new();
    for fields in change(&mut run)? {
        let mut event = json!({"ts": run.updated_at, "runId": id});
        for (name, value) in fields.as_object().into_iter().flatten() {
            if !value.is_null() {
                event[name] = value.clone();
            }
        }
        lines += &format!("{event}\n");
    }
    events.write_all(lines.as_bytes())?;
    let mut new = json!(run);
    stored::keep_unknown_keys(&mut new, &stored, &understood);
    Parts(&folder).save(reach, new)?;
    Ok(run)
}

/// Changes `run.json` with no event.
pub fn update(ctx: &Ctx, id: &RunId, work: impl FnOnce(&mut Run)) -> Result<()> {
    change(ctx, id, Reach::Whole, |run| {
        work(run);
        Ok(Vec::new())
    })?;
    Ok(())
}

/// Puts an item into a phase, in its row, the log and its run.
pub fn enter(ctx: &Ctx, item: &Item, phase: Phase, detail: Option<&str>) -> Result<Item> {
    let item = ctx.store.change_item(item.id, BuildChange::EnteredPhase(phase))?;
    ctx.log.event(Record::new("build.phase").item(item.id).with(json!({"to": phase})))?;
    note_phase(ctx, &item, phase, detail)?;
    Ok(item)
}

/// Notes an item's phase in its run alone.
pub fn note_phase(ctx: &Ctx, item: &Item, phase: Phase, detail: Option<&str>) -> Result<()> {
    let Some(id) = item.run_id() else { return Ok(()) };
    change(ctx, id, Reach::Ticket(&item.reference), |run| {
        Ok(vec![set_phase(ctx, run, item, phase, detail)])
    })?;
    Ok(())
}

/// The same for many items of one run, in one change.
pub fn note_phases<'a>(
    ctx: &Ctx,
    id: &RunId,
    phases: impl IntoIterator<Item = (&'a Item, Phase, Option<&'a str>)>,
) -> Result<()> {
    change(ctx, id, Reach::Whole, |run| {
        let mut events = Vec::new();
        for (item, phase, detail) in phases {
            events.push(set_phase(ctx, run, item, phase, detail));
        }
        Ok(events)
    })?;
    Ok(())
}

/// Gives the event that tells of it.
fn set_phase(ctx: &Ctx, run: &mut Run, item: &Item, phase: Phase, detail: Option<&str>) -> Value {
    let name = run.ticket_of(item);
    let before = run.tickets.remove(&name);
    // Of two copies of a ticket the later one counts, even if the clock has gone back.
    let updated_at = run.updated_at.max(before.as_ref().map_or(Time(0), |old| old.updated_at));
    let ticket = Ticket {
        item_id: item.id,
        phase: Some(phase),
        model: item.build.builder.clone(),
        strikes: item.build.strikes,
        detail: detail.map(|detail| ctx.log.scrub(detail)),
        is_unpushed: phase == Phase::Published && !item.is_pushed(),
        updated_at,
    };
    let event = phase_event(&name, before.and_then(|before| before.phase), &ticket);
    run.tickets.insert(name, ticket);
    event
}

/// Notes that an item waits because its row cannot be read, unless its pipeline had ended by then.
pub fn note_unreadable(ctx: &Ctx, id: &RunId, name: &str) -> Result<()> {
    let detail = "it cannot be read from state.db; `robot-army anomalies` says why";
    change(ctx, id, Reach::Ticket(name), |run| {
        let Some(ticket) = run.tickets.get_mut(name) else { return Ok(Vec::new()) };
        if matches!(ticket.phase, Some(Phase::Merged | Phase::Published | Phase::Failed)) {
            return Ok(Vec::new());
        }
        let from = ticket.phase.replace(Phase::Paused);
        ticket.detail = Some(detail.into());
        ticket.updated_at = run.updated_at.max(ticket.updated_at);
        Ok(vec![phase_event(name, from, ticket)])
    })?;
    Ok(())
}

/// `from` is the phase that the ticket was in before.
fn phase_event(name: &str, from: Option<Phase>, ticket: &Ticket) -> Value {
    json!({
        "type": "phase",
        "ticket": name,
        "to": if from == ticket.phase { None } else { ticket.phase },
        "from": from,
        "detail": ticket.detail,
        "model": ticket.model,
        "strikes": ticket.strikes,
    })
}

pub fn note_strike(ctx: &Ctx, item: &Item, error: &str) -> Result<()> {
    let Some(id) = item.run_id() else { return Ok(()) };
    change(ctx, id, Reach::Ticket(&item.reference), |run| {
        Ok(vec![json!({
            "type": "strike",
            "ticket": run.ticket_of(item),
            "model": item.build.builder,
            "error": error,
            "strikes": item.build.strikes,
        })])
    })?;
    Ok(())
}

#[derive(Clone, Copy)]
pub enum CallEvent {
    Began,
    Ended,
}

pub fn note_call(
    ctx: &Ctx,
    id: &RunId,
    repo_key: &str,
    agent: &AgentSpec,
    event: CallEvent,
) -> Result<()> {
    let is_sandboxed = ctx.ports.spawner().is_sandboxed(repo_key);
    change(ctx, id, Reach::Head, |run| {
        run.sandboxed |= is_sandboxed;
        let pool = run.pools.entry(agent.name.clone()).or_default();
        pool.cap = agent.section.max_sessions.as_deref().copied();
        match event {
            CallEvent::Began => {
                pool.requests += 1;
                pool.in_flight += 1;
            }
            CallEvent::Ended => pool.in_flight = pool.in_flight.saturating_sub(1),
        }
        Ok(vec![json!({"type": "pool", "pools": run.pools})])
    })?;
    Ok(())
}

pub fn append_to_transcript(ctx: &Ctx, id: &RunId, ticket: &str, line: &Value) -> Result<()> {
    let file = ctx.config.state.run(id).join(format!("{}.jsonl", ticket.replace('/', "-")));
    Ok(files::open_appending(&file)?.write_all(format!("{line}\n").as_bytes())?)
}

/// Whoever is last to leave a run that no `go` drives writes its report.
pub fn finish_if_over(ctx: &Ctx, item: &Item) -> Result<()> {
    let Some(id) = item.run_id() else { return Ok(()) };
    if !is_live(ctx, id)? && !is_busy(ctx, id)? {
        finish(ctx, id)?;
    }
    Ok(())
}

pub fn finish(ctx: &Ctx, id: &RunId) -> Result<Report> {
    let run = change(ctx, id, Reach::Whole, |run| {
        run.done = true;
        run.report = Some(run.summary());
        let file = ctx.config.state.run(id).join("report.json");
        files::replace(&file, serde_json::to_vec(&run.report)?)?;
        Ok(vec![json!({"type": "report", "done": true, "report": run.report})])
    })?;
    Ok(run.summary())
}
