//! `go`: drives a scope of items, unattended, until none of them is running or can start.
//!
//! It holds a lock for each of its repositories, so a second `go` refuses, and one for its run,
//! which keeps the ordinary dispatch away from its items. Their sessions are ordinary ones, and
//! outlive it.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::runs;
use crate::audit::Record;
use crate::model::build::run::Report;
use crate::model::build::{Phase, RunMembership};
use crate::model::item::{Item, State};
use crate::model::queue::{Hold, Place};
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::model::{naming, text};
use crate::ops::pass::Pass;
use crate::ops::reconcile::sessions;
use crate::ops::{Ctx, cleanup, dispatch, outbox, poll};
use crate::store::anomalies::AnomalyKind;
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::sys::signals::{STOPS, Signal, Signals};

const GLANCE: Duration = Duration::from_millis(20);
const BETWEEN_PASSES: Duration = Duration::from_millis(500);
/// A longer back-off is not "can start now".
const LONGEST_WAIT: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Scope<'a> {
    pub repo_key: Option<&'a str>,
    /// Refs, or ids as any verb takes them.
    pub items: Vec<&'a str>,
    pub epic: Option<&'a str>,
    pub max_cycles: Option<usize>,
    pub time: Option<Duration>,
    pub lanes: usize,
}

pub trait Watcher {
    fn warn(&mut self, warning: &str);
    fn begun(&mut self, run_id: &str) -> Result<()>;
    fn glance(&mut self, ctx: &Ctx, run_id: &str, is_last: bool) -> Result<()>;
}

/// Gives the run's report, and whether it was interrupted with agents still at work.
pub fn go(ctx: &Ctx, scope: &Scope, watcher: &mut dyn Watcher) -> Result<(Report, bool)> {
    let mut repos =
        scope.repo_key.map_or_else(|| ctx.store.repos(), |key| Ok(vec![ctx.store.repo(key)?]))?;
    if repos.is_empty() {
        refuse!(NotOnboarded, "no repository is onboarded; run `robot-army onboard` first");
    }
    poll::poll_now(ctx, &repos)?;
    sessions::settle_all(ctx)?;
    let items = select(ctx, scope, &repos)?;
    repos.retain(|repo| {
        scope.items.is_empty() || items.iter().any(|item| item.repo_key == repo.key)
    });
    let _repos = repos.iter().map(|repo| lock_repo(ctx, repo)).collect::<Result<Vec<_>>>()?;
    for repo in repos.iter().filter(|repo| {
        ctx.config.of(&repo.key).build.gates.is_empty()
            && items.iter().any(|item| item.repo_key == repo.key)
    }) {
        watcher.warn(&format!(
            "{} has no gates, so nothing tests this work; set gates under [build]",
            repo.key
        ));
    }
    let signals = Signals::catch(&[&STOPS[..], &[Signal::SIGCHLD]].concat())?;
    let run_id = runs::create(ctx, &repos[0].path)?;
    let lock = Lock::take(&ctx.config.state.lock(&run_id))?;
    let record = Record::new("build.go")
        .entity("run", run_id.as_str())
        .with(json!({"items": items.iter().map(|item| item.id).collect::<Vec<_>>()}));
    let was_interrupted = ctx.log.act(record, |_| {
        let membership = RunMembership {
            id: run_id.clone(),
            named_at: (!scope.items.is_empty()).then(Time::now),
            lanes: scope.lanes,
        };
        for item in &items {
            let item =
                ctx.store.update_item(item.id, |item| item.build.run = Some(membership.clone()))?;
            runs::note_phase(
                ctx,
                &item,
                if item.state == State::Ready { Phase::Pending } else { item.build.phase },
                None,
            )?;
        }
        watcher.begun(&run_id)?;
        drive(ctx, scope, &run_id, &signals, watcher)
    })?;
    drop(signals);
    let delivered = take_stock(ctx, &run_id)?;
    watcher.glance(ctx, &run_id, true)?;
    if !was_interrupted {
        outbox::deliver(ctx, false)?;
        repos
            .iter()
            .try_for_each(|repo| super::together::review(ctx, repo, &run_id, &delivered))?;
    }
    drop(lock);
    if !was_interrupted {
        cleanup::cleanup(ctx)?;
    }
    ctx.view().pause()?.into_iter().for_each(|pause| {
        ctx.warn(format!("dispatch is paused: {}. `robot-army unpause` lifts that", pause.reason))
    });
    let leaks = ctx
        .view()
        .anomalies(false)?
        .into_iter()
        .filter(|anomaly| anomaly.kind == AnomalyKind::CheckoutLeak);
    leaks.for_each(|leak| ctx.warn(leak.detail));
    let report = if runs::is_busy(ctx, &run_id)? {
        ctx.view().run(&run_id)?.unwrap_or_default().summary()
    } else {
        runs::finish(ctx, &run_id)?
    };
    Ok((report, was_interrupted))
}

fn lock_repo(ctx: &Ctx, repo: &Repo) -> Result<Lock> {
    match Lock::try_take(&ctx.config.state.lock(format_args!("go-{}", text::digest(&repo.key))))? {
        Some(lock) => Ok(lock),
        None => refuse!(
            AlreadyRunning,
            "another go is driving {}; `robot-army status` shows it",
            repo.key
        ),
    }
}

