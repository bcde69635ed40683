//! The scopes that running items occupy, and the hold on an item whose own overlaps one of them.

use std::rc::Rc;

use crate::model::hold::{Hold, HoldReason};
use crate::model::id::ItemId;
use crate::model::item::Item;
use crate::model::scope;

/// Of one repository.
#[derive(Clone, Default)]
pub struct Occupied(Vec<Rc<Occupant>>);

struct Occupant {
    id: ItemId,
    name: String,
    scope: Vec<String>,
}

impl Occupied {
    pub fn add(&mut self, item: &Item) {
        let scope = item.tags.scope.clone();
        if !scope.is_empty() {
            self.0.push(Rc::new(Occupant { id: item.id, name: item.to_string(), scope }));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_room_for(&self, globs: &[String]) -> bool {
        self.0.iter().all(|occupant| scope::overlap(globs, &occupant.scope).is_none())
    }

    pub fn hold_on(&self, item: &Item) -> Option<HoldReason> {
        self.0.iter().filter(|other| other.id != item.id).find_map(|other| {
            let (own, theirs) = scope::overlap(&item.tags.scope, &other.scope)?;
            Some(Hold::Overlaps.because(format!(
                "it waits for {}, whose scope {theirs} overlaps its own {own}",
                other.name
            )))
        })
    }
}
