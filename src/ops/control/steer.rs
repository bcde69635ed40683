//! Holding, keeping and acknowledging. Each is one transaction, and doing it twice changes nothing.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::change::OperatorChange;
use crate::model::item::{Item, State};
use crate::model::level::Level;
use crate::model::repo::Repo;
use crate::ops::{Ctx, sessions};
use crate::schedule::verbs::Verb;

/// The verb, and what is true after it.
fn hold_words(held: bool) -> (Verb, &'static str) {
    if held { (Verb::Hold, "is on hold") } else { (Verb::Unhold, "is not on hold") }
}

pub fn hold_item(ctx: &Ctx, item: &Item, held: bool) -> Result<()> {
    let ctx = &ctx.about(item);
    let (verb, result) = hold_words(held);
    ctx.write_logged(Record::new(format!("{verb}.item")).item(item.id), |_| {
        verb.check(item, sessions::open_mode(ctx, item)?)?;
        ctx.store.change_item(item.id, OperatorChange::Held(held))?;
        Ok(())
    })?;
    ctx.tell(format!("{item} {result}"));
    if held && matches!(item.state, State::Dispatching | State::Active) {
        ctx.tell("It is already running, and goes on. The hold keeps it from starting again.");
    }
    Ok(())
}

pub fn hold_repo(ctx: &Ctx, key: &str, held: bool) -> Result<()> {
    let ctx = &ctx.at(Level::Live);
    let (verb, result) = hold_words(held);
    ctx.write_logged(Record::new(format!("{verb}.repo")).repo(key), |_| {
        ctx.store.save_repo(&Repo { held, ..ctx.store.repo(key)? })
    })?;
    ctx.tell(format!("{key} {result}"));
    Ok(())
}

pub fn keep(ctx: &Ctx, item: &Item) -> Result<()> {
    let ctx = &ctx.about(item);
    let session = sessions::open_mode(ctx, item)?;
    let before =
        json!({"was_kept": item.kept, "state": item.state, "live_session": session.is_some()});
    ctx.write_logged(Record::new("keep.item").item(item.id).with(before), |detail| {
        Verb::Keep.check(item, session)?;
        detail["placed"] = json!(!item.kept);
        ctx.store.change_item(item.id, OperatorChange::Kept(true))?;
        Ok(())
    })?;
    ctx.tell(format!("{item}'s session will stay open after it is done"));
    Ok(())
}

pub fn unkeep(ctx: &Ctx, item: &Item) -> Result<()> {
    let ctx = &ctx.about(item);
    ctx.write_logged(Record::new("unkeep.item").item(item.id), |detail| {
        let session = ctx.store.open_session_of(item.id)?;
        Verb::Unkeep.check(item, session.as_ref().map(|session| session.mode))?;
        let open = Vec::from_iter(session.map(|session| session.id));
        *detail = json!({"released": item.kept, "open_sessions": open});
        ctx.store.change_item(item.id, OperatorChange::Kept(false))?;
        Ok(())
    })?;
    ctx.tell(format!("{item}'s session will be retired once it is done"));
    Ok(())
}

pub fn acknowledge(ctx: &Ctx, id: i64) -> Result<()> {
    ctx.write_logged(Record::new("anomaly.acknowledge").entity("anomaly", id), |_| {
        if !ctx.store.acknowledge(id)? {
            refuse!(NoSuchAnomaly, "there is no anomaly {id}; `robot-army anomalies` lists them");
        }
        Ok(())
    })?;
    ctx.tell(format!("Anomaly {id} is acknowledged"));
    Ok(())
}
