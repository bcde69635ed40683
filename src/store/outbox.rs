//! Outward writes that have been decided on and not yet delivered.

use anyhow::Result;

use super::Store;
use crate::model::backoff::Backoff;
use crate::model::id::ItemId;
use crate::model::level::Level;
use crate::model::message::Message;
use crate::model::names::Named;
use crate::sys::random;

#[derive(Clone, Debug)]
pub struct OutboxEntry {
    pub id: i64,
    pub level: Level,
    pub item_id: Option<ItemId>,
    /// Hidden in what is posted, so that a later try can see whether an earlier one arrived.
    pub marker: String,
    pub message: Message,
    /// Advanced before each try, so a try that was killed counts as one that may have arrived.
    pub backoff: Backoff,
}

columns!(json Message);
table!(OutboxEntry in "outbox": id level item_id marker message backoff);

impl Store {
    /// Call this inside the transaction that makes the change which the message tells of.
    pub fn post(&self, item_id: Option<ItemId>, message: Message) -> Result<()> {
        self.post_marked(item_id, message, random::hex()?)
    }

    /// As `post`, with a marker that no other message has.
    pub fn post_marked(
        &self,
        item_id: Option<ItemId>,
        message: Message,
        marker: String,
    ) -> Result<()> {
        self.write(|| {
            let replaced = self.replaced_by(&message)?;
            self.save(&OutboxEntry {
                id: self.next_id::<OutboxEntry>()?,
                level: self.level,
                item_id,
                marker,
                message,
                backoff: Backoff::default(),
            })?;
            // Only now, so that the new entry gets no id that a sender may still hold.
            for entry in replaced {
                self.delete(&entry)?;
            }
            Ok(())
        })
    }

    /// Those that could only undo this message, if their back-off had them sent after it.
    fn replaced_by(&self, message: &Message) -> Result<Vec<OutboxEntry>> {
        let Some(subject) = message.sets() else { return Ok(Vec::new()) };
        let mut entries = self.outbox()?;
        entries.retain(|entry| entry.message.sets().as_ref() == Some(&subject));
        Ok(entries)
    }

    /// This level's, oldest first.
    pub fn outbox(&self) -> Result<Vec<OutboxEntry>> {
        self.select("WHERE level = ? ORDER BY id", [self.level.name()])
    }

    pub fn save_outbox_entry(&self, entry: &OutboxEntry) -> Result<()> {
        self.save(entry)
    }

    pub fn delete_outbox_entry(&self, entry: &OutboxEntry) -> Result<()> {
        self.delete(entry)
    }
}
