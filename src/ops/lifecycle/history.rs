//! Keeping the cycles that reports are made of true, where no pipeline does. Only a merge makes a
//! cycle delivered, whatever it said of itself.

use std::time::Duration;

use anyhow::Result;

use crate::model::build::Mode;
use crate::model::build::blame::Class;
use crate::model::build::cycle::{AgentCall, CallState, CycleStart, Outcome};
use crate::model::item::{Item, PullState, State};
use crate::model::time::Time;
use crate::ops::Ctx;

/// Stores an interactive session that has ended, as a call. A conversation is one cycle, however
/// often it is resumed. `state` is what the session's end means.
pub fn record_session(ctx: &Ctx, item: &Item, state: State, call: AgentCall) -> Result<()> {
    let cycle_id = match call.cycle_id {
        Some(id) => id,
        None => {
            let agent = call.agent.clone();
            let start =
                CycleStart { mode: Mode::Interactive, run_id: None, agent, at: call.started_at };
            ctx.store.add_cycle(item, start)?
        }
    };
    let outcome = match state {
        State::Failed => Outcome::Failed,
        State::Interrupted if item.pull_requests.is_empty() => Outcome::AbortedNoDelivery,
        _ => Outcome::Published,
    };
    ctx.store.update_cycle(cycle_id, |cycle| {
        cycle.end(outcome, call.started_at + Duration::from_millis(call.ms as u64));
        cycle.class = (outcome == Outcome::Failed).then_some(Class::Unknown);
    })?;
    let mut call = AgentCall { cycle_id: Some(cycle_id), state: CallState::Returned, ..call };
    ctx.store.save_call(&mut call)?;
    settle_outcome(ctx, item)
}

/// Corrects the outcome of the item's last cycle by what has become of the item since.
pub fn settle_outcome(ctx: &Ctx, item: &Item) -> Result<()> {
    // Its cycle is stored, and judged, when it ends.
    if ctx.store.open_session_of(item.id)?.is_some_and(|session| !session.is_unattended()) {
        return Ok(());
    }
    let mut earlier = ctx.store.cycles_of(item.id)?;
    let Some(last) = earlier.pop() else { return Ok(()) };
    let merged_pulls = item.pull_requests.iter().filter(|pull| pull.state == PullState::Merged);
    let counted = earlier.iter().filter(|cycle| cycle.outcome == Some(Outcome::Delivered)).count();
    let is_merge_counted = item.has_merged() && counted >= merged_pulls.count().max(1);
    let outcome = match last.outcome {
        // A session that came after the merge has no share in it.
        Some(Outcome::Published) if is_merge_counted && item.state.is_finished() => {
            Some(Outcome::AbortedNoDelivery)
        }
        Some(_) if is_merge_counted => None,
        Some(outcome) => corrected(outcome, item),
        None if item.state.is_finished() && ctx.store.open_session_of(item.id)?.is_none() => {
            Some(Outcome::AbortedNoDelivery)
        }
        None => None,
    };
    let Some(outcome) = outcome else { return Ok(()) };
    ctx.store.update_cycle(last.id, |cycle| {
        cycle.end(outcome, cycle.ended_at.unwrap_or_else(Time::now));
        if outcome == Outcome::Delivered {
            cycle.class = None;
        }
    })
}

/// `None` if the outcome still holds.
fn corrected(outcome: Outcome, item: &Item) -> Option<Outcome> {
    if item.has_merged() {
        return Some(Outcome::Delivered);
    }
    let is_over = item.state.is_finished() || item.own_pull(PullState::Closed).is_some();
    let may_yet_merge = item.own_pull(PullState::Open).is_some() || !is_over;
    if outcome != Outcome::Published || may_yet_merge {
        return None;
    }
    if item.pull_requests.is_empty() && item.state == State::Done {
        Some(Outcome::Unknown)
    } else {
        Some(Outcome::AbortedWithDelivery)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::item::Pull;

    #[test]
    fn published_work_is_judged_by_its_pull_request() {
        let outcome = |state, pull: Option<PullState>| {
            let pull = pull.map(|state| Pull { state, ours: true, ..Pull::default() });
            corrected(
                Outcome::Published,
                &Item { state, pull_requests: Vec::from_iter(pull), ..Item::default() },
            )
        };
        assert_eq!(
            outcome(State::AwaitingReview, Some(PullState::Merged)),
            Some(Outcome::Delivered)
        );
        assert_eq!(
            outcome(State::AwaitingReview, Some(PullState::Closed)),
            Some(Outcome::AbortedWithDelivery)
        );
        assert_eq!(outcome(State::Done, Some(PullState::Open)), None);
        assert_eq!(outcome(State::AwaitingReview, None), None);
        assert_eq!(outcome(State::Done, None), Some(Outcome::Unknown));
    }
}
