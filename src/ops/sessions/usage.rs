//! What an interactive session, or a call that was killed, has used, from its agent's transcript.

use std::path::Path;

use anyhow::Result;

use super::AT_ONCE;
use crate::model::build::cycle::{AgentCall, CallState, Tokens};
use crate::model::item::Item;
use crate::model::race;
use crate::model::session::SessionState;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::agent;
use crate::store::sessions::Session;

/// The session as a call, not yet stored. A transcript covers the whole conversation, so what its
/// earlier sessions have accounted for is taken off.
pub fn as_call(ctx: &Ctx, item: &Item, session: &Session) -> Result<AgentCall> {
    let spec = ctx.config.agent(&session.agent, ctx.config.of(&item.repo_key));
    let worktree = item.checkout.as_ref().map(|checkout| checkout.path.clone()).unwrap_or_default();
    let usage = agent::kind_of(&spec).usage(&session.conversation, &worktree, Time(0))?;
    let length = session.ended_at.unwrap_or_else(Time::now).since(session.started_at);
    let mut call = AgentCall {
        level: item.level,
        item_id: Some(item.id),
        repo_key: item.repo_key.clone(),
        agent: session.agent.clone(),
        started_at: session.started_at,
        ms: length.as_millis() as i64,
        state: if session.state.is_open() { CallState::Started } else { CallState::Returned },
        result: Some(AgentCall::result_naming(&session.conversation)),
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

/// Ends the calls that the item's pipeline had under way when it was killed.
pub fn account_for_killed_calls(ctx: &Ctx, item: &Item) -> Result<()> {
    let Some(checkout) = &item.checkout else { return Ok(()) };
    for mut call in ctx.store.calls_of(item.id)? {
        let Some(conversation) = call.conversation().filter(|_| call.state == CallState::Started)
        else {
            continue;
        };
        let spec = ctx.config.agent(&call.agent, ctx.config.of(&item.repo_key));
        let in_lane = call.lane.map(|lane| race::checkout_of(checkout, lane));
        let worktree = &in_lane.as_ref().unwrap_or(checkout).path;
        let usage = agent::kind_of(&spec).usage(conversation, worktree, call.started_at)?;
        call.account(spec.priced(usage));
        call.state = CallState::Failed;
        call.result = Some("killed".into());
        ctx.store.save_call(&mut call)?;
    }
    Ok(())
}

/// Whether the session's conversation can be taken up no more. That we find no transcript is not
/// enough, since the agent may keep them where we do not look.
pub fn is_conversation_gone(
    ctx: &Ctx,
    item: &Item,
    session: &Session,
    worktree: &Path,
) -> Result<bool> {
    let kind = agent::kind_of(&ctx.config.agent(&session.agent, ctx.config.of(&item.repo_key)));
    if kind.has_nothing_to_resume(&session.conversation, worktree)? {
        return Ok(true);
    }
    if kind.usage(&session.conversation, worktree, Time(0))?.tokens != Tokens::default() {
        return Ok(false);
    }
    let calls = ctx.store.calls_of(item.id)?;
    let was_found_before = calls.iter().any(|call| {
        call.conversation() == Some(session.conversation.as_str())
            && call.tokens != Tokens::default()
    });
    let length = session.ended_at.unwrap_or_else(Time::now).since(session.started_at);
    let has_failed_to_resume = kind.has_signals()
        && session.conversation != session.id
        && session.state == SessionState::ExitedError
        && length < AT_ONCE;
    Ok(was_found_before || has_failed_to_resume)
}
