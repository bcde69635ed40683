//! Reading the little that a pass needs of a queue of any length.
//!
//! Queued items fall into groups that differ in nothing that could hold them, but for their
//! dependencies and their scopes. What else holds a group's first item, its leader, so holds them
//! all. Everything here is of this level.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::{Params, Row};

use super::Store;
use super::indexes::{AGE, Awaiting, GROUP, KEY, POSITION, awaited};
use crate::model::id::ItemId;
use crate::model::item::{Item, Source, Turn};
use crate::model::names::Named;
use crate::model::task::Tags;
use crate::model::time::Time;

const BY_GROUP: &str = "work_items INDEXED BY queue_in_groups WHERE state = 'ready' AND level = ?1";

/// Chooses among queued items, which it is shown in order.
pub trait Sieve {
    /// Asked before the item is read. What it refuses once, it must go on refusing.
    fn lets_through(&self, tags: &Tags) -> bool;
    fn takes(&mut self, item: &Item) -> Result<bool>;
}

impl Store {
    /// The first item of each group, by id.
    pub fn leaders(&self) -> Result<Vec<Item>> {
        let sql = format!(
            "SELECT id FROM {BY_GROUP} AND {GROUP} > ?2 ORDER BY {GROUP}, {POSITION}, {AGE}, id"
        );
        self.read(|| {
            let mut leaders = Vec::new();
            let mut group = String::new();
            while let Some(leader) = self
                .first_items(&sql, [self.level.name(), &group], 1, |row| self.item_named_in(row))?
                .pop()
            {
                group = self.group_of(&leader)?;
                leaders.push(leader);
            }
            leaders.sort_by_key(|leader| leader.id);
            Ok(leaders)
        })
    }

