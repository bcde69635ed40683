//! Taking one item from its slot to a confirmed session, under the item's lock.
//!
//! The caps are checked in the transaction that takes the slot. All that is slow comes after it,
//! and the task is read again last, so what starts is what its author has just approved.

mod launch;
pub mod prompt;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::claims::{self, Taking};
use super::integrity::{self, clones};
use super::trouble::streak::{self, Verdict};
use super::trouble::{self, disk, red_base};
use super::{Ctx, intake, lifecycle, queue, reply, sessions, workspace};
use crate::audit::{Component, Record};
use crate::model::build::Mode;
use crate::model::fault::Fault;
use crate::model::hold::{Hold, HoldReason};
use crate::model::id::ItemId;
use crate::model::item::change::{OperatorChange, StartChange};
use crate::model::item::{Item, Source, Start, State};
use crate::model::repo::Repo;
use crate::model::task::{Eligibility, Task};
use crate::model::time::Time;
use crate::model::trouble::{Blame, Cause, FailedItem, Part, Problem, Trouble};
use crate::ports::problem;
use crate::ports::request_lock::RequestLock;
use crate::ports::{forge, tracker};
use crate::schedule::verbs::{self, Verb};
use crate::sys::job;

pub enum Outcome {
    Started,
    /// It had a slot, and has given it back. The item and the log say why, as does this error.
    GaveUp(anyhow::Error),
}

/// Why an item that has a slot does not start.
enum Stop {
    /// It goes back, and is tried again.
    Wait(HoldReason),
    /// Its tracker no longer asks for it.
    Withdrawn(Eligibility),
    /// Something that it depends on has failed.
    Problem(Problem),
    /// A program that it ran was killed, which is no different from being killed itself.
    Killed(anyhow::Error),
    Failed(anyhow::Error),
}

/// So that `?` fails the item, unless the error names something else as having failed.
impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(error: E) -> Stop {
        let error = error.into();
        if job::was_killed(&error) {
            return Stop::Killed(error);
        }
        Problem::behind(&error).map_or(Stop::Failed(error), Stop::Problem)
    }
}

/// What a person asks of a start.
#[derive(Clone, Copy, Default)]
pub struct Wishes<'a> {
    /// It goes into the agent's prompt.
    pub message: Option<&'a str>,
    /// The item keeps it from then on.
    pub mode: Option<Mode>,
}

/// Refuses if the item cannot have a slot. `on_slot` is called as soon as it has one.
pub fn start(ctx: &Ctx, item: &Item, how: Start, on_slot: &dyn Fn()) -> Result<Outcome> {
    start_with(ctx, item, how, Wishes::default(), on_slot)
}

pub fn start_with(
    ctx: &Ctx,
    item: &Item,
    how: Start,
    Wishes { message, mode }: Wishes,
    on_slot: &dyn Fn(),
) -> Result<Outcome> {
    let _lock = ctx.lock_item(item)?;
    let item = ctx.store.write(|| {
        if let Some(mode) = mode {
            ctx.store.change_item(item.id, OperatorChange::ModeChosen(mode))?;
        }
        let item = take_slot(ctx, item.id, how)?;
        match message {
            Some(message) if item.build.is_unattended => {
                reply::tell_on_resuming(ctx, item.id, message)
            }
            _ => Ok(item),
        }
    })?;
    on_slot();
    match bring_up(ctx, &item, how, message) {
        Ok(()) => Ok(Outcome::Started),
        Err(stop) => {
            Ok(Outcome::GaveUp(ctx.store.write(|| give_slot_back(ctx, item.id, how, stop))?))
        }
    }
}

