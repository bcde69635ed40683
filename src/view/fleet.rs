//! What the other machines last said of themselves.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::View;
use super::status::Selection;
use crate::model::item::State;
use crate::model::time::{self, Time};

pub const MACHINES: &str = "fleet-machine";
pub const SYNC: (&str, &str) = ("fleet", "sync");

#[derive(Default, Serialize, Deserialize)]
pub struct Sync {
    pub tried_at: Option<Time>,
    pub worked_at: Option<Time>,
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub machine: String,
    pub paused: bool,
    pub items: Vec<Summary>,
}

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub repo_key: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub title: String,
    pub state: State,
    #[serde(rename = "standing")]
    pub state_label: String,
    pub changed_at: Time,
}

#[derive(Serialize)]
pub struct Fleet {
    /// `None` without `records_remote`.
    pub sync: Option<Sync>,
    /// The others.
    pub machines: Vec<Machine>,
}

impl Sync {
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
    pub fn sync(&self) -> Result<Sync> {
        Ok(self.store.note(SYNC.0, SYNC.1)?.unwrap_or_default())
    }

    pub fn shared_sync(&self) -> Result<Option<Sync>> {
        self.config.fleet.records_remote.as_ref().map(|_| self.sync()).transpose()
    }

    pub fn this_machine(&self) -> Result<Machine> {
        let status = self.status(&Selection::default())?;
        let summary = |item: super::item::ItemView| Summary {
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
        let mut machines: Vec<Machine> = self.store.notes(MACHINES)?.into_values().collect();
        machines.sort_by(|a, b| a.machine.cmp(&b.machine));
        Ok(Fleet { sync: self.shared_sync()?, machines })
    }
}