    /// The first `most` others of the leader's group that the sieve takes. One that plainly waits
    /// for an item that is not done is passed over unread.
    pub fn followers(
        &self,
        leader: &Item,
        most: usize,
        sieve: &mut impl Sieve,
    ) -> Result<Vec<Item>> {
        let awaited = awaited();
        let sql = format!(
            "WITH done(its_level, its_key) AS (
                 SELECT level, {KEY} FROM work_items INDEXED BY work_items_done
                 WHERE state = 'done')
             SELECT id, tags FROM {BY_GROUP} AND {GROUP} = ?2 AND id != ?3
               AND ({awaited} IS NULL
                    OR EXISTS (SELECT 1 FROM done WHERE its_level = ?1 AND its_key = {awaited}))
             ORDER BY {POSITION}, {AGE}, id"
        );
        let params = (self.level.name(), self.group_of(leader)?, leader.id.0);
        // Neighbours often have the same tags, which are then judged once.
        let mut refused = String::new();
        let take = |row: &Row| {
            let Ok(text) = row.get_ref(1)?.as_str() else { return Ok(None) };
            if text == refused {
                return Ok(None);
            }
            if serde_json::from_str(text).is_ok_and(|tags| !sieve.lets_through(&tags)) {
                text.clone_into(&mut refused);
                return Ok(None);
            }
            match self.item_named_in(row)? {
                Some(item) if sieve.takes(&item)? => Ok(Some(item)),
                _ => Ok(None),
            }
        };
        self.read(|| self.first_items(&sql, params, most, take))
    }

    /// The whole of the leader's group.
    pub fn group_led_by(&self, leader: &Item) -> Result<Vec<Item>> {
        self.select_items(
            &format!("WHERE id IN (SELECT id FROM {BY_GROUP} AND {GROUP} = ?2)"),
            [self.level.name(), &self.group_of(leader)?],
        )
    }

    /// The turns that these queued items of one tracker take among all of its own. It costs as much
    /// as the last of them is far from the front.
    pub fn turns_of(&self, repo_key: &str, source: Source, ids: &[ItemId]) -> Result<Vec<Turn>> {
        let tracker = "WHERE state = 'ready' AND level = ? AND repo_key = ? AND source = ?";
        let params = [self.level.name(), repo_key, source.name()];
        let mut by_position = self.connection.prepare_cached(&format!(
            "SELECT id FROM work_items INDEXED BY queue_by_position {tracker}
             ORDER BY {POSITION}, {AGE}, id"
        ))?;
        let mut by_age = self.connection.prepare_cached(&format!(
            "SELECT {AGE}, id FROM work_items INDEXED BY queue_by_age {tracker} ORDER BY {AGE}, id"
        ))?;
        let mut takers = by_position.query(params)?;
        let mut ages = by_age.query(params)?;

        let ids: HashSet<&ItemId> = ids.iter().collect();
        let mut turns = Vec::new();
        while turns.len() < ids.len()
            && let Some(taker) = takers.next()?
            && let Some(age) = ages.next()?
        {
            if ids.contains(&ItemId(taker.get(0)?)) {
                turns.push(Turn {
                    repo_key: repo_key.into(),
                    source,
                    opened_at: Time(age.get(0)?),
                    issue_number: age.get(1)?,
                    id: ItemId(age.get(2)?),
                });
            }
        }
        Ok(turns)
    }

    pub fn count_queued(&self) -> Result<usize> {
        let sql = "SELECT count(*) FROM work_items INDEXED BY queue_by_age
                   WHERE state = 'ready' AND level = ?";
        self.query_value(sql, [self.level.name()])
    }

    /// The highest id among the repository's queued issues.
    pub fn newest_queued_issue(&self, repo_key: &str) -> Result<Option<i64>> {
        let sql = "SELECT max(id) FROM work_items INDEXED BY queue_by_age
                   WHERE state = 'ready' AND level = ? AND repo_key = ? AND source = 'github'";
        self.query_value(sql, [self.level.name(), repo_key])
    }

    /// One tracker's items in one repository that are discovered or queued.
    pub fn unstarted_in(&self, repo_key: &str, source: Source) -> Result<Vec<Item>> {
        self.select_items(
            "WHERE repo_key = ? AND source = ? AND level = ?
               AND +state IN ('discovered', 'ready') ORDER BY +id",
            [repo_key, source.name(), self.level.name()],
        )
    }

    pub fn items_awaiting(&self, what: Awaiting) -> Result<Vec<Item>> {
        self.some_items_awaiting(what, ItemId(0), usize::MAX)
    }

    /// The first `most` of them whose ids come after this one.
    pub fn some_items_awaiting(
        &self,
        what: Awaiting,
        after: ItemId,
        most: usize,
    ) -> Result<Vec<Item>> {
        let (index, rows) = what.index();
        let sql = format!(
            "SELECT id FROM work_items INDEXED BY {index} WHERE {rows} AND level = ? AND id > ?
             ORDER BY id"
        );
        self.read(|| {
            self.first_items(&sql, (self.level.name(), after.0), most, |row| {
                self.item_named_in(row)
            })
        })
    }

    fn group_of(&self, item: &Item) -> Result<String> {
        self.query_value(&format!("SELECT {GROUP} FROM work_items WHERE id = ?"), [item.id.0])
    }

    /// The item whose id is the row's first column, if it can be read.
    fn item_named_in(&self, row: &Row) -> Result<Option<Item>> {
        Ok(self.select_items("WHERE id = ?", [row.get::<_, i64>(0)?])?.pop())
    }

    /// Goes through the rows that `sql` gives, until `take` has made items of `most` of them.
    fn first_items(
        &self,
        sql: &str,
        params: impl Params,
        most: usize,
        mut take: impl FnMut(&Row) -> Result<Option<Item>>,
    ) -> Result<Vec<Item>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut ids = statement.query(params)?;
        let mut items = Vec::new();
        while items.len() < most
            && let Some(row) = ids.next()?
        {
            items.extend(take(row)?);
        }
        Ok(items)
    }
}
