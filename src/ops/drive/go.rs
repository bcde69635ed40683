//! `go`: drives a scope of items, unattended, until none of them is running or can start.
//!
//! It holds a lock for each of its repositories, so a second `go` refuses, and one for its run,
//! which keeps the ordinary dispatch away from its items. Their sessions are ordinary ones, and
//! outlive it.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::passes;
pub use super::scope::Scope;
use crate::audit::Record;
use crate::model::build::run::Report;
use crate::model::build::{Phase, RunMembership};
use crate::model::health::Pass;
use crate::model::hold::Hold;
use crate::model::id::RunId;
use crate::model::item::change::BuildChange;
use crate::model::item::{Item, State};
use crate::model::question::QuestionKind;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::model::trouble::{Part, Trouble};
use crate::ops::build::combined_review;
use crate::ops::dispatch::{self, Preparer};
use crate::ops::reconcile::blocked;
use crate::ops::{Ctx, outbox, queue, runs, sessions, trouble};
use crate::schedule::queue::Place;
use crate::store::anomalies::AnomalyKind;
use crate::store::unless_unreadable;
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::sys::signals::{STOPS, Signal, Signals};

const CHECK_EVERY: Duration = Duration::from_millis(20);
const BETWEEN_PASSES: Duration = Duration::from_millis(500);
/// A longer back-off is not "can start now".
const LONGEST_WAIT: Duration = Duration::from_secs(4);

/// Shows a run to the user as it goes.
pub trait Watcher {
    fn warn(&mut self, warning: &str);
    fn begun(&mut self, run_id: &str) -> Result<()>;
    /// Called many times a second, and once more with `is_last`.
    fn update(&mut self, ctx: &Ctx, run_id: &str, is_last: bool) -> Result<()>;
}

pub struct Outcome {
    pub report: Report,
    /// It was told to stop, and agents may still be at work.
    pub was_interrupted: bool,
    /// It leaves work behind a trouble that needs a person.
    pub needs_person: bool,
}

pub fn go(ctx: &Ctx, scope: &Scope, watcher: &mut dyn Watcher) -> Result<Outcome> {
    let mut repos = scope.repos(ctx)?;
    trouble::make_all_due(ctx)?;
    passes::poll_now(ctx, &repos)?;
    sessions::settle_all(ctx)?;
    blocked::settle_checkouts(ctx)?;
    blocked::check_all_now(ctx)?;

    let items = scope.select(ctx, &repos)?;
    let has_items = |repo: &Repo| items.iter().any(|item| item.repo_key == repo.key);
    if scope.names_items() {
        repos.retain(has_items);
    }
    let _repo_locks = repos.iter().map(|repo| lock_repo(ctx, repo)).collect::<Result<Vec<_>>>()?;
    for repo in repos.iter().filter(|repo| has_items(repo)) {
        if ctx.config.of(&repo.key).build.gates.is_empty() {
            watcher.warn(&format!(
                "{} has no gates, so nothing tests this work; set gates under [build]",
                repo.key
            ));
        }
    }

    let signals = Signals::catch(&[&STOPS[..], &[Signal::SIGCHLD]].concat())?;
    let run_id = runs::create(ctx, &repos[0].path, Some(scope.words()))?;
    let run_lock = Lock::take(&ctx.config.state.lock(&run_id))?;
    let ids: Vec<_> = items.iter().map(|item| item.id).collect();
    let record = Record::new("build.go").entity("run", run_id.as_str()).with(json!({"items": ids}));
    let was_interrupted = ctx.log.act(record, |_| {
        join_run(ctx, scope, &run_id, &items)?;
        watcher.begun(&run_id)?;
        drive(ctx, scope, &run_id, &signals, watcher)
    })?;
    drop(signals);

    let mut queued = queue::all(ctx)?;
    queued.retain(|place| place.item.is_in_run(&run_id));
    note_queued(ctx, &run_id, &queued)?;
    drop_review_policy(ctx, &queued)?;
    let delivered = note_ended(ctx, &run_id)?;
    watcher.update(ctx, &run_id, true)?;
    if !was_interrupted {
        outbox::deliver(ctx)?;
        for repo in &repos {
            let reviewed = combined_review::review(ctx, repo, &run_id, &delivered);
            ctx.carry_on(Record::new("build.combined_review").repo(&repo.key), reviewed)?;
        }
    }
    drop(run_lock);
    if !was_interrupted {
        passes::cleanup(ctx)?;
    }
    let troubles = troubles_ahead_of(ctx, &queued)?;
    warn_of_what_remains(ctx, &troubles)?;
    warn_of_questions(ctx, &queued);
    let report = if runs::is_busy(ctx, &run_id)? {
        runs::read(ctx, &run_id)?.unwrap_or_default().summary()
    } else {
        runs::finish(ctx, &run_id)?
    };
    let needs_person = troubles.iter().any(|trouble| trouble.cause.needs_person());
    Ok(Outcome { report, was_interrupted, needs_person })
}

