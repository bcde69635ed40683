//! Taking one item from its claim to a confirmed session, under the item's lock.

use anyhow::{Result, anyhow, bail};
use serde_json::json;

use super::{checkout, launch};
use crate::audit::Record;
use crate::model::build::Mode;
use crate::model::fault::Fault;
use crate::model::item::{HoldReason, Item, ItemId, Source, State};
use crate::model::queue::Hold;
use crate::model::repo::Repo;
use crate::model::task::{Eligibility, Task};
use crate::model::text;
use crate::model::time::Time;
use crate::ops::fleet::claims;
use crate::ops::reconcile::clones;
use crate::ops::{Ctx, follow, source};

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// Its turn in the queue has come.
    Queued,
    /// Its pull request has feedback.
    Fix,
    Resume {
        force: bool,
    },
    Restart {
        force: bool,
    },
}

/// Why a claimed item did not start.
enum Stop {
    /// It goes back, and is tried again.
    Wait(HoldReason),
    /// Its source no longer asks for it.
    Withdrawn(Eligibility),
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(error: E) -> Stop {
        Stop::Failed(error.into())
    }
}

fn unreachable(error: anyhow::Error) -> Stop {
    Stop::Wait(HoldReason { hold: Hold::Unreachable, reason: format!("{error:#}") })
}

/// A preparer's whole work. Losing the claim to another copy, or to a cap, is no error.
pub fn prepare(ctx: &Ctx, id: ItemId, on_claim: &dyn Fn()) -> Result<()> {
    let item = ctx.store.item(id)?;
    let how = if item.awaits_fix() { Start::Fix } else { Start::Queued };
    ctx.for_item("dispatch.error", &item, |ctx| match start(ctx, &item, how, on_claim) {
        Err(error) if Fault::of(&error).is_none() => Err(error),
        _ => Ok(()),
    })
}

/// Gives why the item did not start, if it was claimed and then did not.
pub(in crate::ops) fn start(
    ctx: &Ctx,
    item: &Item,
    how: Start,
    on_claim: &dyn Fn(),
) -> Result<Option<anyhow::Error>> {
    let _lock = ctx.lock_item(item)?;
    let item = claim(ctx, item.id, how)?;
    on_claim();
    let Err(stop) = bring_up(ctx, &item, how) else { return Ok(None) };
    ctx.store.write(|| {
        let item = ctx.store.item(item.id)?;
        let is_refused = matches!(
            stop,
            Stop::Withdrawn(_) | Stop::Wait(HoldReason { hold: Hold::ClaimedElsewhere, .. })
        );
        let (state, reason) = match stop {
            Stop::Wait(setback) => {
                let setback = HoldReason { reason: ctx.log.scrub(&setback.reason), ..setback };
                ctx.store.update_item(item.id, |item| {
                    (item.setback, item.backoff) =
                        (Some(setback.clone()), item.backoff.after_failure(Time::now()))
                })?;
                (item.previous_state, setback.reason)
            }
            Stop::Withdrawn(eligibility) => {
                let place = source::place_for(&eligibility);
                (
                    if how == Start::Queued || place == State::Done {
                        place
                    } else {
                        item.previous_state
                    },
                    eligibility.objection().unwrap_or_default().into(),
                )
            }
            Stop::Failed(error) => (State::Failed, format!("{error:#}")),
        };
        // A session that is open may yet have an agent; reconcile decides what it comes to.
        if item.state == State::Dispatching && ctx.store.open_session_of(item.id)?.is_none() {
            ctx.advance(&item, state, &reason)?;
        }
        let message = format!("{item} did not start: {reason}");
        Ok(Some(if is_refused {
            fault!(Refused, Ineligible, "{message}")
        } else {
            anyhow!(message)
        }))
    })
}

fn claim(ctx: &Ctx, id: ItemId, how: Start) -> Result<Item> {
    ctx.store.write(|| {
        let item = ctx.store.item(id)?;
        if ctx.store.open_session_of(id)?.is_some() {
            refuse!(
                LiveSession,
                "{item} still has a live session; `robot-army attach {id}` joins it, and \
                 `robot-army cancel {id}` ends it"
            );
        }
        let load = ctx.view().load(std::slice::from_ref(&item))?;
        let (hold, reason) = match how {
            Start::Queued if item.state == State::Ready => {
                let place = load.place(item.clone());
                (place.hold.filter(|_| !place.may_start), "its turn has come")
            }
            Start::Fix if item.awaits_fix() => (
                load.operators_hold(&item).or_else(|| load.cap_hold(&item)),
                "its pull request has feedback",
            ),
            Start::Resume { force } | Start::Restart { force } if item.state.is_stopped() => {
                let hold = load.operators_hold(&item).or_else(|| load.cap_hold(&item));
                (
                    hold.filter(|_| !force),
                    if force { "the operator forced it" } else { "the operator asked for it" },
                )
            }
            _ => refuse!(
                WrongState,
                "{item} is {}, and only an item that has stopped can start again; see `robot-army \
                 why {id}`",
                item.state
            ),
        };
        if let Some(HoldReason { reason, .. }) = hold {
            refuse!(Held, "{item} cannot start now: {reason}; --force starts it anyway");
        }
        ctx.store.update_item(id, |item| {
            (item.setback, item.vouched) = (None, item.vouched || how != Start::Queued)
        })?;
        let is_unattended = ctx.view().mode_of(&item)? == Mode::Unattended;
        let builder = ctx.view().builder_for(&item, &ctx.view().roster()?)?.ok();
        ctx.store.update_item(id, |item| {
            (item.build.is_unattended, item.build.builder) = (is_unattended, builder);
            item.build.attempt.take_if(|_| matches!(how, Start::Restart { .. }));
            item.follow_up.pending.take_if(|_| matches!(how, Start::Restart { .. }));
            if !matches!(how, Start::Queued | Start::Fix) {
                (item.follow_up.rounds, item.follow_up.stuck) = (0, None);
            }
            // Whoever asks to go on in that worktree wants what is in it.
            item.build.failed_tip.take_if(|_| how != Start::Queued);
        })?;
        ctx.advance(&item, State::Dispatching, reason)?
            .ok_or_else(|| anyhow!("{item} changed while it was being claimed"))
    })
}