fn select(ctx: &Ctx, scope: &Scope, repos: &[Repo]) -> Result<Vec<Item>> {
    let mut items = ctx.store.items(&[State::Ready, State::Dispatching, State::Active])?;
    items.retain(|item| {
        (item.state == State::Ready || item.build.is_unattended)
            && repos.iter().any(|repo| repo.key == item.repo_key)
    });
    if let Some(epic) = scope.epic {
        items.retain(|item| {
            item.tags.epic.as_ref().is_some_and(|own| {
                own.eq_ignore_ascii_case(epic) || naming::slug(own) == epic.to_lowercase()
            })
        });
        if items.is_empty() {
            refuse!(
                NoSuchEpic,
                "nothing is queued under an epic called \"{epic}\"; an epic is a heading of the \
                 backlog"
            );
        }
    }
    let mut named = Vec::new();
    for name in &scope.items {
        let by_ref: Vec<Item> = repos
            .iter()
            .filter_map(|repo| ctx.store.find_item(&repo.key, name).transpose())
            .collect::<Result<_>>()?;
        let item = match &by_ref[..] {
            [only] => only.clone(),
            [] if name.contains('#') || name.parse::<i64>().is_ok() => ctx.view().find(name)?,
            [] => {
                refuse!(NoSuchWorkItem, "there is no item {name}; `robot-army status` lists them")
            }
            _ => refuse!(Ambiguous, "several repositories have {name}; add --repo"),
        };
        if !items.iter().any(|queued| queued.id == item.id) {
            refuse!(
                WrongState,
                "{item} is {}, and is not queued in this scope; see `robot-army why {}`",
                item.state,
                item.id
            );
        }
        named.push(item);
    }
    items.retain(|item| {
        scope.items.is_empty()
            || named
                .iter()
                .any(|own| own.id == item.id || own.build.children.contains(&item.reference))
    });
    Ok(items)
}

/// Says whether it was interrupted.
fn drive(
    ctx: &Ctx,
    scope: &Scope,
    run_id: &str,
    signals: &Signals,
    watcher: &mut dyn Watcher,
) -> Result<bool> {
    let start = Instant::now();
    let mut started = 0;
    let mut preparers = Vec::<dispatch::Preparer>::new();
    let mut last_pass = None::<Instant>;
    while signals.take_stop().is_none() {
        let ended = preparers
            .extract_if(.., dispatch::Preparer::has_ended)
            .map(|preparer| preparer.finish(ctx))
            .collect::<Result<Vec<_>>>()?;
        let has_news = !ended.is_empty()
            || files::list(&ctx.config.state.exits())?.iter().any(|path| path.is_file());
        if has_news || last_pass.is_none_or(|last| last.elapsed() >= BETWEEN_PASSES) {
            last_pass = Some(Instant::now());
            sessions::settle_all(ctx)?;
            let is_in_time = scope.time.is_none_or(|time| start.elapsed() < time);
            let room = if is_in_time {
                scope.max_cycles.map_or(usize::MAX, |most| most.saturating_sub(started))
            } else {
                0
            };
            let pass = Lock::take(&ctx.config.state.lock(Pass::Dispatch))?;
            let claimed = dispatch::claim(ctx, Some(run_id), room)?;
            drop(pass);
            started += claimed.len();
            preparers.extend(claimed);
            if preparers.is_empty() && !has_more(ctx, run_id, room > 0)? {
                return Ok(false);
            }
        }
        watcher.glance(ctx, run_id, false)?;
        signals.nap(GLANCE)?;
    }
    Ok(true)
}

fn has_more(ctx: &Ctx, run_id: &str, may_start: bool) -> Result<bool> {
    ctx.store.read(|| {
        for session in ctx.store.open_sessions()? {
            if ctx.store.item(session.item_id)?.is_in_run(run_id) {
                return Ok(true);
            }
        }
        let is_near = |place: &Place| {
            place.item.is_in_run(run_id)
                && place.hold.as_ref().is_none_or(|setback| setback.hold == Hold::Unreachable)
                && place.item.backoff.delay() <= LONGEST_WAIT
        };
        Ok(runs::is_busy(ctx, run_id)?
            || (may_start && ctx.view().queue_of(Some(run_id))?.iter().any(is_near)))
    })
}

/// Gives each item that no pipeline has had the last word on its phase. Gives those that were
/// delivered.
fn take_stock(ctx: &Ctx, run_id: &str) -> Result<Vec<Item>> {
    let mut delivered = Vec::new();
    for place in ctx.view().queue()?.iter().filter(|place| place.item.is_in_run(run_id)) {
        let phase = if place.hold.as_ref().is_some_and(|setback| setback.hold == Hold::BlockedBy) {
            Phase::Blocked
        } else {
            Phase::Paused
        };
        runs::note_phase(
            ctx,
            &place.item,
            phase,
            Some(
                place
                    .hold
                    .as_ref()
                    .map_or("the run ended before it could", |setback| &setback.reason),
            ),
        )?;
    }
    for ticket in ctx.view().run(run_id)?.unwrap_or_default().tickets.into_values() {
        let item = ctx.store.item(ticket.item_id)?;
        match (item.state, ticket.phase) {
            (_, Some(Phase::Merged | Phase::Published)) => delivered.push(item),
            (State::Failed, phase) if phase != Some(Phase::Failed) => {
                runs::note_phase(ctx, &item, Phase::Failed, item.reason.as_deref())?
            }
            (State::AwaitingReview, _) => {
                runs::note_phase(ctx, &item, Phase::Paused, Some("it was only rehearsed"))?
            }
            (State::Done, _) if item.has_merged() => {
                runs::note_phase(ctx, &item, Phase::Merged, item.reason.as_deref())?
            }
            _ => {}
        }
    }
    Ok(delivered)
}
