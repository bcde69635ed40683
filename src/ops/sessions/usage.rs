//! What an interactive session has used, from its agent's transcript.

use anyhow::Result;

use crate::model::build::cycle::{AgentCall, CallState};
use crate::model::item::Item;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::agent;
use crate::store::sessions::Session;

/// The session as a call, not yet stored. A transcript covers the whole conversation, so what its
/// earlier sessions have accounted for is taken off.
pub fn as_call(ctx: &Ctx, item: &Item, session: &Session) -> Result<AgentCall> {
    let spec = ctx.config.agent(&session.agent, ctx.config.of(&item.repo_key));
    let worktree = item.checkout.as_ref().map(|checkout| checkout.path.clone()).unwrap_or_default();
    let usage = agent::kind_of(&spec).usage(&session.conversation, &worktree)?;
    let length = session.ended_at.unwrap_or_else(Time::now).since(session.started_at);
    let mut call = AgentCall {
        level: item.level,
        item_id: Some(item.id),
        repo_key: item.repo_key.clone(),
        agent: session.agent.clone(),
        started_at: session.started_at,
        ms: length.as_millis() as i64,
        state: if session.state.is_open() { CallState::Started } else { CallState::Returned },
        result: Some(format!("conversation {}", session.conversation)),
        ..AgentCall::default()
    };
    call.account(spec.priced(usage));

    for earlier in ctx.store.calls_of(item.id)? {
        if earlier.result == call.result {
            call.cycle_id = earlier.cycle_id;
            call.tokens = call.tokens.minus(earlier.tokens);
            call.cost_usd =
                call.cost_usd.map(|all| (all - earlier.cost_usd.unwrap_or(0.0)).max(0.0));
        }
    }
    Ok(call)
}