fn take_slot(ctx: &Ctx, id: ItemId, how: Start) -> Result<Item> {
    let item = ctx.store.item(id)?;
    if ctx.store.open_session_of(id)?.is_some() {
        refuse!(
            LiveSession,
            "{item} still has a live session; `robot-army attach {id}` joins it, and `robot-army \
             cancel {id}` ends it"
        );
    }
    match how {
        Start::Queued if item.state == State::Ready => {}
        Start::Fix if item.awaits_fix() => {}
        Start::Queued | Start::Fix => return Err(verbs::cannot_start(&item)),
        Start::Resume { .. } => Verb::Resume.check(&item, None)?,
        Start::Restart { .. } => Verb::Restart.check(&item, None)?,
    }

    let load = queue::load(ctx, std::slice::from_ref(&item))?;
    let (hold, reason) = match how {
        Start::Queued => {
            let place = load.place(item.clone());
            (if place.may_start { None } else { place.hold }, "its turn has come")
        }
        Start::Fix => (load.hold_on_fix(&item), "its pull request has feedback"),
        Start::Resume { force: true } | Start::Restart { force: true } => {
            (None, "the operator forced it")
        }
        Start::Resume { force: false } | Start::Restart { force: false } => {
            (load.hold_on_going_on(&item), "the operator asked for it")
        }
    };
    if let Some(HoldReason { reason, .. }) = hold {
        // The page has no such option.
        let advice =
            if ctx.log.component == Component::Web { "" } else { "; --force starts it anyway" };
        refuse!(Held, "{item} cannot start now: {reason}{advice}");
    }

    let mode = queue::mode_of(ctx, &item)?;
    // A start that is forced may have no agent to be counted against.
    let builder = queue::agent_load(ctx)?.builder_for(&ctx.config, &item, mode).unwrap_or(None);
    if matches!(how, Start::Queued | Start::Fix) {
        for trouble in load.troubles_of(&item) {
            trouble::begin_try(&ctx.about(&item), Trouble::clone(trouble), Some(id))?;
        }
    }
    ctx.store.change_item(id, StartChange::SlotTaken { how, mode, builder })?;
    lifecycle::advance(ctx, &item, State::Dispatching, reason)?
        .ok_or_else(|| anyhow!("{item} changed while it was being claimed"))
}

/// Gives the error that tells of it.
fn give_slot_back(ctx: &Ctx, id: ItemId, how: Start, stop: Stop) -> Result<anyhow::Error> {
    let item = ctx.store.item(id)?;
    let is_refusal = match &stop {
        Stop::Wait(wait) => wait.hold == Hold::ClaimedElsewhere,
        Stop::Withdrawn(_) => true,
        Stop::Problem(_) | Stop::Killed(_) | Stop::Failed(_) => false,
    };
    let (state, reason) = match stop {
        Stop::Wait(wait) => {
            let reason = ctx.log.scrub(&wait.reason);
            ctx.store.change_item(id, StartChange::SetBack(wait.hold.because(&reason)))?;
            (item.previous_state, reason)
        }
        Stop::Withdrawn(eligibility) => {
            // An item that has work stays where it was, unless its task is finished.
            let follows_task = how == Start::Queued || eligibility.state() == State::Done;
            let state = if follows_task { eligibility.state() } else { item.previous_state };
            (state, eligibility.objection().unwrap_or_default().into())
        }
        Stop::Problem(problem) => {
            let problem = disk::explaining(ctx, &item.repo_key, &problem)?.unwrap_or(problem);
            after_problem(ctx, &item, how, problem)?
        }
        Stop::Killed(error) => {
            sessions::count_killed_preparation(ctx, &item, &format!("{error:#}"))?
        }
        Stop::Failed(error) => after_error(ctx, &item, how, &error)?,
    };
    // A session that is open may yet have an agent; reconcile decides what it comes to.
    if item.state == State::Dispatching && ctx.store.open_session_of(id)?.is_none() {
        lifecycle::advance(ctx, &item, state, &reason)?;
    }
    let message = format!("{item} did not start: {reason}");
    Ok(if is_refusal { fault!(Refused, Ineligible, "{message}") } else { anyhow!(message) })
}

/// Any step of a start can meet a full disk. Every other error fails the item.
fn after_error(
    ctx: &Ctx,
    item: &Item,
    how: Start,
    error: &anyhow::Error,
) -> Result<(State, String)> {
    let failure = Problem::of(error, Part::Preparation.of(&item.repo_key), Cause::Internal);
    match disk::explaining(ctx, &item.repo_key, &failure)? {
        Some(full) => after_problem(ctx, item, how, full),
        None => Ok((State::Failed, failure.message)),
    }
}

