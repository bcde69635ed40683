//! Another go at an item that has stopped. It is queued only if a dispatch would take it as its
//! tracker has it now, and that is asked before anything is discarded.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::fault::Code;
use crate::model::hold::Hold;
use crate::model::item::change::OperatorChange;
use crate::model::item::{Item, Start, State};
use crate::model::repo::Repo;
use crate::ops::claims::{self, Taking};
use crate::ops::integrity::{self, clones};
use crate::ops::reopen::reopen;
use crate::ops::start::{self, Outcome, Wishes};
use crate::ops::workspace::removal::{self, Force};
use crate::ops::{Confirm, Ctx, Question, intake, lifecycle, outbox, sessions};
use crate::schedule::verbs::Verb;

/// Goes on with its conversation, in the worktree that it has.
pub fn resume(ctx: &Ctx, item: &Item, wishes: Wishes, force: bool) -> Result<()> {
    let record = record(Verb::Resume, item).with(json!({"force": force, "mode": wishes.mode}));
    start_again(ctx, item, record, Start::Resume { force }, wishes)
}

/// Begins a new conversation, in the worktree that it has.
pub fn restart(ctx: &Ctx, item: &Item, force: bool) -> Result<()> {
    let record = record(Verb::Restart, item).with(json!({"force": force}));
    start_again(ctx, item, record, Start::Restart { force }, Wishes::default())
}

fn record(verb: Verb, item: &Item) -> Record {
    Record::new(verb.to_string()).item(item.id).target(item)
}

fn start_again(ctx: &Ctx, seen: &Item, record: Record, how: Start, wishes: Wishes) -> Result<()> {
    let ctx = &ctx.about(seen);
    ctx.log.act(record, |_| {
        let item = sessions::settled(ctx, seen)?;
        match start::start_with(ctx, &item, how, wishes, &|| {})? {
            Outcome::Started => Ok(()),
            Outcome::GaveUp(error) => Err(error),
        }
    })?;
    outbox::deliver(ctx)
}

/// Queues a failed item, or a done one whose task is open. With `force`, it instead takes one from
/// a machine that has claimed it.
pub fn retry(ctx: &Ctx, seen: &Item, force: bool) -> Result<()> {
    let ctx = &ctx.about(seen);
    ctx.log.act(record(Verb::Retry, seen), |_| {
        let _lock = ctx.lock_item(seen)?;
        let item = sessions::settled(ctx, seen)?;
        if force && item.is_set_back_by(Hold::ClaimedElsewhere) {
            return take_over(ctx, &item);
        }
        Verb::Retry.check(&item, sessions::open_mode(ctx, &item)?)?;
        check_may_be_queued(ctx, &item, Verb::Retry)?;
        let reason = "the operator retried it";
        match item.state {
            State::Done => reopen(ctx, &item, reason),
            _ => requeue(ctx, &item, reason),
        }
    })
}

fn take_over(ctx: &Ctx, item: &Item) -> Result<()> {
    claims::take(ctx, &ctx.store.repo(&item.repo_key)?, item, Taking::FromAnyone)?;
    ctx.tell(format!("{item} is now this machine's"));
    ctx.store.change_item(item.id, OperatorChange::TakenOver)?;
    Ok(())
}

/// Saves the item's work, discards its checkout, and queues it. With `force`, a live session is
/// ended first.
pub fn reset(ctx: &Ctx, seen: &Item, force: bool, confirm: Confirm) -> Result<()> {
    let ctx = &ctx.about(seen);
    let record = record(Verb::Reset, seen).with(json!({"force": force, "state": seen.state}));
    ctx.log.act(record, |detail| {
        let _lock = ctx.lock_item(seen)?;
        let item = sessions::settled(ctx, seen)?;
        let is_to_be_stopped = force && item.state == State::Active;
        if !is_to_be_stopped {
            Verb::Reset.check(&item, sessions::open_mode(ctx, &item)?)?;
        }
        check_may_be_queued(ctx, &item, Verb::Reset)?;

        if let Some(checkout) = &item.checkout {
            confirm(&Question::yes_or_no(format!(
                "Discard the worktree and the branch of {item}, and start afresh? `robot-army \
                 restore {}` undoes it.",
                item.id
            )))?;
            let force = if force { Force::Session } else { Force::Work };
            let removal = removal::discard(ctx, &item, checkout, force)?;
            detail["worktree_removed"] = json!(true);
            detail["branch_deleted"] = json!(removal.kept_branch.is_none());
        }
        ctx.store.write(|| {
            let item = ctx.store.change_item(item.id, OperatorChange::Reset)?;
            requeue(ctx, &item, "the operator reset it")
        })?;
        detail["requeued"] = json!(true);
        Ok(())
    })
}

/// Refuses unless a dispatch would take the item as its tracker has it now.
fn check_may_be_queued(ctx: &Ctx, item: &Item, verb: Verb) -> Result<()> {
    let record = |step: &str| Record::new(format!("{verb}.{step}")).item(item.id);
    let repo = refuse_if_blocked(ctx, record("blocked"), verified_repo(ctx, item))?;
    let base_commit = integrity::fetch_base(ctx, &repo)?;
    refuse_if_blocked(ctx, record("blocked"), integrity::check_settings(ctx, &repo, &base_commit))?;

    let read = intake::read_task_of(ctx, &repo, item, &base_commit);
    if let Err(error) = &read {
        ctx.log.error(record("evaluate").with(json!({"cause": "issue_unreachable"})), error)?;
    }
    let read = read?;
    let is_absent = read.is_none();
    let task = read.unwrap_or_else(|| intake::gone(item));
    let objection = task.eligibility.objection();
    ctx.log.event(record("evaluate").with(json!({
        "eligible": objection.is_none(),
        "reason": objection,
        "cause": is_absent.then_some(Code::IssueAbsent),
    })))?;
    match objection {
        Some(why) if item.state == State::Done => {
            refuse!(WrongState, "{item} is done, and cannot be queued: {why}")
        }
        Some(why) if is_absent => refuse!(IssueAbsent, "{item} cannot be queued: {why}"),
        Some(why) => refuse!(Ineligible, "{item} cannot be queued: {why}"),
        None => intake::refresh(ctx, item, &task)?,
    };
    Ok(())
}

fn verified_repo(ctx: &Ctx, item: &Item) -> Result<Repo> {
    let repo = ctx.store.repo(&item.repo_key)?;
    clones::verify(ctx, &repo)?;
    Ok(repo)
}

/// Makes a failed check a refusal, and logs it.
fn refuse_if_blocked<T>(ctx: &Ctx, record: Record, checked: Result<T>) -> Result<T> {
    match checked {
        Ok(value) => Ok(value),
        Err(error) => {
            ctx.log.event(record.with(json!({"blocked": format!("{error:#}")})))?;
            refuse!(Blocked, "{error:#}")
        }
    }
}

pub(super) fn requeue(ctx: &Ctx, item: &Item, reason: &str) -> Result<()> {
    ctx.store.write(|| {
        // The checks before this may have lifted the trouble that failed it, which queues it too.
        let was_queued =
            item.state == State::Failed && ctx.store.item(item.id)?.state == State::Ready;
        if !was_queued && lifecycle::advance(ctx, item, State::Ready, reason)?.is_none() {
            refuse!(WrongState, "{item} changed meanwhile; see `robot-army why {}`", item.id);
        }
        ctx.store.change_item(item.id, OperatorChange::Requeued)?;
        Ok(())
    })
}
