//! Another go at an item that has stopped.

use anyhow::Result;
use serde_json::json;

use super::stop;
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::build::Build;
use crate::model::item::{Item, PullState, Source, State};
use crate::model::level::Level;
use crate::model::queue::Hold;
use crate::model::task::Eligibility;
use crate::ops::cleanup::remove;
use crate::ops::dispatch::start::{self, Start};
use crate::ops::fleet::claims;
use crate::ops::reconcile::clones;
use crate::ops::{Confirm, Ctx, Question, outbox, source};
use crate::view::agents::SUSPENSIONS;

/// Resumes or restarts it, in the worktree that it has.
pub fn start_again(ctx: &Ctx, item: &Item, how: Start) -> Result<()> {
    let ctx = &ctx.about(item);
    let (verb, force) = match how {
        Start::Resume { force } => ("resume", force),
        _ => ("restart", how == Start::Restart { force: true }),
    };
    let record = Record::new(verb).item(item.id).target(item).with(json!({"force": force}));
    ctx.log.act(record, |_| {
        let item = stop::settled(ctx, item)?;
        start::start(ctx, &item, how, &|| {})?.map_or(Ok(()), Err)
    })?;
    outbox::deliver(ctx, false).map(drop)
}

/// Reads a failed item's source again, and queues it.
/// With `force`, it also takes the item from a machine that has claimed it.
pub fn retry(ctx: &Ctx, seen: &Item, force: bool) -> Result<()> {
    let ctx = &ctx.about(seen);
    ctx.log.act(Record::new("retry").item(seen.id).target(seen), |_| {
        let _lock = ctx.lock_item(seen)?;
        let item = stop::settled(ctx, seen)?;
        if force && item.is_set_back_by(Hold::ClaimedElsewhere) {
            claims::take(ctx, &ctx.store.repo(&item.repo_key)?, &item, true)?;
            ctx.tell(format!("{item} is now this machine's"));
            return ctx
                .store
                .update_item(item.id, |item| {
                    (item.setback, item.backoff, item.vouched) = (None, Backoff::default(), true)
                })
                .map(drop);
        }
        if item.state != State::Failed {
            refuse!(
                WrongState,
                "{item} is {}, and only a failed item is retried; see `robot-army why {}`",
                item.state,
                item.id
            );
        }
        evaluate(ctx, &item, "retry")?;
        requeue(ctx, &item, "the operator retried it")
    })
}

/// Saves the item's work, discards its checkout, and queues it. With `force`, a live session is
/// ended first.
pub fn reset(ctx: &Ctx, seen: &Item, force: bool, confirm: Confirm) -> Result<()> {
    let ctx = &ctx.about(seen);
    let record = Record::new("reset")
        .item(seen.id)
        .target(seen)
        .with(json!({"force": force, "state": seen.state}));
    ctx.log.act(record, |detail| {
        let _lock = ctx.lock_item(seen)?;
        let item = stop::settled(ctx, seen)?;
        if !(item.state.is_stopped()
            || item.state == State::Abandoned
            || (force && item.state == State::Active))
        {
            refuse!(
                WrongState,
                "{item} is {}, and only an item that has stopped is reset; see `robot-army \
                 why {}`",
                item.state,
                item.id
            );
        }
        evaluate(ctx, &item, "reset")?;
        if let Some(checkout) = &item.checkout {
            let text = format!(
                "Discard the worktree and the branch of {item}, and start afresh? `robot-army \
                 restore {}` undoes it.",
                item.id
            );
            confirm(&Question { text, must_type: None })?;
            let removal = remove::discard(ctx, &item, checkout, force)?;
            *detail = json!({
                "worktree_removed": true,
                "branch_deleted": removal.kept_branch.is_none(),
            });
        }
        ctx.store.write(|| {
            let item = ctx.store.update_item(item.id, |item| {
                (item.checkout, item.cleanup_state, item.cleanup_reason) = (None, None, None);
                item.follow_up = Default::default();
                item.build = Build {
                    pushed: item.build.pushed.take(),
                    splits: item.build.splits,
                    is_unattended: item.source == Source::Made,
                    ..Build::default()
                };
                item.pull_requests
                    .iter_mut()
                    .for_each(|pull| pull.ours &= pull.state == PullState::Open);
            })?;
            requeue(ctx, &item, "the operator reset it")
        })?;
        detail["requeued"] = json!(true);
        Ok(())
    })
}

