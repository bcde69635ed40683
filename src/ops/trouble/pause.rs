//! Pausing all dispatch. One pause covers every effect level, and only `unpause` lifts it.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::hold::Pause;
use crate::model::item::Item;
use crate::model::level::Level;
use crate::model::time::Time;
use crate::ops::Ctx;

/// A pause that is there already keeps its reason.
pub fn pause(ctx: &Ctx, reason: &str) -> Result<()> {
    let ctx = &ctx.at(Level::Live);
    ctx.write_logged(Record::new("dispatch.pause").with(json!({"reason": reason})), |detail| {
        let was_paused = is_paused(ctx)?;
        detail["was_paused"] = json!(was_paused);
        if !was_paused {
            ctx.store.set_note(&Pause { since: Time::now(), reason: reason.into() })?;
        }
        Ok(())
    })?;
    ctx.tell("Dispatch is paused. Sessions go on.");
    Ok(())
}

pub fn unpause(ctx: &Ctx) -> Result<()> {
    let ctx = &ctx.at(Level::Live);
    ctx.write_logged(Record::new("dispatch.unpause"), |detail| {
        detail["was_paused"] = json!(ctx.store.delete_note::<Pause>()?);
        Ok(())
    })?;
    ctx.tell("Dispatch is not paused.");
    Ok(())
}

pub fn is_paused(ctx: &Ctx) -> Result<bool> {
    Ok(ctx.store.pause()?.is_some())
}

/// Whether the pause, or a hold on the item or its repository, keeps us from moving it on.
pub fn stops(ctx: &Ctx, item: &Item) -> Result<bool> {
    Ok(is_paused(ctx)? || item.held || ctx.store.repo(&item.repo_key)?.held)
}
