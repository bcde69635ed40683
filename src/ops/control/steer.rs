//! Pausing, holding, keeping and giving up.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::model::level::Level;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ops::fleet::claims;
use crate::view::queue::{PAUSE, Pause};

/// Does a small change as one transaction between its intent and its outcome.
fn change(
    ctx: &Ctx,
    record: Record,
    told: String,
    work: impl FnOnce(&mut serde_json::Value) -> Result<()>,
) -> Result<()> {
    ctx.log.act(record.with(json!({"by": ctx.log.component})), |detail| {
        ctx.store.write(|| work(detail))
    })?;
    ctx.tell(told);
    Ok(())
}

pub fn pause(ctx: &Ctx, reason: &str) -> Result<()> {
    let ctx = &ctx.at(Level::Live);
    change(
        ctx,
        Record::new("dispatch.pause").with(json!({"reason": reason})),
        "Dispatch is paused. Sessions go on.".into(),
        |detail| {
            let was_paused = ctx.view().pause()?.is_some();
            detail["was_paused"] = json!(was_paused);
            if !was_paused {
                ctx.store.set_note(
                    PAUSE.0,
                    PAUSE.1,
                    &Pause { since: Time::now(), reason: reason.into() },
                )?;
            }
            Ok(())
        },
    )
}

pub fn unpause(ctx: &Ctx) -> Result<()> {
    let ctx = &ctx.at(Level::Live);
    change(ctx, Record::new("dispatch.unpause"), "Dispatch is not paused.".into(), |detail| {
        detail["was_paused"] = json!(ctx.store.delete_note(PAUSE.0, PAUSE.1)?);
        Ok(())
    })
}

fn hold_words(held: bool) -> (&'static str, &'static str) {
    if held { ("hold", "is on hold") } else { ("unhold", "is not on hold") }
}

pub fn hold_item(ctx: &Ctx, item: &Item, held: bool) -> Result<()> {
    let (ctx, (verb, told)) = (&ctx.about(item), hold_words(held));
    change(ctx, Record::new(format!("{verb}.item")).item(item.id), format!("{item} {told}"), |_| {
        if held && item.state.is_finished() {
            refuse!(
                WrongState,
                "{item} is {}, so there is nothing to hold; `robot-army keep` keeps a session open",
                item.state
            );
        }
        ctx.store.update_item(item.id, |item| item.held = held).map(drop)
    })
}

pub fn hold_repo(ctx: &Ctx, key: &str, held: bool) -> Result<()> {
    let (ctx, (verb, told)) = (&ctx.at(Level::Live), hold_words(held));
    change(ctx, Record::new(format!("{verb}.repo")).repo(key), format!("{key} {told}"), |_| {
        ctx.store.save_repo(&Repo { held, ..ctx.store.repo(key)? })
    })
}

pub fn keep(ctx: &Ctx, item: &Item) -> Result<()> {
    let (ctx, session) = (&ctx.about(item), ctx.store.open_session_of(item.id)?);
    let record = Record::new("keep.item").item(item.id).with(
        json!({"was_kept": item.kept, "state": item.state, "live_session": session.is_some()}),
    );
    change(ctx, record, format!("{item}'s session will stay open after it is done"), |detail| {
        if item.state.is_finished() && session.is_none() {
            refuse!(
                NoLiveSession,
                "{item} is {} and its session has ended, so there is nothing to keep",
                item.state
            );
        }
        detail["placed"] = json!(!item.kept);
        ctx.store.update_item(item.id, |item| item.kept = true).map(drop)
    })
}

pub fn unkeep(ctx: &Ctx, item: &Item) -> Result<()> {
    let ctx = &ctx.about(item);
    change(
        ctx,
        Record::new("unkeep.item").item(item.id),
        format!("{item}'s session will be retired once it is done"),
        |detail| {
            let open: Vec<String> =
                ctx.store.open_session_of(item.id)?.into_iter().map(|session| session.id).collect();
            *detail = json!({"released": item.kept, "open_sessions": open});
            ctx.store.update_item(item.id, |item| item.kept = false).map(drop)
        },
    )
}

/// Its worktree and branch stay until `cleanup ID`.
pub fn abandon(ctx: &Ctx, seen: &Item) -> Result<()> {
    let ctx = &ctx.about(seen);
    ctx.log.act(Record::new("abandon").item(seen.id).target(seen), |_| {
        let item = super::stop::settled(ctx, seen)?;
        if matches!(item.state, State::Active | State::Dispatching) {
            refuse!(
                LiveSession,
                "{item} is {}; run `robot-army cancel {}` first",
                item.state,
                item.id
            );
        }
        if item.state.is_finished()
            || ctx.advance(&item, State::Abandoned, "the operator gave it up")?.is_none()
        {
            refuse!(
                WrongState,
                "{item} is {}, so it cannot be abandoned",
                ctx.store.item(item.id)?.state
            );
        }
        claims::maintain_or_warn(ctx, &item);
        Ok(())
    })
}

pub fn acknowledge(ctx: &Ctx, id: i64) -> Result<()> {
    change(
        ctx,
        Record::new("anomaly.acknowledge").entity("anomaly", id),
        format!("Anomaly {id} is acknowledged"),
        |_| {
            if !ctx.store.acknowledge(id)? {
                refuse!(
                    NoSuchAnomaly,
                    "there is no anomaly {id}; `robot-army anomalies` lists them"
                );
            }
            Ok(())
        },
    )
}
