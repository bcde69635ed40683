//! The scopes that running items occupy, and the hold on an item whose own overlaps one of them.

use std::rc::Rc;

use crate::model::hold::{Hold, HoldReason};
use crate::model::id::ItemId;
use crate::model::item::Item;
use crate::model::scope::Scope;

/// Of one repository.
#[derive(Clone, Default)]
pub struct Occupied(Vec<Rc<Occupant>>);

struct Occupant {
    id: ItemId,
    name: String,
    scope: Scope,
}

impl Occupied {
    pub fn add(&mut self, item: &Item) {
        let scope = Scope::new(&item.tags.scope);
        if !scope.is_empty() {
            self.0.push(Rc::new(Occupant { id: item.id, name: item.to_string(), scope }));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_room_for(&self, globs: &[String]) -> bool {
        let scope = Scope::new(globs);
        self.0.iter().all(|occupant| scope.overlap(&occupant.scope).is_none())
    }

    pub fn hold_on(&self, item: &Item) -> Option<HoldReason> {
        let scope = Scope::new(&item.tags.scope);
        self.0.iter().filter(|other| other.id != item.id).find_map(|other| {
            let (own, theirs) = scope.overlap(&other.scope)?;
            Some(Hold::Overlaps.because(format!(
                "it waits for {}, whose scope {theirs} overlaps its own {own}",
                other.name
            )))
        })
    }
}
