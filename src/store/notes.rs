//! Small facts that passes remember, each under a topic and a key, apart for each level.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;

impl Store {
    fn note_key(&self, topic: &str, key: &str) -> String {
        format!("{}/{topic}/{key}", self.level)
    }

    pub fn note<T: DeserializeOwned>(&self, topic: &str, key: &str) -> Result<Option<T>> {
        let read = |row: &rusqlite::Row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?);
        Ok(self
            .query("SELECT value FROM notes WHERE key = ?", [self.note_key(topic, key)], read)?
            .pop())
    }

    /// A topic's notes, by key.
    pub fn notes<T: DeserializeOwned>(&self, topic: &str) -> Result<HashMap<String, T>> {
        let prefix = self.note_key(topic, "");
        let read = |row: &rusqlite::Row| {
            Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?))
        };
        let sql = "SELECT substr(key, length(?1) + 1), value FROM notes WHERE key >= ?1 AND key < \
                   ?1 || char(1114111)";
        Ok(self.query(sql, [prefix], read)?.into_iter().collect())
    }

    /// Says whether that changed anything. Writing what is already there does not touch the disk.
    pub fn set_note(&self, topic: &str, key: &str, value: &impl Serialize) -> Result<bool> {
        let sql = "INSERT INTO notes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE \
                   value != ?2";
        Ok(self.execute(sql, [self.note_key(topic, key), serde_json::to_string(value)?])? > 0)
    }

    /// Says whether there was one.
    pub fn delete_note(&self, topic: &str, key: &str) -> Result<bool> {
        Ok(self.execute("DELETE FROM notes WHERE key = ?", [self.note_key(topic, key)])? > 0)
    }

    /// Forgets all that rehearsals have noted, raised or posted.
    pub fn forget_rehearsals(&self) -> Result<()> {
        let sql = "DELETE FROM notes WHERE key NOT LIKE 'live/%'; DELETE FROM anomalies WHERE \
                   level != 'live'; DELETE FROM outbox WHERE level != 'live'; DELETE FROM cards \
                   WHERE level != 'live'";
        self.write(|| Ok(self.connection.execute_batch(sql)?))
    }

    /// Forgets all that any level has noted under this key.
    pub fn forget(&self, key: &str) -> Result<()> {
        self.execute("DELETE FROM notes WHERE substr(key, -length(?1)) = ?1", [format!("/{key}")])
            .map(drop)
    }
}
