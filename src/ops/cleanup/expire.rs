//! Removing what has outlived its use: old rescues and output, and what rehearsals left.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{Ctx, remove};
use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::model::names::Named;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::ops::control::stop;
use crate::ops::{Confirm, Question};
use crate::store::rescues::Rescue;
use crate::sys::files;

/// Expires rescues and the files of ended sessions. The audit log is never touched.
pub fn gc(ctx: &Ctx, keep: Duration, only_tell: bool) -> Result<()> {
    let cutoff = Time::now() - keep;
    let expire = |what: String, remove: &dyn Fn() -> Result<()>| {
        let removed = if only_tell {
            Ok(())
        } else {
            ctx.log.act(Record::new("gc.expire").target(&what), |_| remove())
        };
        if ctx.carry_on(Record::new("gc.error"), removed)?.is_some() {
            ctx.tell(format!("{} {what}", if only_tell { "Would remove" } else { "Removed" }));
        }
        anyhow::Ok(())
    };
    for rescue in ctx.store.rescues()?.iter().filter(|rescue| rescue.created_at <= cutoff) {
        expire(format!("the rescue {}", rescue.name), &|| forget_rescue(ctx, rescue))?;
    }
    for folder in files::list(&ctx.config.state.sessions())? {
        let ended_at = match ctx.store.find_session(files::name(&folder))? {
            Some(session) => session.ended_at,
            None => Some(folder.metadata()?.modified()?.into()),
        };
        if ended_at.is_some_and(|at| at <= cutoff) {
            expire(format!("the output of session {}", files::name(&folder)), &|| {
                Ok(files::remove(&folder)?)
            })?;
        }
    }
    for folder in files::list(&ctx.config.state.run(""))? {
        if ctx
            .view()
            .run(files::name(&folder))?
            .is_some_and(|run| run.done && run.updated_at <= cutoff)
        {
            expire(format!("the transcripts of {}", files::name(&folder)), &|| {
                Ok(files::remove(&folder)?)
            })?;
        }
    }
    if ctx.report.borrow().changes.is_empty() {
        ctx.tell("Nothing has expired.");
    }
    Ok(())
}

fn forget_rescue(ctx: &Ctx, rescue: &Rescue) -> Result<()> {
    if rescue.has_ref && rescue.clone.exists() {
        ctx.ports
            .git(&Repo { path: rescue.clone.clone(), ..Repo::default() })
            .delete_ref(&rescue.git_ref())?;
    }
    files::remove(&ctx.config.state.rescues().join(&rescue.name))?;
    ctx.store.delete_rescue(rescue)
}

/// Removes rehearsals' items, worktrees and branches. What an agent made there is saved first.
pub fn purge_simulated(ctx: &Ctx, confirm: Confirm) -> Result<()> {
    let mut items = ctx.store.items_since(State::ALL, Time(0))?;
    items.retain(|item| item.level.is_simulated());
    let worktrees: Vec<_> = items
        .iter()
        .filter_map(|item| item.checkout.as_ref())
        .map(|checkout| &checkout.path)
        .filter(|path| path.exists())
        .collect();
    let record =
        Record::new("purge.simulated").with(json!({"items": items.len(), "worktrees": worktrees}));
    ctx.log.act(record, |detail| {
        if !items.is_empty() {
            confirm(&Question {
                text: format!(
                    "Remove {} simulated items and their {} worktrees?",
                    items.len(),
                    worktrees.len()
                ),
                must_type: None,
            })?;
        }
        items
            .iter()
            .try_for_each(|item| ctx.for_item("purge.error", item, |ctx| purge(ctx, item)))?;
        let left = ctx.report.borrow().errors.len();
        *detail = json!({
            "items_removed": items.len() - left,
            "worktrees_left": worktrees.iter().filter(|path| path.exists()).collect::<Vec<_>>(),
        });
        ctx.tell(format!("Simulated items removed: {}.", items.len() - left));
        ctx.store.forget_rehearsals()
    })
}

fn purge(ctx: &Ctx, seen: &Item) -> Result<()> {
    let _lock = ctx.lock_item(seen)?;
    let item = stop::settled(ctx, seen)?;
    if let Some(checkout) = item.checkout.as_ref().filter(|_| item.level.makes_worktrees()) {
        remove::discard(ctx, &item, checkout, false)?;
    }
    for session in ctx.store.sessions_of(item.id)? {
        files::remove(&ctx.config.state.session(&session.id).0)?;
        files::remove(&ctx.config.state.exit(&session.id))?;
    }
    ctx.store.delete_item(&item)
}