fn lock_repo(ctx: &Ctx, repo: &Repo) -> Result<Lock> {
    match Lock::try_take(&ctx.config.state.go_lock(&repo.key))? {
        Some(lock) => Ok(lock),
        None => refuse!(
            AlreadyRunning,
            "another go is driving {}; `robot-army status` shows it",
            repo.key
        ),
    }
}

fn join_run(ctx: &Ctx, scope: &Scope, run_id: &RunId, items: &[Item]) -> Result<()> {
    let named_at = scope.names_items().then(Time::now);
    let membership =
        RunMembership { id: run_id.clone(), named_at, lanes: scope.lanes, review: scope.review };
    let join =
        |item: &Item| ctx.store.change_item(item.id, BuildChange::JoinedRun(membership.clone()));
    // In one transaction, so that no item at work can note a phase that this then overwrites.
    ctx.store.write(|| {
        let items = items.iter().map(join).collect::<Result<Vec<Item>>>()?;
        let phase_of = |item: &Item| {
            if item.state == State::Ready { Phase::Pending } else { item.build.phase }
        };
        runs::note_phases(ctx, run_id, items.iter().map(|item| (item, phase_of(item), None)))
    })
}

/// Says whether it was interrupted.
fn drive(
    ctx: &Ctx,
    scope: &Scope,
    run_id: &RunId,
    signals: &Signals,
    watcher: &mut dyn Watcher,
) -> Result<bool> {
    let start = Instant::now();
    let mut started = 0;
    let mut preparers: Vec<Preparer> = Vec::new();
    let mut last_pass: Option<Instant> = None;
    while signals.take_stop().is_none() {
        let mut has_news = false;
        for preparer in preparers.extract_if(.., Preparer::has_ended) {
            preparer.finish(ctx)?;
            has_news = true;
        }
        let is_pass_due = last_pass.is_none_or(|last| last.elapsed() >= BETWEEN_PASSES);
        if has_news || is_pass_due || has_a_session_ended(ctx)? {
            last_pass = Some(Instant::now());
            sessions::settle_all(ctx)?;
            blocked::check_all(ctx)?;
            passes::probe_forges(ctx)?;
            let room = scope.room(started, start.elapsed());
            let lock = passes::wait_for_lock(ctx, Pass::Dispatch)?;
            let new = dispatch::start_of_run(ctx, run_id, room)?;
            drop(lock);
            started += new.len();
            preparers.extend(new);
            if preparers.is_empty() && !has_more(ctx, run_id, room > 0)? {
                return Ok(false);
            }
        }
        watcher.update(ctx, run_id, false)?;
        signals.nap(CHECK_EVERY)?;
    }
    Ok(true)
}

/// The exit of an item that cannot be read stays in the spool, and does not count.
fn has_a_session_ended(ctx: &Ctx) -> Result<bool> {
    let exits = files::list(&ctx.config.state.exits())?;
    if !exits.iter().any(|path| path.is_file()) {
        return Ok(false);
    }
    let sessions = ctx.store.open_sessions_with_items()?;
    Ok(sessions.iter().any(|(session, _)| exits.contains(&ctx.config.state.exit(&session.id))))
}

/// Whether any of the run's items is at work or, if `may_start`, is about to be.
fn has_more(ctx: &Ctx, run_id: &RunId, may_start: bool) -> Result<bool> {
    ctx.store.read(|| {
        let sessions = ctx.store.open_sessions_with_items()?;
        if sessions.iter().any(|(_, item)| item.is_in_run(run_id)) || runs::is_busy(ctx, run_id)? {
            return Ok(true);
        }
        Ok(may_start && queue::front(ctx, Some(run_id))?.iter().any(is_near))
    })
}

/// Whether the item starts, or is tried, within a few seconds or once an overlapping one has ended.
fn is_near(place: &Place) -> bool {
    if place.troubles.is_empty() {
        let hold = place.hold.as_ref().map(|held| held.hold);
        let is_free = matches!(hold, None | Some(Hold::Unreachable | Hold::Overlaps));
        return is_free && place.item.start_delay.length() <= LONGEST_WAIT;
    }
    let may_pass = |trouble: &&Rc<Trouble>| {
        let is_neglected = Time::now() > trouble.next_try() + 2 * LONGEST_WAIT;
        !trouble.cause.needs_person() && trouble.wait() <= LONGEST_WAIT && !is_neglected
    };
    let (of_agents, others): (Vec<_>, Vec<_>) =
        place.troubles.iter().partition(|trouble| trouble.subject.part == Part::Agent);
    // One agent of several is enough.
    others.iter().all(may_pass) && (of_agents.is_empty() || of_agents.iter().any(may_pass))
}

