//! The four passes, each as the list of its steps. A pass holds its lock while it works, and a
//! second copy says so and does nothing.
//!
//! Steps that wait for different outside things never share a lock. So when one of them gets no
//! answer, `run` starts a second copy of the pass, and that does the other steps.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::card::CardState;
use crate::model::health::{Heartbeat, Pass};
use crate::model::message::NoticeKind;
use crate::model::names::Named;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::model::trouble::{Part, Trouble};
use crate::ops::context::UNDER_RUN;
use crate::ops::integrity::{clones, leaks};
use crate::ops::trouble::notices;
use crate::ops::{
    Ctx, claims, cleanup, dispatch, follow, outbox, poll, reconcile, records, sessions, signals,
};
use crate::ports::request_lock;
use crate::ports::tracker::Depth;
use crate::sys::lock::Lock;
use crate::sys::{env, files};

type Step = fn(&Ctx) -> Result<()>;

/// Local work comes first, so that an outage never delays it.
const RECONCILE_STEPS: &[Step] = &[
    |ctx| ctx.store.recheck_unreadable(),
    sessions::settle_all,
    reconcile::detached::put_back_all,
    reconcile::stashes::check_all,
    reconcile::blocked::settle_checkouts,
    reconcile::blocked::check_all,
    clones::check_all,
    reconcile::worktrees::check_all,
    leaks::resolve_all,
    reconcile::speckit::note_progress,
    reconcile::landed::finish_landed,
    reconcile::waiting::check_all,
    reconcile::troubles::check_all,
    records::start_sync,
];

/// The steps of reconcile that wait for a forge or a remote.
const OUTSIDE_STEPS: &[Step] = &[
    |ctx| unless_under_way(ctx, FOLLOW_LOCK, || follow::follow_all(ctx)),
    |ctx| unless_under_way(ctx, CLAIMS_LOCK, || claims::maintain_all(ctx)),
    reconcile::troubles::probe_remotes,
];

const FOLLOW_LOCK: &str = "follow";
const NEWS_LOCK: &str = "news";
const CLAIMS_LOCK: &str = "claims";
const CARDS_LOCK: &str = "cards";

/// With `everything`, it reads every repository, changed or not.
pub fn poll(ctx: &Ctx, everything: bool) -> Result<()> {
    let lock = try_lock(ctx, Pass::Poll)?;
    if lock.is_none() && !is_under_run() {
        return Ok(());
    }
    let depth = if everything { Depth::Everything } else { Depth::Changes };
    poll_with(ctx, lock, &ctx.store.repos()?, depth)?;
    // Reconcile reads comments, and on a schedule its next turn may be a minute away.
    if ctx.is_scheduled() && has_news(ctx)? {
        reconcile(ctx, false)?;
    }
    Ok(())
}

fn has_news(ctx: &Ctx) -> Result<bool> {
    let Some(_lock) = Lock::try_take(&ctx.config.state.lock(NEWS_LOCK))? else { return Ok(false) };
    Ok(ctx.carry_on(Record::new("poll.error"), follow::has_news(ctx))? == Some(true))
}

/// Without the poll's lock, the forges are left to whoever has it.
fn poll_with(ctx: &Ctx, lock: Option<Lock>, repos: &[Repo], depth: Depth) -> Result<()> {
    if let Some(_lock) = lock {
        poll::forges(ctx, repos, depth)?;
    }
    poll::clones(ctx, repos, depth)?;
    unless_under_way(ctx, CARDS_LOCK, || poll::trello(ctx, depth))
}

/// Does what a poll and a reconcile on timers leave undone while they wait for an answer.
pub fn stand_in(ctx: &Ctx) -> Result<()> {
    let lock = Lock::try_take(&ctx.config.state.lock(Pass::Poll))?;
    poll_with(ctx, lock, &ctx.store.repos()?, Depth::Changes)?;
    reconcile(ctx, false)
}

/// Reads these repositories whole, after any poll that is under way.
pub(super) fn poll_now(ctx: &Ctx, repos: &[Repo]) -> Result<()> {
    poll_with(ctx, Some(wait_for_lock(ctx, Pass::Poll)?), repos, Depth::Everything)
}

/// Polls the forges if a trouble of theirs that may pass is due, since no item can probe that.
pub(super) fn probe_forges(ctx: &Ctx) -> Result<()> {
    let is_due = |trouble: &Trouble| {
        matches!(trouble.subject.part, Part::Forge | Part::Issues)
            && !trouble.cause.needs_person()
            && trouble.is_due(Time::now())
    };
    if !ctx.store.own_troubles()?.iter().any(is_due) {
        return Ok(());
    }
    // A `go` has told of the failure once, and tells of what is left when it ends.
    let quiet = Ctx { report: Default::default(), ..ctx.clone() };
    unless_under_way(ctx, Pass::Poll.name(), || {
        poll::forges(&quiet, &ctx.store.repos()?, Depth::Changes)
    })
}