/// The state in which a problem leaves the item that met it, and why.
fn after_problem(ctx: &Ctx, item: &Item, how: Start, problem: Problem) -> Result<(State, String)> {
    let ctx = &ctx.about(item);
    let is_by_hand = matches!(how, Start::Resume { .. } | Start::Restart { .. });
    let is_news = ctx.store.trouble(&problem.subject)?.is_none();
    let has_failed = if problem.cause == Cause::SettingsChanged && is_news {
        trouble::raise_with(ctx, problem.clone(), &[FailedItem::now(item.id)])?;
        true
    } else if is_by_hand && problem.cause.blame() != Blame::Outside {
        // Whoever asked sees the error, and is not to have the item started behind their back.
        true
    } else if streak::judge(ctx, item, &problem)? == Verdict::Item {
        streak::note_failed(ctx, item, &problem.subject)?;
        true
    } else {
        false
    };
    Ok((if has_failed { State::Failed } else { item.previous_state }, problem.message))
}

fn bring_up(ctx: &Ctx, item: &Item, how: Start, message: Option<&str>) -> Result<(), Stop> {
    let began = Time::now();
    disk::check(ctx)?;
    // The dispatcher has tried it for what is queued.
    if how != Start::Queued
        && let Some(problem) = ctx.ports.spawner().lack_of_sandbox(&item.repo_key)
    {
        return Err(Stop::Problem(problem));
    }
    let repo = ctx.store.repo(&item.repo_key)?;
    clones::verify(ctx, &repo)?;
    // The claim comes first, so that what is read next is newer than any other machine's letting
    // go.
    claim(ctx, &repo, item)?;
    let needs_sound_base = how == Start::Queued && item.build.is_unattended && item.is_new_work();
    if needs_sound_base
        && repo.has_forge()
        && let Some(reason) = ask_forge(ctx, &repo, || red_base::ask(ctx, &repo))?
    {
        return Err(Stop::Wait(Hold::BaseRed.because(reason)));
    }

    let base_commit = integrity::fetch_base(ctx, &repo)?;
    let (item, mut task) = read_task(ctx, &repo, item, &base_commit, how)?;
    integrity::check_settings(ctx, &repo, &base_commit)?;
    let prepared = workspace::prepare(ctx, &repo, &item, &base_commit)?;
    if prepared.ran_steps {
        (_, task) = read_task(ctx, &repo, &item, &base_commit, how)?;
    }
    let subject = Part::Preparation.of(&repo.key);
    match launch::launch(ctx, &repo, &item, &prepared.checkout, &task, how, message) {
        Ok(()) => Ok(streak::note_success(ctx, &subject, began)?),
        Err(error) if job::was_killed(&error) => Err(Stop::Killed(error)),
        Err(error) if Fault::of(&error).is_some() => Err(Stop::Failed(error)),
        Err(error) => Err(Stop::Problem(Problem::of(&error, subject, Cause::PreparationFailed))),
    }
}

fn claim(ctx: &Ctx, repo: &Repo, item: &Item) -> Result<(), Stop> {
    let taken = claims::take(ctx, repo, item, Taking::IfFree);
    let outcome = taken.map_err(|error| claims::problem_of(&repo.key, &error))?;
    trouble::lift(ctx, &Part::Claims.of(&repo.key))?;
    match outcome {
        claims::Outcome::Ours => Ok(()),
        claims::Outcome::Elsewhere(reason) => {
            Err(Stop::Wait(Hold::ClaimedElsewhere.because(reason)))
        }
        claims::Outcome::Finished => {
            Err(Stop::Withdrawn(Eligibility::Finished("another machine has finished it".into())))
        }
    }
}