/// Returns an item's strikes, and queues it if they had failed it.
pub fn pardon(ctx: &Ctx, item: &Item) -> Result<()> {
    let ctx = &ctx.about(item);
    let record = Record::new("pardon").item(item.id).with(json!({"strikes": item.build.strikes}));
    ctx.log.act(record, |_| {
        ctx.tell(format!("{item} has its {} strike(s) back", item.build.strikes));
        match item.state {
            State::Failed if item.build.strikes > 0 => {
                requeue(ctx, item, "the operator pardoned it")
            }
            _ => ctx.store.update_item(item.id, |item| item.build.strikes = 0).map(drop),
        }
    })
}

pub fn pardon_all(ctx: &Ctx) -> Result<()> {
    let live = ctx.store.at(Level::Live);
    for agent in live.notes::<serde_json::Value>(SUSPENSIONS)?.keys() {
        ctx.log.act(Record::new("pardon").entity("agent", agent.as_str()), |_| {
            live.delete_note(SUSPENSIONS, agent)
        })?;
        ctx.tell(format!("{agent} is no longer suspended"));
    }
    ctx.store
        .items(&[State::Ready, State::Failed])?
        .iter()
        .filter(|item| item.build.strikes > 0)
        .try_for_each(|item| pardon(ctx, item))
}

/// Refuses unless a dispatch would take the item as its source has it now.
fn evaluate(ctx: &Ctx, item: &Item, verb: &str) -> Result<()> {
    let record = |step: &str| Record::new(format!("{verb}.{step}")).item(item.id);
    let blocked = |error: anyhow::Error| match ctx
        .log
        .event(record("blocked").with(json!({"blocked": format!("{error:#}")})))
    {
        Ok(()) => fault!(Refused, Blocked, "{error:#}"),
        Err(unlogged) => unlogged,
    };
    let repo = ctx
        .store
        .repo(&item.repo_key)
        .and_then(|repo| clones::verify(ctx, &repo).map(|()| repo))
        .map_err(blocked)?;
    let git = ctx.ports.git(&repo);
    let base = ctx.config.base(&repo).0;
    let base_commit = git.fetch(base).and_then(|_| git.base_commit(base))?;
    start::check_settings(ctx, &repo, &base_commit).map_err(blocked)?;
    let read = source::read(ctx, &repo, item, &base_commit);
    if let Err(error) = &read {
        ctx.log.error(record("evaluate").with(json!({"cause": "issue_unreachable"})), error)?;
    }
    let (cause, task) =
        read?.map_or_else(|| (Some("issue_absent"), source::gone(item)), |task| (None, task));
    let objection = task.eligibility.objection();
    ctx.log.event(record("evaluate").with(json!({
        "eligible": task.eligibility == Eligibility::Eligible,
        "reason": objection,
        "cause": cause,
    })))?;
    if let Some(objection) = objection {
        if cause.is_some() {
            refuse!(IssueAbsent, "{item} cannot be queued: {objection}");
        }
        refuse!(Ineligible, "{item} cannot be queued: {objection}");
    }
    source::refresh(ctx, item, &task).map(drop)
}

fn requeue(ctx: &Ctx, item: &Item, reason: &str) -> Result<()> {
    ctx.store.write(|| {
        if ctx.advance(item, State::Ready, reason)?.is_none() {
            refuse!(WrongState, "{item} changed meanwhile; see `robot-army why {}`", item.id);
        }
        ctx.store
            .update_item(item.id, |item| {
                (item.build.strikes, item.build.outside_failures, item.build.kills) = (0, 0, 0);
                (item.vouched, item.setback, item.backoff, item.killed_preparations) =
                    (true, None, Backoff::default(), 0)
            })
            .map(drop)
    })
}
