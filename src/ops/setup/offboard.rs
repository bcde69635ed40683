//! Withdrawing a repository. Its clone, its worktrees and its history are left as they are.

use anyhow::Result;

use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::model::repo::Repo;
use crate::model::trouble::{Scope, Trouble};
use crate::ops::trouble;
use crate::ops::{Confirm, Ctx, Question, lifecycle};

pub fn offboard(ctx: &Ctx, key: &str, confirm: Confirm) -> Result<()> {
    ctx.log.act(Record::new("repo.offboard").repo(key), |_| {
        let repo = ctx.store.repo(key)?;
        confirm(&Question::yes_or_no(format!(
            "Stop taking work from {}? Its clone and worktrees stay, and are no longer cleaned \
     up. Unfinished items: {}.",
            repo.key,
            unfinished_items(ctx, &repo)?.len()
        )))?;
        ctx.store.write(|| forget(ctx, &repo))?;
        ctx.tell(format!("{} is offboarded", repo.key));
        Ok(())
    })
}

fn forget(ctx: &Ctx, repo: &Repo) -> Result<()> {
    for Trouble { subject, .. } in ctx.store.troubles()? {
        if subject.part.scope() == Scope::Repo && subject.name == repo.key {
            trouble::end(ctx, &subject, "its repository was offboarded")?;
        }
    }
    for item in unfinished_items(ctx, repo)? {
        if item.state == State::Ready {
            lifecycle::advance(ctx, &item, State::Discovered, "its repository was offboarded")?;
        }
    }
    for anomaly in ctx.store.anomalies()? {
        if anomaly.entity_id == repo.key {
            ctx.store.at(anomaly.level).set_anomaly(anomaly.kind, &repo.key, None)?;
        }
    }
    ctx.store.forget_notes_on(&repo.key)?;
    ctx.store.delete_repo(repo)
}

/// Of every level. Refuses if one of them is running.
fn unfinished_items(ctx: &Ctx, repo: &Repo) -> Result<Vec<Item>> {
    let mut items = ctx.store.items_of_every_level(&State::unfinished())?;
    items.retain(|item| item.repo_key == repo.key);
    let is_running = |item: &&Item| matches!(item.state, State::Dispatching | State::Active);
    if let Some(item) = items.iter().find(is_running) {
        refuse!(
            LiveSession,
            "{item} is running; wait for it, or run `robot-army cancel {}`",
            item.id
        );
    }
    Ok(items)
}
