//! Work items. A state changes only through `move_item`, and anything else only through
//! `change_item`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rusqlite::Params;
use serde_json::json;

use super::Store;
use super::item_row::ItemRow;
use crate::audit::Record;
use crate::model::id::ItemId;
use crate::model::item::change::ItemChange;
use crate::model::item::{Item, NewItem, Source, State};
use crate::model::names::Named;
use crate::model::time::Time;

const ON_DISK: &str = "checkout IS NOT NULL AND cleanup_state IS NOT 'done'";

const WITH_OPEN_PULL: &str = r#"INDEXED BY work_items_with_open_pull
                                WHERE instr(pull_requests, '"state":"open"') AND state = 'done'"#;

/// What an item's plain columns say of it, which is known even if its row cannot be read.
pub struct PlainItem {
    pub id: ItemId,
    pub repo_key: String,
    pub reference: String,
    /// `None` if this release does not know it.
    pub state: Option<State>,
}

/// An item whose agent is being started or is running.
pub struct ItemAtWork {
    pub repo_key: String,
    /// `None` if none has been chosen, or that cannot be read.
    pub builder: Option<String>,
}

impl Store {
    pub fn item(&self, id: ItemId) -> Result<Item> {
        match self.select_item("WHERE id = ?", [id.0])? {
            Some(item) => Ok(item),
            None => refuse!(
                NoSuchWorkItem,
                "there is no item {id}; `robot-army status --all` lists them"
            ),
        }
    }

    pub fn find_item(&self, repo_key: &str, reference: &str) -> Result<Option<Item>> {
        self.select_item(
            "WHERE repo_key = ? AND reference = ? AND level = ?",
            [repo_key, reference, self.level.name()],
        )
    }

    /// Whether this level has such an item, and it is done.
    pub fn is_done(&self, repo_key: &str, reference: &str) -> Result<bool> {
        let sql = "SELECT count(*) FROM work_items \
                   WHERE repo_key = ? AND reference = ? AND level = ? AND state = 'done'";
        self.query_value(sql, [repo_key, reference, self.level.name()])
    }

    /// This level's items of that ref, in any repository.
    pub fn items_called(&self, reference: &str) -> Result<Vec<Item>> {
        self.select_items(
            "WHERE repo_key IN (SELECT key FROM repos) AND reference = ? AND level = ?",
            [reference, self.level.name()],
        )
    }

    /// Items of every level that have been in one of these states since `since`.
    pub fn items_since(&self, states: &[State], since: Time) -> Result<Vec<Item>> {
        let states = serde_json::to_string(states)?;
        let mut items = self.select_items(
            "WHERE state IN (SELECT value FROM json_each(?)) AND changed_at >= ?",
            (states, since.0),
        )?;
        items.sort_by_key(|item| item.id);
        Ok(items)
    }

