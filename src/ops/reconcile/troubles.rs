//! Probing the troubles that no other pass tries and that need no agent, and ending those that no
//! longer stand in the way of anything.

use std::time::Duration;

use anyhow::Result;

use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::model::repo::Repo;
use crate::model::time::{MINUTE, Time};
use crate::model::trouble::{Part, Problem, Subject, Trouble};
use crate::ops::trouble::{self, disk, streak};
use crate::ops::{Ctx, integrity, sessions};

/// How long an agent's trouble outlasts its try when no work comes to probe it.
const AGENT_LAPSES_AFTER: Duration = Duration::from_secs(30 * MINUTE.as_secs());

/// What can be told without asking anyone.
pub fn check_all(ctx: &Ctx) -> Result<()> {
    if let Err(error) = disk::check(ctx) {
        raise_if_due(ctx, error)?;
    }
    note_agents_that_live(ctx)?;
    for trouble in ctx.store.own_troubles()? {
        if has_lapsed(ctx, &trouble)? {
            trouble::end(ctx, &trouble.subject, "nothing depends on it any more")?;
        }
    }
    Ok(())
}

/// What takes a fetch. A probe that fails is no failure of the pass: the trouble tells of it.
pub fn probe_remotes(ctx: &Ctx) -> Result<()> {
    for Trouble { subject, .. } in ctx.store.own_troubles()? {
        if matches!(subject.part, Part::Remote | Part::Settings) {
            let record = Record::new("reconcile.trouble").repo(&subject.name);
            ctx.carry_on(record, probe_remote(ctx, &subject))?;
        }
    }
    Ok(())
}

fn probe_remote(ctx: &Ctx, subject: &Subject) -> Result<()> {
    let Some(repo) = ctx.store.find_repo(&subject.name)? else { return Ok(()) };
    let is_clone_away = ctx.store.trouble(&Part::Clone.of(&repo.key))?.is_some();
    if is_clone_away || !trouble::may_try(ctx, subject)? {
        return Ok(());
    }
    let checked = integrity::fetch_base(ctx, &repo).and_then(|commit| match subject.part {
        Part::Settings => integrity::check_settings(ctx, &repo, &commit),
        _ => Ok(()),
    });
    match checked {
        Ok(()) => Ok(()),
        Err(error) => trouble::raise(ctx, Problem::behind(&error).ok_or(error)?),
    }
}

fn raise_if_due(ctx: &Ctx, error: anyhow::Error) -> Result<()> {
    let problem = Problem::behind(&error).ok_or(error)?;
    if trouble::may_try(ctx, &problem.subject)? {
        trouble::raise(ctx, problem)?;
    }
    Ok(())
}

/// An interactive agent that is still there has not failed at once.
fn note_agents_that_live(ctx: &Ctx) -> Result<()> {
    if !streak::is_in_doubt(ctx, Part::InteractiveAgent)? {
        return Ok(());
    }
    for session in ctx.store.open_sessions()? {
        let proven_at = session.started_at + sessions::AT_ONCE;
        if !session.is_unattended() && proven_at <= Time::now() {
            let subject = Part::InteractiveAgent.of(&session.agent);
            streak::note_success(ctx, &subject, proven_at)?;
        }
    }
    Ok(())
}

/// Whether its subject has gone, or only an item could probe it and none is left.
fn has_lapsed(ctx: &Ctx, trouble: &Trouble) -> Result<bool> {
    let subject = &trouble.subject;
    let is_its = |item: &Item| subject.concerns(&item.repo_key);
    let repos = || -> Result<Vec<Repo>> {
        let mut repos = ctx.store.repos()?;
        repos.retain(|repo| subject.concerns(&repo.key));
        Ok(repos)
    };
    Ok(match subject.part {
        Part::Disk | Part::Program | Part::Channel => false,
        Part::Trello => ctx.config.trello.is_none(),
        Part::Forge
        | Part::Overview
        | Part::Issues
        | Part::Clone
        | Part::Remote
        | Part::Settings => repos()?.is_empty(),
        Part::Backlog => repos()?.iter().all(|repo| ctx.config.backlog(repo).is_none()),
        Part::Board => {
            !ctx.store.leaders()?.iter().any(|item| is_its(item) && item.source.is_issue())
        }
        Part::Claims => !waiting_items(ctx)?.iter().chain(&ctx.store.claimed_items()?).any(is_its),
        Part::Queries | Part::Access => {
            let in_flight = ctx.store.items(&State::IN_FLIGHT)?;
            is_overdue(trouble, *ctx.config.health.max_age_seconds)
                && !waiting_items(ctx)?.iter().chain(&in_flight).any(is_its)
        }
        Part::Preparation | Part::Gates | Part::Pipeline | Part::Delivery => {
            !waiting_items(ctx)?.iter().any(is_its)
        }
        Part::Agent | Part::InteractiveAgent => {
            is_overdue(trouble, AGENT_LAPSES_AFTER) && waiting_items(ctx)?.is_empty()
        }
    })
}

fn is_overdue(trouble: &Trouble, by: Duration) -> bool {
    Time::now() >= trouble.next_try() + by
}

/// Items that stand for all that are at work, or are waiting to be.
fn waiting_items(ctx: &Ctx) -> Result<Vec<Item>> {
    ctx.store.read(|| {
        let mut items =
            ctx.store.items(&[State::Dispatching, State::Active, State::AwaitingReview])?;
        items.retain(|item| item.state != State::AwaitingReview || item.awaits_fix());
        items.extend(ctx.store.leaders()?);
        Ok(items)
    })
}
