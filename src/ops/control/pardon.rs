//! `pardon`: returning strikes, and ending the suspensions of agents.

use anyhow::Result;
use serde_json::json;

use super::again::requeue;
use crate::audit::Record;
use crate::model::item::change::OperatorChange;
use crate::model::item::{Item, State};
use crate::model::text;
use crate::model::trouble::{Scope, Subject};
use crate::ops::{Ctx, trouble};

#[derive(Clone, Copy)]
pub struct Pardon {
    /// It says what it would do, and changes nothing.
    pub only_tells: bool,
}

impl Pardon {
    /// Returns its strikes, and queues it if they had failed it.
    pub fn item(self, ctx: &Ctx, item: &Item) -> Result<()> {
        let ctx = &ctx.about(item);
        let strikes = item.build.strikes;
        let counted = text::counted(strikes, "strike");
        let is_queued = item.state == State::Failed && strikes > 0;
        if strikes == 0 && self.only_tells {
            ctx.tell(format!("{item} has no strike"));
            return Ok(());
        }
        if self.only_tells {
            let queued = if is_queued { ", and be queued" } else { "" };
            ctx.tell(format!("{item} would have its {counted} back{queued}"));
            return Ok(());
        }
        ctx.log.act(Record::new("pardon").item(item.id).with(json!({"strikes": strikes})), |_| {
            ctx.tell(format!("{item} has its {counted} back"));
            if is_queued {
                return requeue(ctx, item, "the operator pardoned it");
            }
            ctx.store.change_item(item.id, OperatorChange::Pardoned)?;
            Ok(())
        })
    }

    pub fn agent(self, ctx: &Ctx, name: &str) -> Result<()> {
        let mut suspended = suspended_agents(ctx)?;
        suspended.retain(|subject| subject.name == name);
        if suspended.is_empty() {
            ctx.tell(format!("{name} is not suspended"));
        }
        self.end_suspensions(ctx, &suspended)
    }

    /// Every agent, and every item that is queued or failed. Other troubles are tried at once.
    pub fn all(self, ctx: &Ctx) -> Result<()> {
        let suspended = suspended_agents(ctx)?;
        self.end_suspensions(ctx, &suspended)?;
        if !self.only_tells {
            trouble::make_all_due(ctx)?;
            if ctx.store.own_troubles()?.iter().any(|trouble| !trouble.is_limit()) {
                ctx.warn("the next pass will check again whether each trouble is over");
            }
        }
        let mut items = ctx.store.items(&[State::Ready, State::Failed])?;
        items.retain(|item| item.build.strikes > 0);
        if items.is_empty() && suspended.is_empty() {
            ctx.warn("no item has a strike, and no agent is suspended");
        }
        for item in &items {
            self.item(ctx, item)?;
        }
        Ok(())
    }

    fn end_suspensions(self, ctx: &Ctx, agents: &[Subject]) -> Result<()> {
        for subject in agents {
            if self.only_tells {
                ctx.tell(format!("{} would no longer be suspended", subject.name));
                continue;
            }
            let record = Record::new("pardon").entity("agent", subject.name.as_str());
            ctx.log.act(record, |_| trouble::end(ctx, subject, "the operator pardoned it"))?;
            ctx.tell(format!("{} is no longer suspended", subject.name));
        }
        Ok(())
    }
}

fn suspended_agents(ctx: &Ctx) -> Result<Vec<Subject>> {
    let subjects = ctx.store.troubles()?.into_iter().map(|trouble| trouble.subject);
    Ok(subjects.filter(|subject| subject.part.scope() == Scope::Agent).collect())
}
