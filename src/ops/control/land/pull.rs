//! `land` for an item whose pull request is open. Only a head that is exactly the worktree's work,
//! which the person was shown, is merged.

use anyhow::Result;

use super::work::{self, not_landed};
use crate::model::follow::{CheckState, MergeQueue, PullStatus, Ruling};
use crate::model::item::{Item, PullState, State};
use crate::model::text;
use crate::ops::land::{Target, pull};
use crate::ops::lifecycle;
use crate::ops::workspace::Workspace;
use crate::ports::forge::{Merging, Query};

pub fn land(workspace: &mut Workspace) -> Result<()> {
    let status = read_status(workspace)?;
    let is_all_there = workspace.tip()? == status.head && workspace.is_all_committed()?;
    let has_passed =
        workspace.item.build.delivered.as_ref().is_some_and(|range| range.to == status.head);
    if !(is_all_there && has_passed) {
        work::deliver(workspace, Target::OpenPull)?;
    }
    let item = workspace.item.clone();
    if !is_all_there || workspace.tip()? != status.head {
        workspace.ctx.tell(format!(
            "Pull request #{} and the worktree now hold the same work. Once its checks have passed, \
             `robot-army land {}` merges it.",
            status.number, item.id
        ));
        return Ok(());
    }
    // The gates may have taken a long time.
    let status = PullStatus { head: status.head, ..read_status(workspace)? };
    check_is_ready(&item, &status)?;
    merge(workspace, &status)
}

fn read_status(workspace: &Workspace) -> Result<PullStatus> {
    let item = &workspace.item;
    let open_pull = item.own_pull(PullState::Open).map(|pull| pull.number);
    let query = Query { open_pull, ..Query::about(&item.repo_key) };
    let answer = workspace.ctx.ports.progress(&[query])?.pop();
    match answer.and_then(|answer| answer.found()?.pull_status) {
        Some(status) => Ok(status),
        None => refuse!(
            NoSuchPullRequest,
            "the pull request of {item} is no longer open, or cannot be read; `robot-army reconcile` \
             finds out what became of it"
        ),
    }
}

fn check_is_ready(item: &Item, pull: &PullStatus) -> Result<()> {
    let checks_that = |is_meant: fn(CheckState) -> bool| {
        let meant = pull.checks.iter().filter(|check| is_meant(check.state));
        let names: Vec<String> = meant.map(|check| format!("\"{}\"", check.name)).collect();
        (!names.is_empty()).then(|| text::some_of(&names))
    };
    let name = format!("pull request #{}", pull.number);
    if let Some(failed) = checks_that(|state| state == CheckState::Failed) {
        return Err(not_landed(item, &format!("checks of {name} have failed: {failed}"), ""));
    }
    if pull.is_mergeable == Some(false) {
        return Err(not_landed(item, &format!("{name} conflicts with {}", pull.base), ""));
    }
    if let Some(review) = pull.requests_for_changes().next() {
        let why = format!("{} has asked for changes to {name}", review.author);
        return Err(not_landed(item, &why, ""));
    }

    let unfinished =
        checks_that(|state| matches!(state, CheckState::Undecided | CheckState::Stalled));
    let why = match (unfinished, &pull.ruling) {
        (Some(checks), _) => format!("has checks that have not finished: {checks}"),
        _ if pull.checks.is_empty() && pull::may_yet_get_checks(item, pull) => {
            "is new, and its checks have not begun".into()
        }
        _ if pull.is_draft => "is a draft".into(),
        _ if pull.queue == MergeQueue::Inside => "is in the merge queue already".into(),
        (_, Ruling::Forbidden(words)) => format!("may not be merged ({words})"),
        (_, Ruling::Allowed) if pull.may_merge(true) => return Ok(()),
        _ => "is still being looked at by its forge".into(),
    };
    Err(fault!(
        CheckFailed,
        NotLanded,
        "{item} has not landed: {name} {why}. Land it again later, or send it back with `robot-army \
         say {} TEXT`",
        item.id
    ))
}

fn merge(workspace: &Workspace, status: &PullStatus) -> Result<()> {
    let Workspace { ctx, item, .. } = workspace;
    workspace.check_integrity()?;
    let name = format!("pull request #{}", status.number);
    match pull::merge(ctx, item, status)? {
        Some(Merging::Merged) => {
            let item = ctx.store.item(item.id)?;
            if !item.state.is_finished() {
                lifecycle::advance(ctx, &item, State::Done, &format!("{name} has merged"))?;
            }
        }
        Some(Merging::Queued) => ctx.tell(format!("{item}: {name} is in the merge queue")),
        None => ctx.tell(format!("{item}: {name} would be merged")),
    }
    Ok(())
}
