//! What was saved before a checkout was discarded.

use std::path::PathBuf;

use anyhow::Result;

use super::Store;
use crate::model::id::ItemId;
use crate::model::item::Checkout;
use crate::model::time::Time;

#[derive(Clone, Debug)]
pub struct Rescue {
    /// `None` until it is stored.
    pub id: Option<i64>,
    pub item_id: Option<ItemId>,
    /// Names both its ref and its folder of ignored files.
    pub name: String,
    pub clone: PathBuf,
    pub checkout: Checkout,
    pub has_ref: bool,
    pub created_at: Time,
}

table!(Rescue in "rescues": id item_id name clone checkout has_ref created_at);

impl Rescue {
    pub fn git_ref(&self) -> String {
        format!("refs/robot-army/rescue/{}", self.name)
    }
}

impl Store {
    /// Oldest first.
    pub fn rescues(&self) -> Result<Vec<Rescue>> {
        self.select("ORDER BY id", [])
    }

    pub fn delete_rescue(&self, rescue: &Rescue) -> Result<()> {
        self.delete(rescue)
    }

    pub fn add_rescue(&self, rescue: &Rescue) -> Result<()> {
        self.save(rescue)
    }
}
