//! Acting on what the forge says of one item: its pull requests, and whether its issue is closed.
//! An item that has moved since it was asked about is left for the next pass.

use anyhow::Result;
use serde_json::json;

use super::{comments, feedback, holdup, merge, renamed, weakened};
use crate::audit::Record;
use crate::model::follow::{self, Checks, Feedback, PullStatus};
use crate::model::item::change::PullChange;
use crate::model::item::{Item, Pull, PullState, State};
use crate::ops::Ctx;
use crate::ops::lifecycle::{self, history};
use crate::ops::sessions::activity::Activity;
use crate::ops::sessions::keyboard::Keyboard;
use crate::ops::trouble::pause;
use crate::ports::forge::Progress;
use crate::sys::random;

pub fn follow_item(ctx: &Ctx, seen: &Item, mut progress: Progress) -> Result<()> {
    let is_closed = progress.is_closed == Some(true);
    let mut item = seen.clone();
    if item.checkout.is_some() {
        renamed::recognise(ctx, &item, &mut progress)?;
        item = record_pulls(ctx, item, progress.pulls)?;
    }
    let checks = progress.pull_status.as_ref().and_then(|pull| Checks::of(&pull.checks));
    if checks != item.follow_up.checks {
        item = ctx.store.change_item(item.id, PullChange::ChecksSeen(checks))?;
    }
    if !is_closed && finishing_pull(&item).is_none() {
        item = comments::follow(ctx, seen, progress.activity)?.unwrap_or(item);
    }
    item = match &progress.pull_status {
        Some(pull) if !is_closed => act_on_open_pull(ctx, item, pull)?,
        _ => note_if_closed_unmerged(ctx, item)?,
    };

    let has_moved = item.state != seen.state || item.attempts != seen.attempts;
    if item.state.is_finished() || has_moved {
        return Ok(());
    }
    if is_closed {
        lifecycle::advance(ctx, &item, State::Done, "its issue is closed")?;
    } else if let Some(pull) = finishing_pull(&item) {
        let reason = format!("pull request #{} has merged", pull.number);
        lifecycle::advance(ctx, &item, State::Done, &reason)?;
    }
    Ok(())
}

/// The merged pull request that makes the item done. An agent that is still at work may have more
/// to come.
fn finishing_pull(item: &Item) -> Option<&Pull> {
    if !item.state.is_stopped() || item.own_pull(PullState::Open).is_some() {
        return None;
    }
    item.own_pull(PullState::Merged)
}

fn record_pulls(ctx: &Ctx, item: Item, mut pulls: Vec<Pull>) -> Result<Item> {
    // One that had ended before a reset is not this checkout's, though its branch has the same name.
    let disowned =
        item.pull_requests.iter().filter(|known| !known.ours && known.state != PullState::Open);
    for known in disowned {
        if let Some(pull) = pulls.iter_mut().find(|pull| pull.number == known.number) {
            pull.ours = false;
        }
    }
    // One of its own that came from another branch is not asked about once it has ended.
    for known in item.pull_requests.iter().filter(|known| known.ours) {
        if known.state != PullState::Open && pulls.iter().all(|pull| pull.number != known.number) {
            pulls.push(known.clone());
        }
    }
    pulls.sort_by_key(|pull| pull.number);
    if pulls == item.pull_requests {
        return Ok(item);
    }
    let summary = |pulls: &[Pull]| -> Vec<String> {
        pulls.iter().map(|pull| format!("{}:{}", pull.number, pull.state)).collect()
    };
    let from = summary(&item.pull_requests);
    let to = summary(&pulls);
    ctx.store.write(|| {
        if from != to {
            let record = Record::new("work_item.pull_requests").item(item.id);
            ctx.log.event(record.with(json!({"from": from, "to": to})))?;
            ctx.tell(format!("{item} has pull requests {}", to.join(", ")));
        }
        let item = ctx.store.change_item(item.id, PullChange::Listed(pulls))?;
        history::settle_outcome(ctx, &item)?;
        Ok(item)
    })
}

fn note_if_closed_unmerged(ctx: &Ctx, item: Item) -> Result<Item> {
    let may_yet_merge = item.own_pull(PullState::Open).is_some();
    if item.state != State::AwaitingReview || may_yet_merge || item.has_merged() {
        return Ok(item);
    }
    let Some(closed) = item.own_pull(PullState::Closed) else { return Ok(item) };
    let reason = format!(
        "pull request #{} was closed without being merged; its branch is kept",
        closed.number
    );
    if item.reason.as_ref() == Some(&reason) {
        return Ok(item);
    }
    ctx.store.change_item(item.id, PullChange::ClosedUnmerged(reason))
}

/// Queues what the pull request calls for, then passes that on or merges. Gives the item as that
/// leaves it.
fn act_on_open_pull(ctx: &Ctx, mut item: Item, pull: &PullStatus) -> Result<Item> {
    if !takes_feedback(&item) {
        return Ok(item);
    }
    if item.follow_up.pending.as_ref().is_some_and(|pending| pending.is_outdated_by(&pull.head)) {
        ctx.store.change_item(item.id, PullChange::HeadSeen(&pull.head))?;
    }
    item = ctx.store.item(item.id)?;
    if let Some(is_green) = follow::are_green(&pull.checks) {
        ctx.store.note_checks(item.id, is_green)?;
    }
    if item.follow_up.pending.is_none() {
        feedback::queue_if_any(ctx, &item, pull)?;
        item = ctx.store.item(item.id)?;
    }
    item = weakened::read_if_new(ctx, item, pull)?;
    holdup::note(ctx, &item, pull)?;
    if pause::stops(ctx, &item)? {
        return Ok(item);
    }
    weakened::warn(ctx, &item, pull)?;

    let session = ctx.store.open_session_of(item.id)?;
    if let Some(pending) = &item.follow_up.pending {
        // With no session, dispatch starts one for it.
        let Some(session) = &session else { return Ok(item) };
        return match Keyboard::if_listening(ctx, &item, session)? {
            Some(keyboard) => type_feedback(ctx, &item, &keyboard, pending),
            None => Ok(item),
        };
    }
    let is_at_work = match &session {
        Some(session) => !Activity::of(ctx, &item, session)?.is_waiting(),
        None => false,
    };
    let has_unread_comment = !item.follow_up.comments.is_empty();
    if is_at_work || has_unread_comment || feedback::has_unmet_request(ctx, &item, pull) {
        return Ok(item);
    }
    merge::if_ready(ctx, item, pull)
}

/// Not while a pipeline is at work on it, or has a fix of it half done.
fn takes_feedback(item: &Item) -> bool {
    match (item.state, &item.build.attempt) {
        (State::Active | State::AwaitingReview, None) => true,
        (State::AwaitingReview, Some(attempt)) => attempt.feedback.is_none(),
        _ => false,
    }
}

fn type_feedback(ctx: &Ctx, item: &Item, keyboard: &Keyboard, feedback: &Feedback) -> Result<Item> {
    ctx.store.write(|| {
        let record = Record::new("follow_up.typed").item(item.id);
        ctx.log.event(record.with(json!({"cause": feedback.complaint.kind})))?;
        let is_confined = ctx.ports.spawner().is_strict(&item.repo_key);
        keyboard.send(&feedback.told(is_confined, &random::hex()?))?;
        ctx.store.change_item(item.id, PullChange::FeedbackTyped)
    })
}
