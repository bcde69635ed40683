//! Issues closing and pull requests changing, asked of GitHub in one batch.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::{Ctx, IN_FLIGHT, dependencies};
use crate::audit::Record;
use crate::config::Settings;
use crate::model::backoff::Backoff;
use crate::model::build::Mode;
use crate::model::card::Card;
use crate::model::item::{Item, Pull, PullState, State};
use crate::model::repo::{LOCAL, Repo};
use crate::model::time::Time;
use crate::ops::{follow, history};
use crate::ports::github::progress::{Progress, Subject};
use crate::view::agents::BASES;

const BACKOFF: (&str, &str) = ("reconcile", "backoff");

pub fn follow(ctx: &Ctx) -> Result<()> {
    let mut items = ctx.store.items(&IN_FLIGHT)?;
    items.extend(ctx.store.finished_with_open_pull()?);
    let unstarted = ctx.store.items(&[State::Discovered, State::Ready])?;
    let unmet = dependencies::unmet(&unstarted);
    let cards =
        if ctx.config.trello.is_some() { ctx.store.cards_with_open_issue()? } else { Vec::new() };
    items.extend(unstarted.iter().filter(|item| !item.listed).cloned());
    items.retain(|item| !item.repo_key.starts_with(LOCAL));
    let repos = watched_repos(ctx, &unstarted)?;
    let backoff: Backoff = ctx.store.note(BACKOFF.0, BACKOFF.1)?.unwrap_or_default();
    let subjects: Vec<Subject> = items
        .iter()
        .map(subject)
        .chain(cards.iter().map(card_subject))
        .chain(repos.iter().map(|repo| repo_subject(ctx, repo)))
        .chain(unmet.iter().map(dependencies::subject))
        .collect();
    if subjects.is_empty() || !backoff.is_over(Time::now()) {
        return Ok(());
    }
    let github = ctx.ports.github()?;
    if github.resting_until()?.is_some() {
        return Ok(());
    }

    let Some(mut answers) =
        ctx.carry_on(Record::new("reconcile.pull_requests_check"), github.progress(&subjects))?
    else {
        return ctx
            .store
            .set_note(BACKOFF.0, BACKOFF.1, &backoff.after_failure(Time::now()))
            .map(drop);
    };
    if backoff.failures > 0 {
        ctx.store.delete_note(BACKOFF.0, BACKOFF.1)?;
    }
    dependencies::apply(
        ctx,
        &unstarted,
        &unmet,
        &answers.split_off(items.len() + cards.len() + repos.len()),
    )?;
    for (repo, progress) in repos
        .iter()
        .zip(answers.split_off(items.len() + cards.len()))
        .filter_map(|(repo, progress)| Some((repo, progress?)))
    {
        let healed = progress
            .base
            .iter()
            .try_for_each(|(head, checks)| follow::base::heal_if_wanted(ctx, repo, head, checks));
        let record = Record::new("reconcile.repo").repo(&repo.key);
        ctx.carry_on(
            record,
            healed.and_then(|()| follow::others::start_next(ctx, repo, &progress.open_pulls)),
        )?;
    }
    for (card, progress) in cards.iter().zip(answers.split_off(items.len())) {
        if progress.is_some_and(|progress| progress.is_closed == Some(true)) {
            crate::ops::cards::on_issue_closed(ctx, card)?;
        }
    }
    for (item, progress) in items.iter().zip(answers) {
        if let Some(progress) = progress {
            ctx.for_item("reconcile.pull_requests_check", item, |ctx| apply(ctx, item, progress))?;
        }
    }
    Ok(())
}

fn subject(item: &Item) -> Subject<'_> {
    Subject {
        repo_key: &item.repo_key,
        issue: item.issue_number(),
        branch: item.checkout.as_ref().map(|checkout| checkout.branch.as_str()),
        open_pull: item.own_pull(PullState::Open).map(|pull| pull.number),
        ..Subject::default()
    }
}