/// Notes in the run why each of its items that is still queued did not start.
fn note_queued(ctx: &Ctx, run_id: &RunId, queued: &[Place]) -> Result<()> {
    let mut phases = Vec::new();
    for place in queued {
        let (phase, reason) = match &place.hold {
            Some(held) if held.hold == Hold::BlockedBy => (Phase::Blocked, held.reason.as_str()),
            Some(held) => (Phase::Paused, held.reason.as_str()),
            None => (Phase::Paused, "the run ended before it could"),
        };
        phases.push((&place.item, phase, Some(reason)));
    }
    runs::note_phases(ctx, run_id, phases)
}

/// What is still queued goes back to its repository's policy, or it could wait for ever for a
/// reviewer that only this run wanted.
fn drop_review_policy(ctx: &Ctx, queued: &[Place]) -> Result<()> {
    for Place { item, .. } in queued {
        if let Some(run) = item.build.run.clone().filter(|run| run.review.is_some()) {
            let membership = RunMembership { review: None, ..run };
            ctx.store.change_item(item.id, BuildChange::JoinedRun(membership))?;
        }
    }
    Ok(())
}

/// Notes in the run each item that ended without its pipeline saying so. Gives those that a
/// pipeline delivered.
fn note_ended(ctx: &Ctx, run_id: &RunId) -> Result<Vec<Item>> {
    let mut delivered = Vec::new();
    for (name, ticket) in runs::read(ctx, run_id)?.unwrap_or_default().tickets {
        let Some(item) = unless_unreadable(ctx.store.item(ticket.item_id))? else {
            ctx.warn(format!("{name} cannot be read from state.db, so it is left as it is"));
            runs::note_unreadable(ctx, run_id, &name)?;
            continue;
        };
        let reason = item.reason.as_deref();
        match (item.state, ticket.phase) {
            (_, Some(Phase::Merged | Phase::Published)) => delivered.push(item),
            (State::Failed, Some(Phase::Failed)) => {}
            (State::Failed, _) => runs::note_phase(ctx, &item, Phase::Failed, reason)?,
            (State::AwaitingReview, _) => {
                runs::note_phase(ctx, &item, Phase::Paused, Some("it was only rehearsed"))?
            }
            (State::Done, _) if item.has_merged() => {
                runs::note_phase(ctx, &item, Phase::Merged, reason)?
            }
            _ => {}
        }
    }
    Ok(delivered)
}

/// Each trouble that one of these items waits behind, once.
fn troubles_ahead_of(ctx: &Ctx, queued: &[Place]) -> Result<Vec<Trouble>> {
    let lacks_a_program = queued.iter().any(|place| place.item.is_set_back_by(Hold::NoAgent));
    let mut troubles = ctx.store.own_troubles()?;
    troubles.retain(|trouble| lacks_a_program && trouble.subject.part == Part::Program);
    for trouble in queued.iter().flat_map(|place| &place.troubles) {
        if !troubles.iter().any(|known| known.subject == trouble.subject) {
            troubles.push(Trouble::clone(trouble));
        }
    }
    Ok(troubles)
}

fn warn_of_questions(ctx: &Ctx, queued: &[Place]) {
    for Place { item, .. } in queued {
        let Some(question) = item.question() else { continue };
        let id = item.id;
        let answer = match question.kind {
            QuestionKind::Plan => format!("approve {id}"),
            QuestionKind::Message | QuestionKind::Permission => format!("say {id} TEXT"),
        };
        ctx.warn(format!(
            "{item} waits for you: read `robot-army show {id}`, answer with `robot-army {answer}`, \
             and go again"
        ));
    }
}

fn warn_of_what_remains(ctx: &Ctx, troubles: &[Trouble]) -> Result<()> {
    for trouble in troubles {
        ctx.warn(format!(
            "work waits behind trouble with {}. {}",
            trouble.summary(),
            trouble.remedy
        ));
    }
    if let Some(pause) = ctx.store.pause()? {
        ctx.warn(format!("dispatch is paused: {}. `robot-army unpause` lifts that", pause.reason));
    }
    for leak in ctx.store.anomalies_of(AnomalyKind::CheckoutLeak)? {
        if !leak.acknowledged {
            ctx.warn(leak.detail);
        }
    }
    Ok(())
}
