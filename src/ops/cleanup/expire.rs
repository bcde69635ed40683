//! Removing what has outlived its use: old rescues and output, and what rehearsals left. The audit
//! log is never touched.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::model::names::Named;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::ops::workspace::removal::{self, Force};
use crate::ops::{Confirm, Ctx, Question, runs, sessions};
use crate::store::rescues::Rescue;
use crate::store::unless_unreadable;
use crate::sys::files;

enum Expired {
    Rescue(Box<Rescue>),
    SessionFolder(PathBuf),
    RunFolder(PathBuf),
}

/// Removes rescues, and the files of sessions and runs, that ended more than `keep` ago.
pub fn gc(ctx: &Ctx, keep: Duration, only_tell: bool) -> Result<()> {
    let all = find_expired(ctx, Time::now() - keep)?;
    if all.is_empty() {
        ctx.tell("Nothing has expired.");
    }
    for expired in all {
        let what = match &expired {
            Expired::Rescue(rescue) => format!("the rescue {}", rescue.name),
            Expired::SessionFolder(folder) => {
                format!("the output of session {}", files::name(folder))
            }
            Expired::RunFolder(folder) => format!("the transcripts of {}", files::name(folder)),
        };
        if only_tell {
            ctx.tell(format!("Would remove {what}"));
            continue;
        }
        let removed = ctx.log.act(Record::new("gc.expire").target(&what), |_| match &expired {
            Expired::Rescue(rescue) => forget_rescue(ctx, rescue),
            Expired::SessionFolder(folder) | Expired::RunFolder(folder) => {
                Ok(files::remove(folder)?)
            }
        });
        if ctx.carry_on(Record::new("gc.error"), removed)?.is_some() {
            ctx.tell(format!("Removed {what}"));
        }
    }
    Ok(())
}

fn find_expired(ctx: &Ctx, cutoff: Time) -> Result<Vec<Expired>> {
    let mut expired = Vec::new();
    for rescue in ctx.store.rescues()? {
        if rescue.created_at <= cutoff {
            expired.push(Expired::Rescue(Box::new(rescue)));
        }
    }
    for folder in files::list(&ctx.config.state.sessions())? {
        let ended_at = unless_unreadable(session_ended_at(ctx, &folder))?.flatten();
        if ended_at.is_some_and(|at| at <= cutoff) {
            expired.push(Expired::SessionFolder(folder));
        }
    }
    for folder in files::list(&ctx.config.state.run(""))? {
        let run = runs::read(ctx, files::name(&folder))?;
        if run.is_some_and(|run| run.done && run.updated_at <= cutoff) {
            expired.push(Expired::RunFolder(folder));
        }
    }
    Ok(expired)
}

/// A folder with no row, such as a review's, goes by its own time.
fn session_ended_at(ctx: &Ctx, folder: &Path) -> Result<Option<Time>> {
    match ctx.store.find_session(files::name(folder))? {
        Some(session) => Ok(session.ended_at),
        None => Ok(Some(folder.metadata()?.modified()?.into())),
    }
}

fn forget_rescue(ctx: &Ctx, rescue: &Rescue) -> Result<()> {
    if rescue.has_ref && rescue.clone.exists() {
        let clone = Repo { path: rescue.clone.clone(), ..Repo::default() };
        ctx.ports.git(&clone).expire_rescue(&rescue.git_ref())?;
    }
    files::remove(&ctx.config.state.rescues().join(&rescue.name))?;
    ctx.store.delete_rescue(rescue)
}

/// Removes rehearsals' items, worktrees and branches. What an agent made there is saved first.
pub fn purge_simulated(ctx: &Ctx, confirm: Confirm) -> Result<()> {
    let mut items = ctx.store.items_of_every_level(State::ALL)?;
    items.retain(|item| item.level.is_simulated());
    let checkouts = items.iter().filter_map(|item| item.checkout.as_ref());
    let mut worktrees: Vec<&PathBuf> = checkouts.map(|checkout| &checkout.path).collect();
    worktrees.retain(|path| path.exists());
    let record =
        Record::new("purge.simulated").with(json!({"items": items.len(), "worktrees": worktrees}));
    ctx.log.act(record, |detail| {
        if !items.is_empty() {
            let text = format!(
                "Remove {} simulated items and their {} worktrees?",
                items.len(),
                worktrees.len()
            );
            confirm(&Question::yes_or_no(text))?;
        }
        for item in &items {
            ctx.for_item("purge.error", item, |ctx| purge(ctx, item))?;
        }
        let removed = items.len().saturating_sub(ctx.report.borrow().errors.len());
        worktrees.retain(|path| path.exists());
        *detail = json!({"items_removed": removed, "worktrees_left": worktrees});
        ctx.tell(format!("Simulated items removed: {removed}."));
        ctx.store.forget_rehearsals()
    })
}

fn purge(ctx: &Ctx, seen: &Item) -> Result<()> {
    let _lock = ctx.lock_item(seen)?;
    let item = sessions::settled(ctx, seen)?;
    if let Some(checkout) = &item.checkout
        && item.level.makes_worktrees()
    {
        removal::discard(ctx, &item, checkout, Force::Work)?;
    }
    for session in ctx.store.sessions_of(item.id)? {
        files::remove(&ctx.config.state.session(&session.id).0)?;
        files::remove(&ctx.config.state.exit(&session.id))?;
    }
    ctx.store.delete_item(&item)
}
