//! Looking for work. Each source yields offers, and `admit` alone turns them into items.

mod backlogs;
mod boards;
mod cards;
mod issues;
mod pace;

use std::collections::HashSet;

use anyhow::Result;

use self::pace::Pace;
use super::pass::Pass;
use super::reconcile::dependencies;
use super::{Ctx, source};
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::card::CardState;
use crate::model::item::{Item, Source, State};
use crate::model::repo::Repo;
use crate::model::task::{Eligibility, Task};
use crate::model::time::Time;
use crate::sys::files;
use crate::sys::lock::Lock;

/// A source's share of a poll. The flag asks it to read everything, changed or not.
type Poller = fn(&Ctx, &[Repo], bool) -> Result<()>;

const SOURCES: &[Poller] =
    &[issues::poll, boards::poll, finish_admitting, backlogs::poll, cards::poll];

pub fn poll(ctx: &Ctx, all: bool) -> Result<()> {
    Pass::Poll.alone(ctx, || ask_sources(ctx, &ctx.store.repos()?, all))
}

/// Reads all of these repositories, after any poll that is under way.
pub(super) fn poll_now(ctx: &Ctx, repos: &[Repo]) -> Result<()> {
    let _alone = Lock::take(&ctx.config.state.lock(Pass::Poll))?;
    ask_sources(ctx, repos, true)
}

fn ask_sources(ctx: &Ctx, repos: &[Repo], all: bool) -> Result<()> {
    SOURCES.iter().try_for_each(|source| {
        ctx.carry_on(Record::new("poll.error"), source(ctx, repos, all)).map(drop)
    })
}

/// Judges again the cards that need information.
pub fn rescan(ctx: &Ctx) -> Result<()> {
    let lock = Lock::take(&ctx.config.state.lock(Pass::Poll))?;
    cards::read_board(ctx, &ctx.store.repos()?, true)?;
    drop(lock);
    let waiting =
        ctx.store.cards()?.iter().filter(|card| card.state == CardState::NeedsInfo).count();
    ctx.tell(format!("Cards that still need information: {waiting}."));
    super::outbox::deliver(ctx, false).map(drop)
}

/// Asks about the dependencies of newly queued issues, then lets them start.
fn finish_admitting(ctx: &Ctx, _: &[Repo], _: bool) -> Result<()> {
    let mut items = ctx.store.items(&[State::Ready])?;
    items.retain(Item::is_being_admitted);
    if items.is_empty() {
        return Ok(());
    }
    ctx.store.write(|| {
        items.iter().try_for_each(|item| {
            ctx.store.update_item(item.id, |item| item.backoff = Backoff::default()).map(drop)
        })
    })?;
    let unmet = dependencies::unmet(&items);
    let answers = ctx
        .ports
        .github()?
        .progress(&unmet.iter().map(dependencies::subject).collect::<Vec<_>>())?;
    dependencies::apply(ctx, &items, &unmet, &answers)
}

/// The next of these repositories in a rotation, so that an idle pass visits one however many there
/// are.
fn next_in_turn<'a>(ctx: &Ctx, rotation: &str, repos: &[&'a Repo]) -> Result<Option<&'a Repo>> {
    let file = ctx.config.state.turn(rotation, ctx.store.level);
    let last = files::read_text(&file)?.unwrap_or_default();
    let after = repos.iter().position(|repo| repo.key == last).map_or(0, |place| place + 1);
    let next = repos.get(after).or(repos.first()).copied();
    if let Some(next) = next.filter(|next| next.key != last) {
        // A file rather than a note, because a database write would sync the disk on every idle
        // pass.
        files::replace(&file, &next.key)?;
    }
    Ok(next)
}

/// Brings a repository's items into line with the whole of what one source offers.
fn admit(ctx: &Ctx, repo: &Repo, from: Source, tasks: &[Task]) -> Result<()> {
    ctx.store.write(|| {
        for task in tasks {
            match ctx.store.find_item(&repo.key, &task.reference)? {
                Some(item) if item.source == from => follow(ctx, &item, task)?,
                // A stranger's issue is worth showing; a row that is not Todo is not.
                None if from == Source::GitHub || task.eligibility == Eligibility::Eligible => {
                    discover(ctx, repo, from, task)?
                }
                _ => {}
            }
        }
        let offered: HashSet<String> =
            tasks.iter().map(|task| task.reference.to_uppercase()).collect();
        for item in ctx.store.items(&[State::Discovered, State::Ready])? {
            if item.repo_key == repo.key
                && item.source == from
                && !offered.contains(&item.reference.to_uppercase())
            {
                match from {
                    // Closed or unlabelled: reconcile finds out which.
                    Source::GitHub => {
                        drop(ctx.store.update_item(item.id, |item| item.listed = false)?)
                    }
                    _ => follow(ctx, &item, &source::gone(&item))?,
                }
            }
        }
        Ok(())
    })
}

fn discover(ctx: &Ctx, repo: &Repo, from: Source, task: &Task) -> Result<()> {
    let item = ctx.store.add_item(Item {
        repo_key: repo.key.clone(),
        source: from,
        reference: task.reference.clone(),
        reason: task.eligibility.objection().map(String::from),
        opened_at: task.opened_at.unwrap_or(repo.onboarded_at),
        ..Item::default()
    })?;
    follow(ctx, &item, task)
}

fn follow(ctx: &Ctx, item: &Item, task: &Task) -> Result<()> {
    // A list does not say who edited an issue, so what a closer read found stands until the text
    // changes.
    if item.tainted_wording.as_ref().is_some_and(|tainted| *tainted == task.wording()) {
        return ctx.store.update_item(item.id, |item| item.listed = true).map(drop);
    }
    let item = source::refresh(ctx, item, task)?;
    let place = source::place_for(&task.eligibility);
    let reason = task.eligibility.objection().unwrap_or("it is eligible");
    let is_reopened = item.state == State::Done
        && item.attempts == 0
        && item.checkout.is_none()
        && place == State::Ready;
    let is_finished =
        place == State::Done && !item.state.is_finished() && item.state != State::Dispatching;
    if item.state == place {
        ctx.store.update_item(item.id, |item| {
            item.reason = task.eligibility.objection().map(String::from).or(item.reason.take())
        })?;
    } else if item.state.is_unstarted() || is_finished || is_reopened {
        ctx.advance(&item, place, reason)?;
        if place == State::Ready && item.source == Source::GitHub {
            ctx.store.update_item(item.id, |item| {
                (item.setback, item.backoff) = (None, Backoff::grace(Time::now()))
            })?;
        }
    }
    Ok(())
}