/// Those whose base bears on unattended work, and those whose every pull request is reviewed.
fn watched_repos(ctx: &Ctx, unstarted: &[Item]) -> Result<Vec<Repo>> {
    let mut keys: BTreeSet<String> =
        ctx.store.notes::<serde_json::Value>(BASES)?.into_keys().collect();
    for item in unstarted.iter().filter(|item| item.state == State::Ready) {
        keys.extend((ctx.view().mode_of(item)? == Mode::Unattended).then(|| item.repo_key.clone()));
    }
    let is_always = |settings: &Settings| {
        settings.follow_up.review_others
            || (settings.follow_up.heal_base && settings.worker.mode == Mode::Unattended)
    };
    let mut repos = if keys.is_empty() && !ctx.config.all_settings().any(is_always) {
        Vec::new()
    } else {
        ctx.store.repos()?
    };
    repos.retain(|repo| {
        repo.is_on_github() && (keys.contains(&repo.key) || is_always(ctx.config.of(&repo.key)))
    });
    Ok(repos)
}

fn repo_subject<'a>(ctx: &'a Ctx, repo: &'a Repo) -> Subject<'a> {
    let all_open_pulls = ctx.config.of(&repo.key).follow_up.review_others;
    Subject {
        repo_key: &repo.key,
        base: Some(ctx.config.base(repo).0),
        all_open_pulls,
        ..Subject::default()
    }
}

fn card_subject(card: &Card) -> Subject<'_> {
    Subject {
        repo_key: card.repo_key.as_deref().unwrap_or_default(),
        issue: card.issue_number.map(u64::from),
        ..Subject::default()
    }
}

fn apply(ctx: &Ctx, seen: &Item, progress: Progress) -> Result<()> {
    let item = if seen.checkout.is_some() {
        record_pulls(ctx, seen, progress.pulls)?
    } else {
        seen.clone()
    };
    let item = match &progress.pull_status {
        Some(pull) if progress.is_closed != Some(true) => follow::act_on_pull(ctx, item, pull)?,
        _ if item.own_pull(PullState::Open).is_none() && item.state == State::AwaitingReview => {
            without_open_pull(ctx, &item)?
        }
        _ => item,
    };
    // An agent that is still at work may have more pull requests to come.
    let merged = item
        .own_pull(PullState::Merged)
        .filter(|_| item.state.is_stopped() && item.own_pull(PullState::Open).is_none());
    let reason = match merged {
        _ if item.state.is_finished()
            || (item.state, item.attempts) != (seen.state, seen.attempts) =>
        {
            return Ok(());
        }
        _ if progress.is_closed == Some(true) => "its issue is closed".into(),
        Some(pull) => format!("pull request #{} has merged", pull.number),
        None => return Ok(()),
    };
    ctx.advance(&item, State::Done, &reason).map(drop)
}

fn without_open_pull(ctx: &Ctx, item: &Item) -> Result<Item> {
    let Some(closed) = item.own_pull(PullState::Closed).filter(|_| !item.has_merged()) else {
        return Ok(item.clone());
    };
    let reason = format!(
        "pull request #{} was closed without being merged; its branch is kept",
        closed.number
    );
    if item.reason.as_ref() == Some(&reason) {
        return Ok(item.clone());
    }
    ctx.store.update_item(item.id, |item| {
        (item.reason, item.follow_up.pending, item.follow_up.stuck, item.build.attempt) =
            (Some(reason), None, None, None)
    })
}

fn record_pulls(ctx: &Ctx, seen: &Item, mut pulls: Vec<Pull>) -> Result<Item> {
    for pull in &mut pulls {
        // One that had ended before a reset is not this checkout's, though its branch has the same
        // name.
        pull.ours &= !seen.pull_requests.iter().any(|known| {
            known.number == pull.number && !known.ours && known.state != PullState::Open
        });
    }
    if pulls == seen.pull_requests {
        return Ok(seen.clone());
    }
    let summary = |pulls: &[Pull]| {
        pulls.iter().map(|pull| format!("{}:{}", pull.number, pull.state)).collect::<Vec<_>>()
    };
    let from = summary(&seen.pull_requests);
    let to = summary(&pulls);
    ctx.store.write(|| {
        if from != to {
            let record = Record::new("work_item.pull_requests")
                .item(seen.id)
                .with(json!({"from": from, "to": to}));
            ctx.log.event(record)?;
            ctx.tell(format!("{seen} has pull requests {}", to.join(", ")));
        }
        let item = ctx.store.update_item(seen.id, |item| item.pull_requests = pulls)?;
        history::settle_outcome(ctx, &item).map(|()| item)
    })
}