    /// Whether any item, of any level, is in one of these states.
    pub fn has_items(&self, states: &[State]) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM work_items \
                   WHERE state IN (SELECT value FROM json_each(?)))";
        self.query_value(sql, [serde_json::to_string(states)?])
    }

    pub fn has_items_from(&self, repo_key: &str, source: Source) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM work_items \
                   WHERE level = ? AND repo_key = ? AND source = ?)";
        self.query_value(sql, [self.level.name(), repo_key, source.name()])
    }

    /// The ref of every item that the repository has at this level.
    pub fn references_in(&self, repo_key: &str) -> Result<Vec<String>> {
        let sql = "SELECT reference FROM work_items WHERE level = ? AND repo_key = ?";
        self.query(sql, [self.level.name(), repo_key], |row| Ok(row.get(0)?))
    }

    /// The `count` items of every level that came to this state last, newest first.
    pub fn latest_items(&self, state: State, count: usize) -> Result<Vec<Item>> {
        self.select_items("WHERE state = ? ORDER BY changed_at DESC LIMIT ?", (state.name(), count))
    }

    /// Items of every level that are in these states.
    pub fn items_of_every_level(&self, states: &[State]) -> Result<Vec<Item>> {
        self.items_since(states, Time(0))
    }

    /// This level's items in these states.
    pub fn items(&self, states: &[State]) -> Result<Vec<Item>> {
        let mut items = self.items_of_every_level(states)?;
        items.retain(|item| item.level == self.level);
        Ok(items)
    }

    /// Items of every level whose worktree or branch has not been cleaned up.
    pub fn items_on_disk(&self) -> Result<Vec<Item>> {
        self.select_items(&format!("WHERE {ON_DISK} ORDER BY id"), [])
    }

    /// Those of them whose checkouts remember entries of the stash.
    pub fn items_on_disk_with_stashes(&self) -> Result<Vec<Item>> {
        let has_stashes = r#"instr(checkout, '"stashes":["')"#;
        self.select_items(&format!("WHERE {ON_DISK} AND {has_stashes} ORDER BY id"), [])
    }

    /// The worktree of each item on disk, even one that cannot be read.
    pub fn claimed_worktrees(&self) -> Result<HashMap<PathBuf, ItemId>> {
        let sql = format!(
            "SELECT checkout ->> 'path', id FROM work_items WHERE {ON_DISK} AND \
             json_valid(checkout) AND checkout ->> 'path' IS NOT NULL"
        );
        let claims = self.query(&sql, [], |row| {
            Ok((PathBuf::from(row.get::<_, String>(0)?), ItemId(row.get(1)?)))
        })?;
        Ok(claims.into_iter().collect())
    }

    /// The repository of each item of this level that holds a slot, even one that cannot be read.
    /// An item holds one while it is being prepared, and while its session is open whatever its
    /// state.
    pub fn slots_in_use(&self) -> Result<Vec<String>> {
        let sql = "SELECT repo_key FROM work_items WHERE level = ? AND id IN (
                       SELECT id FROM work_items WHERE state = 'dispatching'
                       UNION SELECT item_id FROM sessions WHERE ended_at IS NULL)";
        self.query(sql, [self.level.name()], |row| Ok(row.get(0)?))
    }

    /// This level's items that are being prepared, or are running.
    pub fn ids_at_work(&self) -> Result<Vec<ItemId>> {
        let sql =
            "SELECT id FROM work_items WHERE state IN ('dispatching', 'active') AND level = ?";
        self.query(sql, [self.level.name()], |row| Ok(ItemId(row.get(0)?)))
    }

    /// Items of every level that this machine has claimed on their remote.
    pub fn claimed_items(&self) -> Result<Vec<Item>> {
        self.select_items("WHERE claim IS NOT NULL ORDER BY id", [])
    }

    /// This level's finished items that still have an open pull request.
    pub fn finished_with_open_pull(&self) -> Result<Vec<Item>> {
        self.select_items(&format!("{WITH_OPEN_PULL} AND level = ?"), [self.level.name()])
    }

    /// This level's items that have been started and are not known to be over, even those that
    /// cannot be read.
    pub fn started_items(&self) -> Result<Vec<PlainItem>> {
        let mut states = self.unknown_states()?;
        states.push(State::Dispatching.to_string());
        states.extend(State::IN_FLIGHT.map(|state| state.to_string()));
        let select = "SELECT id, repo_key, reference, state FROM work_items";
        let sql = format!(
            "{select} WHERE state IN (SELECT value FROM json_each(?1)) AND level = ?2
                        AND (attempts > 0 OR state = 'dispatching')
             UNION ALL {select} {WITH_OPEN_PULL} AND level = ?2 AND attempts > 0"
        );
        self.query(&sql, (serde_json::to_string(&states)?, self.level.name()), |row| {
            Ok(PlainItem {
                id: ItemId(row.get(0)?),
                repo_key: row.get(1)?,
                reference: row.get(2)?,
                state: State::named(row.get_ref(3)?.as_str()?),
            })
        })
    }

    /// This level's items that are at work, even those that cannot be read. One in an unknown state
    /// is at work while its session is open.
    pub fn items_at_work(&self) -> Result<Vec<ItemAtWork>> {
        let sql = "SELECT repo_key, iif(json_valid(build), CAST(build ->> 'builder' AS TEXT), NULL)
                   FROM work_items WHERE level = ?1 AND id IN (
                       SELECT id FROM work_items WHERE state IN ('dispatching', 'active')
                       UNION SELECT id FROM work_items
                       WHERE state IN (SELECT value FROM json_each(?2))
                         AND id IN (SELECT item_id FROM sessions WHERE ended_at IS NULL))";
        let unknown_states = serde_json::to_string(&self.unknown_states()?)?;
        self.query(sql, (self.level.name(), unknown_states), |row| {
            Ok(ItemAtWork { repo_key: row.get(0)?, builder: row.get(1)? })
        })
    }

    /// The branches that a repository's other items have or had.
    pub fn branches_in(&self, repo_key: &str, except: ItemId) -> Result<Vec<String>> {
        let sql = "SELECT checkout ->> 'branch' FROM work_items WHERE repo_key = ? AND id != ? \
                   AND json_valid(checkout) AND checkout ->> 'branch' IS NOT NULL";
        self.query(sql, (repo_key, except.0), |row| Ok(row.get(0)?))
    }

    pub fn delete_item(&self, item: &Item) -> Result<()> {
        self.delete(&ItemRow::from(item.clone()))
    }

    pub fn add_item(&self, new: NewItem) -> Result<Item> {
        self.write(|| {
            let id = ItemId(self.next_id::<ItemRow>()?);
            let item = Item::new(id, self.level, new, Time::now());
            self.save_item(&item)?;
            self.log_state(&item, None)?;
            Ok(item)
        })
    }

    /// Applies the change to the row as it is now, and gives the result.
    pub fn change_item(&self, id: ItemId, change: impl ItemChange) -> Result<Item> {
        self.write(|| {
            let before = self.item(id)?;
            let mut item = before.clone();
            change.apply(&mut item, Time::now());
            if item != before {
                self.save_item(&item)?;
            }
            Ok(item)
        })
    }

    /// Compare-and-set: gives `None`, and changes nothing, if the item has left the state it was
    /// seen in.
    pub fn move_item(&self, seen: &Item, to: State, reason: &str) -> Result<Option<Item>> {
        self.write(|| {
            let item = self.item(seen.id)?;
            if item.state != seen.state || item.attempts != seen.attempts {
                return Ok(None);
            }
            ensure!(item.state.may_become(to), "{item} cannot go from {} to {to}", item.state);
            let item = Item {
                state: to,
                previous_state: item.state,
                reason: Some(self.log.scrub(reason)),
                changed_at: Time::now(),
                ..item
            };
            self.save_item(&item)?;
            self.log_state(&item, Some(seen.state))?;
            Ok(Some(item))
        })
    }

    pub(super) fn select_items(&self, rest: &str, params: impl Params) -> Result<Vec<Item>> {
        Ok(self.select::<ItemRow>(rest, params)?.into_iter().map(Item::from).collect())
    }

    fn select_item(&self, rest: &str, params: impl Params) -> Result<Option<Item>> {
        Ok(self.select_one::<ItemRow>(rest, params)?.map(Item::from))
    }

    fn save_item(&self, item: &Item) -> Result<()> {
        self.save(&ItemRow::from(item.clone()))
    }

    fn log_state(&self, item: &Item, from: Option<State>) -> Result<()> {
        let detail = json!({"from": from, "to": item.state, "reason": item.reason});
        let record = Record::new("state.work_item").item(item.id).target(item).with(detail);
        self.at(item.level).log.event(record)
    }
}
