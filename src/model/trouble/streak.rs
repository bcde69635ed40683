//! Failures that might each be an item's own, until too many come in a row.

use serde::{Deserialize, Serialize};

use super::FailedItem;
use crate::model::id::ItemId;
use crate::model::time::Time;

const TROUBLE_AT: usize = 3;

/// The items that one subject has failed since it last worked.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Streak {
    counted: Vec<ItemId>,
    /// These were at work beside one that was counted, so their next failure is the same event.
    alongside: Vec<ItemId>,
    pub last_at: Time,
    pub failed: Vec<FailedItem>,
}

impl Streak {
    /// Says whether that makes it a trouble. `at_work` are all the items that hold a slot.
    pub fn count(&mut self, item: ItemId, at_work: &[ItemId], now: Time) -> bool {
        self.last_at = now;
        let is_same_event = self.alongside.contains(&item);
        if !is_same_event && !self.counted.contains(&item) {
            self.counted.push(item);
            self.alongside = at_work.into();
        }
        self.alongside.retain(|other| *other != item);
        self.counted.len() >= TROUBLE_AT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_third_wave_makes_a_trouble_however_many_items_each_wave_has() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let mut streak = Streak::default();
            let mut ids = (1..).map(ItemId);
            for wave in 1..=3 {
                let mut at_work: Vec<ItemId> = ids.by_ref().take(random.usize(1..9)).collect();
                random.shuffle(&mut at_work);
                while let Some(&item) = at_work.last() {
                    assert_eq!(streak.count(item, &at_work, Time(0)), wave == 3);
                    at_work.pop();
                }
            }
        }
    }

    #[test]
    fn one_item_alone_never_makes_a_trouble() {
        let mut streak = Streak::default();
        assert!((0..9).all(|_| !streak.count(ItemId(1), &[ItemId(1)], Time(0))));
    }
}
