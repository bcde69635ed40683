//! Issues closing and pull requests changing, asked of GitHub in one batch.

use anyhow::Result;
use serde_json::json;

use super::{Ctx, IN_FLIGHT, dependencies};
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::card::Card;
use crate::model::item::{Item, Pull, PullState, State};
use crate::model::repo::LOCAL;
use crate::model::time::Time;
use crate::ports::github::progress::{Progress, Subject};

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
    let backoff: Backoff = ctx.store.note(BACKOFF.0, BACKOFF.1)?.unwrap_or_default();
    let subjects: Vec<Subject> = items
        .iter()
        .map(subject)
        .chain(cards.iter().map(card_subject))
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
    dependencies::apply(ctx, &unstarted, &unmet, &answers.split_off(items.len() + cards.len()))?;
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
    }
}

fn card_subject(card: &Card) -> Subject<'_> {
    Subject {
        repo_key: card.repo_key.as_deref().unwrap_or_default(),
        issue: card.issue_number.map(u64::from),
        branch: None,
    }
}

fn apply(ctx: &Ctx, seen: &Item, progress: Progress) -> Result<()> {
    let item = if seen.checkout.is_some() {
        record_pulls(ctx, seen, progress.pulls)?
    } else {
        seen.clone()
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

fn record_pulls(ctx: &Ctx, seen: &Item, mut pulls: Vec<Pull>) -> Result<Item> {
    for pull in &mut pulls {
        // One that had ended before a reset is not this checkout's, though its branch has the same name.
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
    let (from, to) = (summary(&seen.pull_requests), summary(&pulls));
    ctx.store.write(|| {
        if from != to {
            ctx.log.event(
                Record::new("work_item.pull_requests")
                    .item(seen.id)
                    .with(json!({"from": from, "to": to})),
            )?;
            ctx.tell(format!("{seen} has pull requests {}", to.join(", ")));
        }
        ctx.store.update_item(seen.id, |item| item.pull_requests = pulls)
    })
}
