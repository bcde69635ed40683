//! Trello cards become issues. One card gives one issue: before filing, we look for the card's link
//! comment, and for the card's marker among the repository's issues.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::json;

use super::{Ctx, Pace};
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::card::{self, Card, CardState, Resolution};
use crate::model::message::{Message, Notice, NoticeKind};
use crate::model::repo::Repo;
use crate::model::text;
use crate::model::time::Time;
use crate::ports::Reach;
use crate::ports::trello::{self, BoardCard, Trello};
use crate::store::anomalies::AnomalyKind;
use crate::sys::env;

/// How often filing may fail before that is an anomaly.
const FAILURES_TOLERATED: u32 = 3;

pub fn poll(ctx: &Ctx, _: &[Repo], all: bool) -> Result<()> {
    let Some(settings) = &ctx.config.trello else { return Ok(()) };
    Pace { topic: "trello", key: "", period: *settings.poll_seconds, now: all }
        .keep(ctx, || read_board(ctx, &ctx.store.repos()?, false))
}

/// With `rescan`, cards that need information are judged again though they have not changed.
pub fn read_board(ctx: &Ctx, repos: &[Repo], rescan: bool) -> Result<()> {
    let trello = ctx.ports.trello()?;
    if trello.is_resting()? {
        ctx.warn("Trello's rate limit: the board is not read for now");
        return Ok(());
    }
    let (board, settings) = (trello.board()?, trello.settings);
    let failed = board.failed_checks(settings);
    let trouble = (!failed.is_empty())
        .then(|| format!("nothing is taken from the Trello board: {}", failed.join("; ")));
    if ctx.store.set_anomaly(
        AnomalyKind::BoardPrecondition,
        &settings.board_id,
        trouble.as_deref(),
    )? | ctx.store.set_note("trello", "checked", &true)?
    {
        let record = Record::new("trello.board.check")
            .entity("board", settings.board_id.as_str())
            .with(json!({"failed_checks": failed}));
        trouble.iter().for_each(|trouble| ctx.warn(trouble));
        ctx.log.result(
            record,
            &trouble.clone().map_or(Ok(()), |trouble| Err(anyhow::anyhow!(trouble))),
        )?;
    }
    if trouble.is_some() {
        return Ok(());
    }
    let labels = trello::ids(&board.labels, &settings.label);
    let ignored: Vec<&str> =
        settings.ignore_lists.iter().flat_map(|name| trello::ids(&board.lists, name)).collect();
    let mut known: HashMap<String, Card> =
        ctx.store.cards()?.into_iter().map(|card| (card.card_id.clone(), card)).collect();
    let mut labelled = trello.cards()?;
    labelled.retain(|card| card.id_labels.iter().any(|id| labels.contains(&id.as_str())));
    let (repos, mut new): (Vec<&Repo>, _) =
        (repos.iter().filter(|repo| repo.is_on_github()).collect(), 0);
    for found in &labelled {
        let card = known.remove(&found.id);
        let is_due = card.as_ref().is_none_or(|card| match card.state {
            CardState::NeedsInfo => rescan || card.wording != wording(found),
            CardState::Creating => rescan || card.backoff.is_over(Time::now()),
            CardState::Dropped => true,
            CardState::Linked => false,
        });
        if is_due && !ignored.contains(&found.id_list.as_str()) {
            new += usize::from(card.is_none());
            ctx.carry_on(record("error", &found.id), take(ctx, &trello, found, card, &repos))?;
        }
    }
    if new > 0 {
        let record =
            Record::new("trello.poll").with(json!({"labelled": labelled.len(), "new": new}));
        ctx.log.event(record)?;
    }
    known
        .values()
        .filter(|card| matches!(card.state, CardState::NeedsInfo | CardState::Creating))
        .try_for_each(|card| drop_card(ctx, card))
}

fn record(what: &str, card_id: &str) -> Record {
    Record::new(format!("trello.{what}")).entity("card", card_id)
}

fn text_of(card: &BoardCard) -> String {
    format!("{}\n{}", card.name, card.desc.as_deref().unwrap_or_default())
}

fn wording(card: &BoardCard) -> String {
    text::digest(text_of(card))
}

fn drop_card(ctx: &Ctx, card: &Card) -> Result<()> {
    ctx.log.event(record("dropped", &card.card_id).with(
        json!({"mapping_kept": true, "reason": "it has left the board, or lost its label"}),
    ))?;
    ctx.store.set_anomaly(AnomalyKind::CardCreateFailing, &card.card_id, None)?;
    ctx.store.update_card(&card.card_id, |card| card.state = CardState::Dropped).map(drop)
}

