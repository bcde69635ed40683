//! Work items. A state changes only through `move_item`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::Store;
use crate::audit::Record;
use crate::model::build::Build;
use crate::model::follow::FollowUp;
use crate::model::item::{Checkout, Claim, CleanupState, HoldReason, Item, ItemId, Source, State};
use crate::model::names::Named;
use crate::model::task::Tags;
use crate::model::time::Time;

columns!(named State, Source, CleanupState);
columns!(json Checkout, HoldReason, Tags, Build, FollowUp, Claim);
table!(Item in "work_items":
    id level repo_key source reference title url state previous_state reason listed tainted_wording
    opened_at position dependencies tags text build follow_up claim parked_in held kept vouched
    setback backoff attempts killed_preparations checkout pull_requests cleanup_state cleanup_reason
    created_at changed_at
);

impl Store {
    pub fn item(&self, id: ItemId) -> Result<Item> {
        match self.select_one("WHERE id = ?", [id])? {
            Some(item) => Ok(item),
            None => refuse!(
                NoSuchWorkItem,
                "there is no item {id}; `robot-army status --all` lists them"
            ),
        }
    }

    pub fn find_item(&self, repo_key: &str, reference: &str) -> Result<Option<Item>> {
        self.select_one(
            "WHERE repo_key = ? AND reference = ? AND level = ?",
            [repo_key, reference, self.level.name()],
        )
    }

    /// This level's items of that ref, in any repository.
    pub fn items_called(&self, reference: &str) -> Result<Vec<Item>> {
        self.select(
            "WHERE repo_key IN (SELECT key FROM repos) AND reference = ? AND level = ?",
            [reference, self.level.name()],
        )
    }

    /// Items of every level that have been in one of these states since `since`.
    pub fn items_since(&self, states: &[State], since: Time) -> Result<Vec<Item>> {
        let states = serde_json::to_string(states)?;
        let mut items: Vec<Item> = self.select(
            "WHERE state IN (SELECT value FROM json_each(?)) AND changed_at >= ?",
            (states, since.0),
        )?;
        items.sort_by_key(|item| item.id);
        Ok(items)
    }

    /// This level's items in these states.
    pub fn items(&self, states: &[State]) -> Result<Vec<Item>> {
        let mut items = self.items_since(states, Time(0))?;
        items.retain(|item| item.level == self.level);
        Ok(items)
    }

    /// Items of every level whose worktree or branch has not been cleaned up.
    pub fn items_on_disk(&self) -> Result<Vec<Item>> {
        self.select("WHERE checkout IS NOT NULL AND cleanup_state IS NOT 'done' ORDER BY id", [])
    }

    pub fn claimed_items(&self) -> Result<Vec<Item>> {
        self.select("WHERE claim IS NOT NULL ORDER BY id", [])
    }

    /// This level's finished items that still have an open pull request.
    pub fn finished_with_open_pull(&self) -> Result<Vec<Item>> {
        let rest = "INDEXED BY work_items_with_open_pull WHERE instr(pull_requests, \
                    '\"state\":\"open\"') AND state = 'done' AND level = ?";
        self.select(rest, [self.level.name()])
    }

    /// The branches that a repository's other items have or had.
    pub fn branches_in(&self, repo_key: &str, except: ItemId) -> Result<Vec<String>> {
        let sql = "SELECT checkout ->> 'branch' FROM work_items WHERE repo_key = ? AND id != ? \
                   AND checkout IS NOT NULL";
        self.query(sql, (repo_key, except), |row| Ok(row.get(0)?))
    }

    pub fn delete_item(&self, item: &Item) -> Result<()> {
        self.delete(item)
    }

    pub fn add_item(&self, item: Item) -> Result<Item> {
        self.write(|| {
            let now = Time::now();
            let mut item = Item { level: self.level, created_at: now, changed_at: now, ..item };
            item.id = self.save(&item)?;
            self.log_state(&item, None)?;
            Ok(item)
        })
    }

    /// Changes anything but the state, on the row as it is now.
    pub fn update_item(&self, id: ItemId, change: impl FnOnce(&mut Item)) -> Result<Item> {
        self.write(|| {
            let before = self.item(id)?;
            let mut item = before.clone();
            change(&mut item);
            ensure!(item.state == before.state, "{item} cannot change state without a record");
            if item != before {
                self.save(&item)?;
            }
            Ok(item)
        })
    }

    /// Compare-and-set: gives `None`, and changes nothing, if the item has left the state it was
    /// seen in.
    pub fn move_item(&self, seen: &Item, to: State, reason: &str) -> Result<Option<Item>> {
        self.write(|| {
            let item = self.item(seen.id)?;
            if (item.state, item.attempts) != (seen.state, seen.attempts) {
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
            self.save(&item)?;
            self.log_state(&item, Some(seen.state))?;
            Ok(Some(item))
        })
    }

    fn log_state(&self, item: &Item, from: Option<State>) -> Result<()> {
        let detail = json!({"from": from, "to": item.state, "reason": item.reason});
        self.at(item.level)
            .log
            .event(Record::new("state.work_item").item(item.id).target(item).with(detail))
    }
}
