//! Attempts, and the calls of agents within them.

use anyhow::{Context, Result};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::Store;
use crate::model::build::blame::Class;
use crate::model::build::cycle::{AgentCall, CallState, Cycle, CycleStart, Outcome, Tokens};
use crate::model::build::evidence::Evidence;
use crate::model::build::{Profile, Role};
use crate::model::id::{CallId, CycleId, ItemId};
use crate::model::item::Item;
use crate::model::race::Race;
use crate::model::time::Time;

columns!(named Profile, Outcome, Class, Role, CallState);
columns!(json Tokens, Evidence, Race);
table!(Cycle in "cycles":
    id level item_id machine repo_key reference mode run_id agent profile profile_reason started_at
    ended_at outcome class cause phases commits has_tests passed_first_gate is_green stayed_in_scope
    was_reworked estimate_minutes alerts evidence race
);
table!(AgentCall in "calls":
    id cycle_id level item_id machine repo_key role agent model started_at ms state result tokens
    cost_usd lane
);

/// Columns that came after release 0.1.0. They are no migration, for the reason that `indexes`
/// gives. That release names the columns that it reads and writes, so it leaves these alone.
const LATER_COLUMNS: &[(&str, &str, &str)] =
    &[("cycles", "evidence", "TEXT"), ("cycles", "race", "TEXT"), ("calls", "lane", "INTEGER")];

pub(super) fn add_columns_if_missing(connection: &Connection) -> Result<()> {
    for &(table, column, kind) in LATER_COLUMNS {
        let is_there = || connection.column_exists(None, table, column);
        if is_there()? {
            continue;
        }
        let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
        // Another process may have added it meanwhile.
        if !is_there()? {
            transaction
                .execute_batch(&format!("ALTER TABLE {table} ADD COLUMN {column} {kind}"))?;
        }
        transaction.commit()?;
    }
    Ok(())
}

impl Store {
    pub fn add_cycle(&self, item: &Item, start: CycleStart) -> Result<CycleId> {
        self.write(|| {
            let id = CycleId(self.next_id::<Cycle>()?);
            self.save(&Cycle::begin(id, item, start))?;
            Ok(id)
        })
    }

    pub fn find_cycle(&self, id: CycleId) -> Result<Option<Cycle>> {
        self.select_one("WHERE id = ?", [id.0])
    }

    pub fn update_cycle(&self, id: CycleId, change: impl FnOnce(&mut Cycle)) -> Result<()> {
        self.write(|| {
            let mut cycle =
                self.find_cycle(id)?.with_context(|| format!("cycle {id} is not in state.db"))?;
            change(&mut cycle);
            self.save(&cycle)
        })
    }

    /// Oldest first.
    pub fn cycles_of(&self, item: ItemId) -> Result<Vec<Cycle>> {
        self.select("WHERE item_id = ? ORDER BY id", [item.0])
    }

    /// Oldest first.
    pub fn calls_of(&self, item: ItemId) -> Result<Vec<AgentCall>> {
        self.select("WHERE item_id = ? ORDER BY id", [item.0])
    }

    /// Of every level and machine, oldest first.
    pub fn cycles_since(&self, since: Time) -> Result<Vec<Cycle>> {
        self.select("WHERE started_at >= ? ORDER BY started_at", [since.0])
    }

    /// Of every level and machine, oldest first.
    pub fn calls_since(&self, since: Time) -> Result<Vec<AgentCall>> {
        self.select("WHERE started_at >= ? ORDER BY started_at", [since.0])
    }

    /// Notes in the item's last cycle how the checks of its pull request came out.
    pub fn note_checks(&self, item: ItemId, is_green: bool) -> Result<()> {
        if let Some(cycle) = self.cycles_of(item)?.pop()
            && cycle.is_green != Some(is_green)
        {
            self.update_cycle(cycle.id, |cycle| cycle.is_green = Some(is_green))?;
        }
        Ok(())
    }

    /// Replaces what we have of another machine's month, as in `2026-08`.
    pub fn replace_records(
        &self,
        machine: &str,
        month: &str,
        cycles: Vec<Cycle>,
        calls: Vec<AgentCall>,
    ) -> Result<()> {
        let that_month = "machine = ? AND strftime('%Y-%m', started_at / 1000, 'unixepoch') = ?";
        self.execute(&format!("DELETE FROM cycles WHERE {that_month}"), [machine, month])?;
        self.execute(
            &format!("DELETE FROM calls WHERE cycle_id IS NULL AND {that_month}"),
            [machine, month],
        )?;
        let machine = Some(machine.to_owned());
        // Their ids mean nothing here.
        let mut our_ids = std::collections::HashMap::new();
        for cycle in cycles {
            let id = CycleId(self.next_id::<Cycle>()?);
            our_ids.insert(cycle.id, id);
            self.save(&Cycle {
                id,
                level: self.level,
                item_id: None,
                machine: machine.clone(),
                ..cycle
            })?;
        }
        for call in calls {
            let cycle_id = call.cycle_id.and_then(|id| our_ids.get(&id).copied());
            self.save_call(&mut AgentCall {
                id: None,
                cycle_id,
                item_id: None,
                machine: machine.clone(),
                ..call
            })?;
        }
        Ok(())
    }

    /// The item's own, and other machines' cycles on the same work.
    pub fn cycles_named(&self, item: &Item) -> Result<Vec<Cycle>> {
        let rest = "WHERE item_id = ? OR (item_id IS NULL AND repo_key = ? AND reference = ?) \
                    ORDER BY started_at, id";
        self.select(rest, (item.id.0, &item.repo_key, &item.reference))
    }

    /// A call that is new is given its id.
    pub fn save_call(&self, call: &mut AgentCall) -> Result<()> {
        self.write(|| {
            if call.id.is_none() {
                call.id = Some(CallId(self.next_id::<AgentCall>()?));
            }
            call.level = self.level;
            self.save(call)
        })
    }

    /// What this machine is known to have spent since then, in one repository or in all. A
    /// rehearsal's agents cost money too.
    pub fn spent_since(&self, since: Time, repo_key: Option<&str>) -> Result<f64> {
        let sql = "SELECT total(cost_usd) FROM calls WHERE started_at >= ?1 AND machine IS NULL \
                   AND coalesce(repo_key = ?2, 1)";
        self.query_value(sql, (since.0, repo_key))
    }

    pub fn spent_on(&self, item: ItemId) -> Result<f64> {
        self.query_value("SELECT total(cost_usd) FROM calls WHERE item_id = ?", [item.0])
    }
}