fn take(
    ctx: &Ctx,
    trello: &Trello,
    found: &BoardCard,
    known: Option<Card>,
    repos: &[&Repo],
) -> Result<()> {
    if let Some((repo_key, number, url)) =
        trello.comments(&found.id)?.iter().find_map(|comment| card::read_link_comment(comment))
    {
        ctx.log.event(
            record("recovered", &found.id)
                .with(json!({"path": "marker_comment", "issue_url": url})),
        )?;
        return link(ctx, found, &repo_key, Some((number, url)));
    }
    // Filing may already have happened there, whatever the card says now.
    if let Some(repo_key) = known.as_ref().and_then(|card| card.repo_key.as_ref())
        && recover(ctx, found, repo_key)?
    {
        return Ok(());
    }
    let resolution = Resolution::of(&text_of(found), repos, &env::home().to_string_lossy());
    let detail = json!({
        "resolved": resolution.repo_key().is_ok(),
        "repo_key": resolution.repo_key().ok(),
        "candidates": resolution.candidates,
        "source": resolution.source,
    });
    ctx.log.event(record("evaluated", &found.id).with(detail))?;
    match resolution.repo_key() {
        Ok(repo_key) => file(ctx, found, repo_key),
        Err(reason) => ask_for_more(ctx, found, known.and_then(|card| card.reason), &reason),
    }
}

fn update(
    ctx: &Ctx,
    found: &BoardCard,
    state: CardState,
    change: impl FnOnce(&mut Card),
) -> Result<Card> {
    ctx.store.update_card(&found.id, |card| {
        (card.title, card.url, card.wording) =
            (ctx.log.scrub(&found.name), found.url.clone().unwrap_or_default(), wording(found));
        card.state = state;
        change(card);
    })
}

fn ask_for_more(ctx: &Ctx, found: &BoardCard, told: Option<String>, reason: &str) -> Result<()> {
    ctx.store.write(|| {
        let card = update(ctx, found, CardState::NeedsInfo, |card| {
            (card.reason, card.repo_key) = (Some(reason.into()), None)
        })?;
        if told.as_deref() == Some(reason) {
            return Ok(());
        }
        ctx.log.event(
            record("needs_info", &found.id)
                .with(json!({"reason": reason, "commented_reason": told})),
        )?;
        ctx.tell(format!("The card \"{}\" needs information: {reason}", card.title));
        ctx.store.post(
            None,
            Message::CardComment {
                card_id: card.card_id,
                text: format!("robot-army cannot file this card yet: {reason}."),
            },
        )?;
        ctx.notify(Notice {
            kind: NoticeKind::NeedsInfo,
            title: card.title,
            detail: reason.into(),
            url: found.url.clone(),
            ..Notice::default()
        })
    })
}

fn marker(found: &BoardCard) -> String {
    format!("trello-{}", found.id)
}

/// Links the card to an issue that already carries its marker. Says whether there was one.
fn recover(ctx: &Ctx, found: &BoardCard, repo_key: &str) -> Result<bool> {
    let Some(issue) = ctx.ports.github()?.marked_issue(repo_key, &marker(found))? else {
        return Ok(false);
    };
    ctx.log.event(
        record("recovered", &found.id).with(json!({"path": "issue_listing", "issue_url": issue.1})),
    )?;
    link(ctx, found, repo_key, Some(issue)).map(|()| true)
}

fn file(ctx: &Ctx, found: &BoardCard, repo_key: &str) -> Result<()> {
    let card = update(ctx, found, CardState::Creating, |card| {
        (card.repo_key, card.backoff) =
            (Some(repo_key.into()), card.backoff.after_failure(Time::now()))
    })?;
    let body = format!(
        "{}\n\nFrom the Trello card {}",
        found.desc.as_deref().unwrap_or_default(),
        card.url
    );
    let filed = recover(ctx, found, repo_key).and_then(|was_there| {
        if was_there {
            return Ok(());
        }
        let intent = record("issue.create", &found.id)
            .target(repo_key)
            .with(json!({"attempt": card.backoff.failures}));
        let issue = ctx.ports.effect(Reach::Outward, intent, |detail| {
            let issue = ctx.ports.github()?.file_issue(
                repo_key,
                &card.title,
                ctx.log.scrub(&body).trim(),
                &marker(found),
            )?;
            detail["issue_url"] = json!(issue.1);
            Ok(issue)
        })?;
        link(ctx, found, repo_key, issue)
    });
    if let Err(error) = &filed {
        let reason = ctx.log.scrub(&format!("{error:#}"));
        ctx.store.set_anomaly(
            AnomalyKind::CardCreateFailing,
            &found.id,
            Some(reason.as_str()).filter(|_| card.backoff.failures >= FAILURES_TOLERATED),
        )?;
        ctx.store.update_card(&found.id, |card| card.reason = Some(reason))?;
    }
    filed
}

/// A rehearsal has no issue to link to.
fn link(ctx: &Ctx, found: &BoardCard, repo_key: &str, issue: Option<(u32, String)>) -> Result<()> {
    ctx.store.write(|| {
        let card = update(ctx, found, CardState::Linked, |card| {
            (card.issue_number, card.issue_url) = issue.unzip();
            (card.repo_key, card.reason, card.backoff) =
                (Some(repo_key.into()), None, Backoff::default());
        })?;
        ctx.store.set_anomaly(AnomalyKind::CardCreateFailing, &found.id, None)?;
        ctx.tell(format!(
            "The card \"{}\" is filed in {repo_key}; label that issue to start it",
            card.title
        ));
        card.issue_url.map_or(Ok(()), |url| {
            ctx.store.post(
                None,
                Message::CardComment { card_id: card.card_id, text: card::link_comment(&url) },
            )
        })
    })
}
