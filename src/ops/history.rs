//! Keeping the facts that reports are made of, where no pipeline does.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::Ctx;
use crate::audit::Record;
use crate::model::build::blame::Class;
use crate::model::build::cycle::{AgentCall, CallState, Cycle, Outcome};
use crate::model::item::{Item, PullState, State};
use crate::model::names::Named;
use crate::model::score::{Part, Signal};
use crate::model::time::Time;
use crate::store::sessions::Session;
use crate::sys::files;

pub const USUAL_STREAK: usize = 3;
const RAISED: &str = "signal";

/// An interactive conversation is one cycle, however often it is resumed. `state` is what its end
/// means.
pub fn record_session(
    ctx: &Ctx,
    item: &Item,
    session: &Session,
    state: State,
    call: AgentCall,
) -> Result<()> {
    let begin = || {
        ctx.store.add_cycle(Cycle {
            agent: session.agent.clone(),
            ..Cycle::of(item, session.started_at)
        })
    };
    let cycle_id = call.cycle_id.map_or_else(begin, Ok)?;
    ctx.store.update_cycle(cycle_id, |cycle| {
        cycle.ended_at = Some(call.started_at + std::time::Duration::from_millis(call.ms as u64));
        (cycle.outcome, cycle.class) = match state {
            State::Failed => (Some(Outcome::Failed), Some(Class::Unknown)),
            State::Interrupted if item.pull_requests.is_empty() => {
                (Some(Outcome::AbortedNoDelivery), None)
            }
            _ => (Some(Outcome::Published), None),
        };
    })?;
    ctx.store.save_call(&AgentCall {
        cycle_id: Some(cycle_id),
        state: CallState::Returned,
        ..call
    })?;
    settle_outcome(ctx, item)
}

/// Only a merge makes a cycle delivered, whatever it said of itself.
pub fn settle_outcome(ctx: &Ctx, item: &Item) -> Result<()> {
    let Some(last) = ctx.store.cycles_of(item.id)?.pop() else { return Ok(()) };
    let is_given_up = item.own_pull(PullState::Open).is_none()
        && (item.state.is_finished() || item.own_pull(PullState::Closed).is_some());
    let outcome = match last.outcome {
        Some(_) if item.has_merged() => Outcome::Delivered,
        Some(Outcome::Published)
            if is_given_up && item.pull_requests.is_empty() && item.state == State::Done =>
        {
            Outcome::Unknown
        }
        Some(Outcome::Published) if is_given_up => Outcome::AbortedWithDelivery,
        None if item.state.is_finished() && ctx.store.open_session_of(item.id)?.is_none() => {
            Outcome::AbortedNoDelivery
        }
        _ => return Ok(()),
    };
    ctx.store.update_cycle(last.id, |cycle| {
        (cycle.outcome, cycle.ended_at) = (Some(outcome), cycle.ended_at.or(Some(Time::now())));
        cycle.class.take_if(|_| outcome == Outcome::Delivered);
    })
}

/// Writes a draft story for each signal that is new. Gives each signal, with whether it was.
pub fn raise_signals(ctx: &Ctx, streak: usize) -> Result<Vec<(Signal, bool)>> {
    ctx.store.write(|| {
        let ongoing = ctx.view().signals(1)?;
        // One that has recovered may be raised again.
        for part in
            Part::ALL.iter().filter(|part| !ongoing.iter().any(|signal| signal.dimension == **part))
        {
            ctx.store.delete_note(RAISED, part.name())?;
        }
        let raise = |signal: Signal| {
            let is_new = ctx.store.set_note(RAISED, signal.dimension.name(), &true)?;
            if is_new {
                ctx.log.event(Record::new("report.signal").with(json!(signal)))?;
                let draft = format!(
                    "- {} draft, {}: {} ({} was 0 in {} cycles in a row)\n",
                    signal.kind,
                    Time::now().local_day(),
                    signal.draft,
                    signal.dimension,
                    signal.streak
                );
                files::open_appending(&ctx.config.state.drafts())?.write_all(draft.as_bytes())?;
            }
            Ok((signal, is_new))
        };
        ctx.view().signals(streak)?.into_iter().map(raise).collect()
    })
}
