//! Keeping a Trello card in the list that matches its issue. A card that a person has moved is left
//! where they put it.

use anyhow::{Context, Result};
use serde_json::json;

use crate::audit::Record;
use crate::model::card::Card;
use crate::model::item::Item;
use crate::model::message::Message;
use crate::ops::Ctx;
use crate::ports::{Reach, trello};

pub fn on_session_start(ctx: &Ctx, item: &Item) -> Result<()> {
    let Some(settings) = &ctx.config.trello else { return Ok(()) };
    let is_its = |card: &Card| {
        card.repo_key.as_ref().is_some_and(|key| key.eq_ignore_ascii_case(&item.repo_key))
            && card.issue_number.map(u64::from) == item.issue_number()
    };
    let Some(card) = ctx.store.cards_with_open_issue()?.into_iter().find(is_its) else {
        return Ok(());
    };
    let list = settings.in_progress_list.clone();
    ctx.store.post(Some(item.id), Message::CardMove { card_id: card.card_id, list })
}

pub fn on_issue_closed(ctx: &Ctx, card: &Card) -> Result<()> {
    let Some(settings) = &ctx.config.trello else { return Ok(()) };
    ctx.store.write(|| {
        ctx.store.update_card(&card.card_id, |card| card.issue_closed = true)?;
        let list = settings.done_list.clone();
        ctx.store.post(None, Message::CardMove { card_id: card.card_id.clone(), list })
    })
}

pub(super) fn move_card(ctx: &Ctx, card_id: &str, list: &str) -> Result<()> {
    let trello = ctx.ports.trello()?;
    let lists = trello.lists()?;
    let now_in = trello.list_of(card_id)?;
    let wanted = *trello::ids(&lists, list)
        .first()
        .with_context(|| format!("the board has no list \"{list}\""))?;
    let record = |action: &str| Record::new(action).entity("card", card_id);
    let name =
        |id: &str| lists.iter().find(|list| list.id == id).and_then(|list| list.name.clone());

    let placed_in = ctx.store.find_card(card_id)?.and_then(|card| card.placed_in);
    if now_in != wanted {
        if let Some(placed_in) = placed_in
            && placed_in != now_in
        {
            let detail = json!({"is_in": name(&now_in), "placed_in": name(&placed_in), "to": list});
            return ctx.log.event(record("trello.card.move_refused").with(detail));
        }
        let record = record("trello.card.move").with(json!({"from": name(&now_in), "to": list}));
        ctx.ports.effect(Reach::Outward, record, |_| trello.move_card(card_id, wanted))?;
    }
    ctx.store.update_card(card_id, |card| card.placed_in = Some(wanted.into()))?;
    Ok(())
}