/// Unless `wait`, it returns as soon as the items have their slots.
pub fn dispatch(ctx: &Ctx, wait: bool) -> Result<()> {
    let mut preparers = Vec::new();
    if let Some(_lock) = try_lock(ctx, Pass::Dispatch)? {
        preparers = dispatch::start_due(ctx)?;
        beat_if_on_a_timer(ctx)?;
        ctx.carry_on(Record::new("reconcile.error"), reconcile::waiting::attend_all(ctx))?;
        notices::tell_all(ctx, NoticeKind::Failure)?;
        // A timer starts no second copy of a pass.
        if ctx.is_scheduled() && !is_under_run() && is_a_pass_kept_waiting(ctx)? {
            ctx.start_sibling("ra-dispatch", &["stand-in"])?;
        }
    }
    if wait {
        for preparer in preparers {
            preparer.finish(ctx)?;
        }
    }
    outbox::deliver(ctx)
}

/// Without `with_outbox`, that is left to the dispatch that follows.
pub fn reconcile(ctx: &Ctx, with_outbox: bool) -> Result<()> {
    if let Some(lock) = try_lock(ctx, Pass::Reconcile)? {
        let take = |steps: &[Step]| {
            for step in steps {
                ctx.carry_on(Record::new("reconcile.error"), step(ctx))?;
            }
            anyhow::Ok(())
        };
        take(RECONCILE_STEPS)?;
        drop(lock);
        take(OUTSIDE_STEPS)?;
        let changes = ctx.report.borrow().changes.len();
        if changes > 0 {
            signals::raise(ctx, signals::USUAL_STREAK)?;
            ctx.log.event(Record::new("reconcile.pass").with(json!({"changes": changes})))?;
        }
    }
    if with_outbox {
        outbox::deliver(ctx)?;
    }
    Ok(())
}

pub fn cleanup(ctx: &Ctx) -> Result<()> {
    let Some(_lock) = try_lock(ctx, Pass::Cleanup)? else { return Ok(()) };
    cleanup::clean_up_done(ctx)
}

/// Applies the exit spool, and tries the outbox whatever its back-off.
pub fn drain(ctx: &Ctx) -> Result<()> {
    let lock = wait_for_lock(ctx, Pass::Reconcile)?;
    sessions::settle_all(ctx)?;
    drop(lock);
    if !outbox::deliver_now(ctx)? {
        ctx.report.borrow_mut().errors.push("the outbox could not be emptied".into());
    }
    Ok(())
}

/// Judges again the Trello cards that need information.
pub fn rescan(ctx: &Ctx) -> Result<()> {
    let lock = Lock::take(&ctx.config.state.lock(CARDS_LOCK))?;
    poll::cards::rescan(ctx)?;
    drop(lock);
    let cards = ctx.store.cards()?;
    let waiting = cards.iter().filter(|card| card.state == CardState::NeedsInfo).count();
    ctx.tell(format!("Cards that still need information: {waiting}."));
    outbox::deliver(ctx)
}

pub(super) fn wait_for_lock(ctx: &Ctx, pass: Pass) -> Result<Lock> {
    Ok(Lock::take(&ctx.config.state.lock(pass))?)
}

/// `None` if another copy of the pass is at work.
fn try_lock(ctx: &Ctx, pass: Pass) -> Result<Option<Lock>> {
    let lock = Lock::try_take(&ctx.config.state.lock(pass))?;
    // `run` starts passes that overlap on purpose.
    if lock.is_none() && !is_under_run() {
        ctx.warn(format!("another {pass} is already running"));
    }
    Ok(lock)
}

fn unless_under_way(ctx: &Ctx, name: &str, step: impl FnOnce() -> Result<()>) -> Result<()> {
    match Lock::try_take(&ctx.config.state.lock(name))? {
        Some(_lock) => step(),
        None => Ok(()),
    }
}

fn is_a_pass_kept_waiting(ctx: &Ctx) -> Result<bool> {
    let mut locks = request_lock::all(&ctx.config)?;
    let own = [Pass::Poll.name(), FOLLOW_LOCK, CLAIMS_LOCK, CARDS_LOCK];
    locks.extend(own.map(|name| ctx.config.state.lock(name)));
    for lock in locks {
        if request_lock::is_overdue(&ctx.config, &lock)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_under_run() -> bool {
    env::var(UNDER_RUN).is_some()
}

/// Under timers there is no `run` to write the heartbeat. A rehearsal on the side proves nothing.
fn beat_if_on_a_timer(ctx: &Ctx) -> Result<()> {
    let state = &ctx.config.state;
    let effect_level = ctx.store.level;
    let is_on_the_side = effect_level != ctx.config.daemon.effect_level;
    if is_on_the_side || is_under_run() || Lock::is_held(&state.lock("run"))? {
        return Ok(());
    }
    let beat = Heartbeat { ts: Time::now(), pid: None, effect_level, stopped: false };
    Ok(files::replace(&state.heartbeat(), serde_json::to_vec(&beat)?)?)
}
