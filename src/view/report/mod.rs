//! The reports. Each is worked out from stored facts, and what is not known is `None`.

pub mod cycles;
pub mod money;
pub mod progress;

use anyhow::Result;

use super::View;
use crate::model::build::cycle::{AgentCall, add_known};
use crate::model::item::Item;
use crate::model::text;
use crate::ops::sessions::usage;
use crate::store::history::Spend;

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

    /// A total that stands alone, as in `$1.20, without 2 of 5 agent calls whose cost is not known`.
    pub fn in_full(&self) -> String {
        let calls = text::counted(self.calls, "agent call");
        match (self.cost_usd, self.unknown) {
            _ if self.calls == 0 => "nothing".into(),
            (None, _) => format!("not known for {calls}"),
            (cost, 0) => dollars(cost),
            (cost, unknown) => {
                format!("{}, without {unknown} of {calls} whose cost is not known", dollars(cost))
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
    /// The item's open interactive session, which is not stored as a call until it ends.
    fn live_call(&self, item: &Item) -> Result<Option<AgentCall>> {
        match self.store.open_session_of(item.id)? {
            Some(session) if !session.is_unattended() => {
                Ok(Some(usage::as_call(self.ctx, item, &session)?))
            }
            _ => Ok(None),
        }
    }

    pub fn calls_of(&self, item: &Item) -> Result<Vec<AgentCall>> {
        Ok(self.store.calls_of(item.id)?.into_iter().chain(self.live_call(item)?).collect())
    }
}