/// "Could not ask" is never "no". Starts ask one at a time, so a silent forge holds one slot.
fn ask_forge<T>(ctx: &Ctx, repo: &Repo, ask: impl FnOnce() -> Result<T>) -> Result<T, Stop> {
    let forge = forge::name_of(&repo.key)?;
    let queries = Part::Queries.of(&forge);
    let access = Part::Access.of(&repo.key);
    let _alone = RequestLock::new(&ctx.config, queries.clone()).take()?;
    match ask() {
        Ok(answer) => {
            trouble::lift(ctx, &queries)?;
            trouble::lift(ctx, &access)?;
            Ok(answer)
        }
        Err(error) => {
            let problem = problem::of_forge(&forge, queries, &error);
            let subject = if problem.cause == Cause::Forbidden { access } else { problem.subject };
            Err(Stop::Problem(Problem { subject, ..problem }))
        }
    }
}

/// What the item's tracker says now, or `None` if it has no such task.
fn ask_tracker(
    ctx: &Ctx,
    repo: &Repo,
    item: &Item,
    base_commit: &str,
) -> Result<Option<Task>, Stop> {
    let read = || intake::read_task_of(ctx, repo, item, base_commit);
    match item.source {
        Source::Issue => ask_forge(ctx, repo, read),
        Source::Backlog => {
            let subject = Part::Backlog.of(&repo.key);
            let task =
                read().map_err(|error| Problem::of(&error, subject.clone(), Cause::Unusable))?;
            trouble::lift(ctx, &subject)?;
            Ok(task)
        }
        Source::Made => Ok(read()?),
    }
}

/// Gives the task, and the item as that leaves it, if it may still start.
fn read_task(
    ctx: &Ctx,
    repo: &Repo,
    item: &Item,
    base_commit: &str,
    how: Start,
) -> Result<(Item, Task), Stop> {
    let task = ask_tracker(ctx, repo, item, base_commit)?.unwrap_or_else(|| intake::gone(item));
    let item = intake::refresh(ctx, item, &task)?;
    let is_eligible = task.eligibility == Eligibility::Eligible;
    let detail = json!({"eligible": is_eligible, "reason": task.eligibility.objection()});
    ctx.log.event(Record::new("dispatch.evaluate").item(item.id).with(detail))?;

    if !is_eligible && !is_waived(&item, &task.eligibility, how) {
        return Err(Stop::Withdrawn(task.eligibility));
    }
    let is_first_start = how == Start::Queued && item.build.attempt.is_none();
    if is_first_start && !item.dependencies.is_empty() {
        let mut load = queue::load(ctx, std::slice::from_ref(&item))?;
        if let Some(reason) = load.blockages.remove(&item.id) {
            return Err(Stop::Wait(Hold::BlockedBy.because(reason)));
        }
    }
    Ok((item, task))
}

/// A person who asks for an item by name needs no label and no Todo, and work that is under way
/// needs no label. But nobody can approve a stranger's text that way.
fn is_waived(item: &Item, eligibility: &Eligibility, how: Start) -> bool {
    let is_asked_for = how != Start::Queued;
    match eligibility {
        Eligibility::Unlabelled => is_asked_for || item.build.attempt.is_some(),
        Eligibility::Ineligible(_) => {
            is_asked_for && tracker::of(item.source).rules().lets_operator_waive
        }
        Eligibility::Eligible | Eligibility::Tainted(_) | Eligibility::Finished(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asking_by_name_waives_a_label_or_a_status_but_never_a_strangers_words() {
        let resume = Start::Resume { force: true };
        let issue = Item { source: Source::Issue, ..Item::default() };
        let row = Item { source: Source::Backlog, ..Item::default() };
        let ineligible = Eligibility::Ineligible("no".into());

        assert!(is_waived(&issue, &Eligibility::Unlabelled, resume));
        assert!(!is_waived(&issue, &Eligibility::Unlabelled, Start::Queued));
        assert!(!is_waived(&issue, &ineligible, resume));
        assert!(!is_waived(&issue, &Eligibility::Tainted("edited".into()), resume));
        assert!(is_waived(&row, &ineligible, resume));
        assert!(!is_waived(&row, &ineligible, Start::Queued));
    }
}
