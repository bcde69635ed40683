//! The reports. Each is worked out from stored facts, and what is not known is `None`.

pub mod cycles;
pub mod money;
pub mod progress;

use anyhow::Result;

use super::View;
use crate::model::build::Mode;
use crate::model::build::cycle::{AgentCall, CallState, Usage, add_known};
use crate::model::item::Item;
use crate::model::time::Time;
use crate::ports::agent;
use crate::store::history::Spend;
use crate::store::sessions::Session;

impl Spend {
    pub fn plus(self, other: Spend) -> Spend {
        Spend {
            cost_usd: add_known(self.cost_usd, other.cost_usd),
            calls: self.calls + other.calls,
            unknown: self.unknown + other.unknown,
        }
    }

    pub fn of<'a>(calls: impl IntoIterator<Item = &'a AgentCall>) -> Spend {
        calls
            .into_iter()
            .map(|call| Spend {
                cost_usd: call.cost_usd,
                calls: 1,
                unknown: call.cost_usd.is_none().into(),
            })
            .fold(Spend::default(), Spend::plus)
    }

    /// As in `$1.20 (lacks 2 of 5 calls)`.
    pub fn words(&self) -> String {
        match (self.cost_usd, self.unknown) {
            (None, _) => "-".into(),
            (cost, 0) => dollars(cost),
            (cost, unknown) => {
                format!("{} (lacks {unknown} of {} calls)", dollars(cost), self.calls)
            }
        }
    }
}

pub fn dollars(amount: Option<f64>) -> String {
    amount.map_or("-".into(), |amount| {
        if amount > 0.0 && amount < 0.01 {
            format!("${amount:.4}")
        } else {
            format!("${amount:.2}")
        }
    })
}

impl View<'_> {
    /// An interactive session as a call, from its agent's transcript. That covers the whole
    /// conversation, so what earlier sessions have accounted for is taken off.
    pub fn call_of(&self, item: &Item, session: &Session) -> Result<AgentCall> {
        let spec = self.config.agent(&session.agent, self.config.of(&item.repo_key));
        let worktree =
            item.checkout.as_ref().map(|checkout| checkout.path.clone()).unwrap_or_default();
        let whole =
            spec.priced(agent::named(&spec.kind).map_or(Ok(Usage::default()), |kind| {
                kind.usage(&session.conversation, &worktree)
            })?);
        let mut call = AgentCall {
            level: item.level,
            item_id: Some(item.id),
            repo_key: item.repo_key.clone(),
            agent: session.agent.clone(),
            started_at: session.started_at,
            ms: session.ended_at.unwrap_or(Time::now()).since(session.started_at).as_millis()
                as i64,
            state: if session.state.is_open() { CallState::Started } else { CallState::Returned },
            result: Some(format!("conversation {}", session.conversation)),
            ..AgentCall::default()
        };
        call.account(whole);
        for earlier in
            self.store.calls_of(item.id)?.iter().filter(|earlier| earlier.result == call.result)
        {
            (call.cycle_id, call.tokens) = (earlier.cycle_id, call.tokens.minus(earlier.tokens));
            call.cost_usd =
                call.cost_usd.map(|cost| (cost - earlier.cost_usd.unwrap_or(0.0)).max(0.0));
        }
        Ok(call)
    }

    /// The item's open interactive session, which is not stored as a call until it ends.
    fn live_call(&self, item: &Item) -> Result<Option<AgentCall>> {
        self.store
            .open_session_of(item.id)?
            .filter(|session| session.mode == Mode::Interactive)
            .map(|session| self.call_of(item, &session))
            .transpose()
    }

    pub fn calls_of(&self, item: &Item) -> Result<Vec<AgentCall>> {
        Ok(self.store.calls_of(item.id)?.into_iter().chain(self.live_call(item)?).collect())
    }
}