fn bring_up(ctx: &Ctx, item: &Item, how: Start) -> Result<(), Stop> {
    let repo = ctx.store.repo(&item.repo_key)?;
    clones::verify(ctx, &repo)?;
    // The claim comes first, so that what is read next is newer than any other machine's letting
    // go.
    match claims::take(ctx, &repo, item, false).map_err(unreachable)? {
        claims::Outcome::Ours => {}
        claims::Outcome::Elsewhere(reason) => {
            return Err(Stop::Wait(HoldReason { hold: Hold::ClaimedElsewhere, reason }));
        }
        claims::Outcome::Finished => {
            return Err(Stop::Withdrawn(Eligibility::Finished(
                "another machine has finished it".into(),
            )));
        }
    }
    if how == Start::Queued
        && item.build.is_unattended
        && item.is_new_work()
        && repo.is_on_github()
        && let Some(reason) = follow::base::ask(ctx, &repo).map_err(unreachable)?
    {
        return Err(Stop::Wait(HoldReason { hold: Hold::BaseRed, reason }));
    }
    let git = ctx.ports.git(&repo);
    let base = ctx.config.base(&repo).0;
    if !git.fetch(base).map_err(unreachable)? {
        return Err(git.no_base(base).into());
    }
    let base_commit = git.base_commit(base)?;
    let (item, mut task) = read_again(ctx, &repo, item, &base_commit, how)?;
    check_settings(ctx, &repo, &base_commit)?;
    let (checkout, ran_steps) = checkout::provide(ctx, &repo, &item, &base_commit)?;
    if ran_steps {
        task = read_again(ctx, &repo, &item, &base_commit, how)?.1;
    }
    Ok(launch::launch(ctx, &repo, &item, &checkout, &task, how)?)
}

fn read_again(
    ctx: &Ctx,
    repo: &Repo,
    item: &Item,
    base_commit: &str,
    how: Start,
) -> Result<(Item, Task), Stop> {
    let task = source::read(ctx, repo, item, base_commit)
        .map_err(unreachable)?
        .unwrap_or_else(|| source::gone(item));
    let item = source::refresh(ctx, item, &task)?;
    let record = Record::new("dispatch.evaluate").item(item.id).with(json!({
        "eligible": task.eligibility == Eligibility::Eligible,
        "reason": task.eligibility.objection(),
    }));
    ctx.log.event(record)?;
    if how == Start::Queued
        && item.build.attempt.is_none()
        && !item.dependencies.is_empty()
        && task.eligibility == Eligibility::Eligible
        && let Some(reason) =
            ctx.view().load(std::slice::from_ref(&item))?.blockages.remove(&item.id)
    {
        return Err(Stop::Wait(HoldReason { hold: Hold::BlockedBy, reason }));
    }
    // A person who asks for an item by name needs no label and no Todo, but cannot approve a
    // stranger's text.
    let is_wanted_anyway = how != Start::Queued
        || (item.build.attempt.is_some() && task.eligibility == Eligibility::Unlabelled);
    let is_waived = match task.eligibility {
        Eligibility::Unlabelled => is_wanted_anyway,
        Eligibility::Ineligible(_) => is_wanted_anyway && item.source == Source::Backlog,
        _ => false,
    };
    if task.eligibility == Eligibility::Eligible || is_waived {
        Ok((item, task))
    } else {
        Err(Stop::Withdrawn(task.eligibility))
    }
}

pub(in crate::ops) fn check_settings(ctx: &Ctx, repo: &Repo, base_commit: &str) -> Result<()> {
    let changed = repo.changed_settings(&ctx.ports.git(repo).fingerprint(base_commit)?);
    if !changed.is_empty() {
        bail!(
            "the agent settings on the base have changed since they were approved ({}); read \
             them, run `robot-army onboard --reapprove {}`, then retry",
            text::some_of(&changed),
            text::command_line(&[&repo.key])
        );
    }
    Ok(())
}
