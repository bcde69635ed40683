//! Trello cards that we have seen.

use anyhow::Result;

use super::Store;
use crate::model::card::{Card, CardState};
use crate::model::names::Named;
use crate::model::time::Time;

columns!(named CardState);
table!(Card in "cards":
    id level card_id title url state reason wording repo_key issue_number issue_url issue_closed
    placed_in backoff seen_at
);

impl Store {
    /// This level's, oldest first.
    pub fn cards(&self) -> Result<Vec<Card>> {
        self.select("WHERE level = ? ORDER BY id", [self.level.name()])
    }

    pub fn find_card(&self, card_id: &str) -> Result<Option<Card>> {
        self.select_one("WHERE card_id = ? AND level = ?", [card_id, self.level.name()])
    }

    /// Those whose issue has not been seen to close.
    pub fn cards_with_open_issue(&self) -> Result<Vec<Card>> {
        self.select(
            "WHERE issue_number IS NOT NULL AND NOT issue_closed AND level = ?",
            [self.level.name()],
        )
    }

    /// Changes the card as it is now, making it if it is new.
    pub fn update_card(&self, card_id: &str, change: impl FnOnce(&mut Card)) -> Result<Card> {
        self.write(|| {
            let new = || Card {
                level: self.level,
                card_id: card_id.into(),
                seen_at: Time::now(),
                ..Card::default()
            };
            let mut card = self.find_card(card_id)?.unwrap_or_else(new);
            change(&mut card);
            self.save(&card)?;
            Ok(card)
        })
    }
}
