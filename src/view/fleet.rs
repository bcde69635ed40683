//! What the other machines last said of themselves.

use anyhow::Result;
use serde::Serialize;

use super::View;
use super::item::ItemView;
use super::status::Selection;
use crate::model::fleet::{ItemSummary, Machine, SyncStatus};
use crate::model::time::{self, Time};

#[derive(Serialize)]
pub struct Fleet {
    /// `None` without `records_remote`.
    pub sync: Option<SyncStatus>,
    /// The others.
    pub machines: Vec<Machine>,
}

impl SyncStatus {
    pub fn sentence(&self) -> String {
        let worked = self.worked_at.map_or("has never worked".into(), |at| {
            format!("last worked {} ago, at {}", time::brief(Time::now().since(at)), at.local())
        });
        format!(
            "The sync with other machines {worked}{}.",
            self.error.as_ref().map_or(String::new(), |error| format!("; it is failing: {error}"))
        )
    }
}

impl View<'_> {
    /// `None` without `records_remote`.
    pub fn shared_sync(&self) -> Result<Option<SyncStatus>> {
        if self.config.fleet.records_remote.is_none() {
            return Ok(None);
        }
        Ok(Some(self.store.note()?.unwrap_or_default()))
    }

    /// What the other machines are told of this one.
    pub fn this_machine(&self) -> Result<Machine> {
        let status = self.status(&Selection::default())?;
        let summary = |item: ItemView| ItemSummary {
            state_label: item.state_label(),
            repo_key: item.repo_key,
            reference: item.reference,
            title: item.title,
            state: item.state,
            changed_at: item.changed_at,
        };
        Ok(Machine {
            machine: self.config.machine(),
            paused: status.paused,
            items: status.items.into_iter().map(summary).collect(),
        })
    }

    pub fn fleet(&self) -> Result<Fleet> {
        let mut machines: Vec<Machine> = self.store.notes()?.into_values().collect();
        machines.sort_by(|a, b| a.machine.cmp(&b.machine));
        Ok(Fleet { sync: self.shared_sync()?, machines })
    }
}
