//! `auto_merge`: only a real merge, of the very commit that passed, counts. The repository's rules
//! bind us even where they would let its owner's token pass.

use anyhow::Result;

use super::weakened;
use crate::model::build::restraint::Restraint;
use crate::model::follow::{CheckState, Holdup, MergeQueue, PullStatus, Ruling};
use crate::model::item::Item;
use crate::model::item::change::PullChange;
use crate::model::time::Time;
use crate::ops::integrity::seal;
use crate::ops::land::pull::{self, queue_event};
use crate::ops::{Ctx, lifecycle};

pub fn is_wanted(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<bool> {
    let repo = ctx.store.repo(&item.repo_key)?;
    Ok(ctx.config.of(&repo.key).follow_up.auto_merge && pull.base == ctx.config.base(&repo).0)
}

/// What keeps it from merging, other than checks that have yet to pass.
pub fn obstacle(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Option<String> {
    if pull.queue != MergeQueue::Inside
        && let Some(restraint) = restraint(item, pull)
    {
        return Some(format!(
            "its pull request is not merged: {restraint}; `robot-army land {}` merges it",
            item.id
        ));
    }
    let is_gated = do_gates_stand_in(ctx, item, pull);
    let are_all_skipped = !pull.checks.is_empty()
        && pull.checks.iter().all(|check| check.state == CheckState::Skipped);
    let why = match (&pull.queue, &pull.ruling) {
        (MergeQueue::Inside, _) => return Some("its pull request is in the merge queue".into()),
        (MergeQueue::Outside { removed_for }, _) if has_been_queued(item, pull) => format!(
            "it was taken out of the merge queue ({}); queue it yourself, or push to it",
            removed_for.as_deref().unwrap_or("no reason was given")
        ),
        _ if pull.is_draft => "it is a draft".into(),
        _ if are_all_skipped && !is_gated => "all its checks were skipped".into(),
        (_, Ruling::Forbidden(words)) if pull.may_merge(is_gated) => words.clone(),
        _ => format!("{} has asked for changes", pull.requests_for_changes().next()?.author),
    };
    Some(format!("its pull request is not merged: {why}"))
}

fn restraint(item: &Item, pull: &PullStatus) -> Option<Restraint> {
    let weakened = weakened::at_head(item, pull).unwrap_or_default();
    let evidence = item.build.evidence.clone().unwrap_or_default();
    let is_marked = item.tags.manual_merge || pull.asks_for_manual_merge;
    Restraint::of(evidence.unreviewed_among(weakened), is_marked)
}

/// A head goes into the queue once. What took it out would only do so again.
fn has_been_queued(item: &Item, pull: &PullStatus) -> bool {
    !item.follow_up.is_new(&queue_event(pull))
}

/// Gives the item as that leaves it.
pub fn if_ready(ctx: &Ctx, item: Item, pull: &PullStatus) -> Result<Item> {
    let is_in_our_hands = match pull.queue {
        MergeQueue::NotRequired => true,
        MergeQueue::Outside { .. } => !has_been_queued(&item, pull),
        MergeQueue::Inside => {
            return ctx.store.change_item(item.id, PullChange::Handled(queue_event(pull)));
        }
    };
    let is_ready = is_in_our_hands
        && weakened::at_head(&item, pull).is_some()
        && restraint(&item, pull).is_none()
        && pull.ruling == Ruling::Allowed
        && item.merge_backoff.is_over(Time::now())
        && pull.may_merge(do_gates_stand_in(ctx, &item, pull));
    if !is_ready
        || !is_wanted(ctx, &item, pull)?
        || seal::known_compromise(ctx, &item.repo_key)?.is_some()
    {
        return Ok(item);
    }

    ctx.store.change_item(item.id, PullChange::MergeTried)?;
    if let Err(error) = pull::merge(ctx, &item, pull) {
        let why = format!("could not be merged, and is tried again later: {error:#}");
        ctx.warn(format!("{item} {why}"));
        let words = format!("its pull request {why}");
        let refusal = Holdup { words, refused_head: Some(pull.head.clone()) };
        lifecycle::note_holdup(ctx, item.id, Some(refusal))?;
    }
    ctx.store.item(item.id)
}

/// Whether our own gates passed on this very head, and may stand in for checks if it has none.
fn do_gates_stand_in(ctx: &Ctx, item: &Item, pull: &PullStatus) -> bool {
    let has_gates = !ctx.config.of(&item.repo_key).build.gates.is_empty();
    let is_what_passed = item.build.delivered.as_ref().is_some_and(|range| range.to == pull.head);
    has_gates && is_what_passed && !pull::may_yet_get_checks(item, pull)
}
