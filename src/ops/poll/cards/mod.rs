//! Reading the Trello board, and choosing the cards that are to become issues. Nothing is taken
//! from a board that strangers could write on.

mod filing;

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use serde_json::json;

use self::filing::Filing;
use super::pace::SlowRead;
use crate::audit::Record;
use crate::model::card::{Card, CardState};
use crate::model::notes::TrelloBoardChecked;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::tracker::Depth;
use crate::ports::trello::{self, Board, BoardCard, Trello};
use crate::store::anomalies::AnomalyKind;

#[derive(Clone, Copy, PartialEq)]
enum Which {
    /// Cards that are new or have changed, and those whose back-off is over.
    Due,
    AllUnlinked,
}

pub(super) fn poll(ctx: &Ctx, depth: Depth) -> Result<()> {
    let Some(settings) = &ctx.config.trello else { return Ok(()) };
    if depth == Depth::Changes && !SlowRead::TrelloBoard.is_due(ctx, *settings.poll_seconds)? {
        return Ok(());
    }
    read_unless_resting(ctx, Which::Due)
}

/// Judges again the cards that need information, though they have not changed. The caller holds
/// the lock of the cards.
pub fn rescan(ctx: &Ctx) -> Result<()> {
    read_unless_resting(ctx, Which::AllUnlinked)
}

/// A read that is not made says nothing of the board, so its trouble stays as it is.
fn read_unless_resting(ctx: &Ctx, which: Which) -> Result<()> {
    let trello = ctx.ports.trello();
    if let Ok(trello) = &trello
        && trello.is_resting()?
    {
        ctx.warn("Trello's rate limit: the board is not read for now");
        return Ok(());
    }
    SlowRead::TrelloBoard.run(ctx, || read_board(ctx, &trello?, which))
}

fn record(what: &str, card_id: &str) -> Record {
    Record::new(format!("trello.{what}")).entity("card", card_id)
}

/// Gives why nothing may be taken from it, if that is so.
fn read_board(ctx: &Ctx, trello: &Trello, which: Which) -> Result<Option<String>> {
    let board = trello.board()?;
    if let Some(problem) = check_board(ctx, trello, &board)? {
        return Ok(Some(problem));
    }

    let settings = trello.settings;
    let labels = trello::ids(&board.labels, &settings.label);
    let ignored_lists: Vec<&str> =
        settings.ignore_lists.iter().flat_map(|name| trello::ids(&board.lists, name)).collect();
    let mut known: HashMap<String, Card> =
        ctx.store.cards()?.into_iter().map(|card| (card.card_id.clone(), card)).collect();
    let mut labelled = trello.cards()?;
    labelled.retain(|card| card.id_labels.iter().any(|id| labels.contains(&id.as_str())));
    let repos = ctx.store.repos()?;
    let repos: Vec<&Repo> = repos.iter().filter(|repo| repo.has_forge()).collect();

    let mut new = 0;
    for found in &labelled {
        let card = known.remove(&found.id);
        let is_due = card.as_ref().is_none_or(|card| is_due(card, found, which));
        if !is_due || ignored_lists.contains(&found.id_list.as_str()) {
            continue;
        }
        if card.is_none() {
            new += 1;
        }
        let taken = Filing { ctx, found }.take(trello, card, &repos);
        ctx.carry_on(record("error", &found.id), taken)?;
    }
    if new > 0 {
        let detail = json!({"labelled": labelled.len(), "new": new});
        ctx.log.event(Record::new("trello.poll").with(detail))?;
    }

    for gone in known.values() {
        if matches!(gone.state, CardState::NeedsInfo | CardState::Creating) {
            drop_card(ctx, gone)?;
        }
    }
    Ok(None)
}

/// Gives why no work may be taken from it. The log tells of the first check, and of every change.
fn check_board(ctx: &Ctx, trello: &Trello, board: &Board) -> Result<Option<String>> {
    let board_id = trello.settings.board_id.as_str();
    let failed = board.failed_checks(trello.settings);
    let problem = (!failed.is_empty())
        .then(|| format!("nothing is taken from the Trello board: {}", failed.join("; ")));
    let has_changed =
        ctx.store.set_anomaly(AnomalyKind::BoardPrecondition, board_id, problem.as_deref())?;
    let is_first_check = ctx.store.set_note(&TrelloBoardChecked(true))?;
    if has_changed || is_first_check {
        let record = Record::new("trello.board.check").entity("board", board_id);
        let record = record.with(json!({"failed_checks": failed}));
        match &problem {
            Some(problem) => {
                ctx.warn(problem);
                ctx.log.error(record, &anyhow!("{problem}"))?;
            }
            None => ctx.log.event(record)?,
        }
    }
    Ok(problem)
}

fn is_due(card: &Card, found: &BoardCard, which: Which) -> bool {
    match card.state {
        CardState::Linked => false,
        CardState::Dropped => true,
        CardState::NeedsInfo | CardState::Creating if which == Which::AllUnlinked => true,
        CardState::NeedsInfo => card.wording != found.wording(),
        CardState::Creating => card.backoff.is_over(Time::now()),
    }
}

fn drop_card(ctx: &Ctx, card: &Card) -> Result<()> {
    let detail =
        json!({"mapping_kept": true, "reason": "it has left the board, or lost its label"});
    ctx.log.event(record("dropped", &card.card_id).with(detail))?;
    ctx.store.set_anomaly(AnomalyKind::CardCreateFailing, &card.card_id, None)?;
    ctx.store.update_card(&card.card_id, |card| card.state = CardState::Dropped)?;
    Ok(())
}
