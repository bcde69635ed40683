//! Troubles, each a note under its subject.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Store, unless_unreadable};
use crate::model::item::Item;
use crate::model::time::Time;
use crate::model::trouble::{Cause, Part, Problem, Subject, Trouble};

/// An agent's trouble as release 0.1.0 stores it, and as its sessions still may. We only read it.
#[derive(Serialize, Deserialize)]
pub(super) struct Suspension {
    since: Time,
    until: Time,
    cause: Cause,
    reason: String,
}

impl Suspension {
    /// `None` once it has ended.
    fn into_trouble(self, agent: &str) -> Option<Trouble> {
        let holds = (self.since..self.until).contains(&Time::now());
        let problem = Problem::new(Part::Agent.of(agent), self.cause, self.reason);
        holds.then(|| Trouble::new(Problem { resets_at: Some(self.until), ..problem }, self.since))
    }
}

impl Store {
    /// Those of this level, oldest first.
    pub fn troubles(&self) -> Result<Vec<Trouble>> {
        let mut troubles = self.own_troubles()?;
        for (agent, suspension) in self.notes::<Suspension>()? {
            if !troubles.iter().any(|known| known.subject == Part::Agent.of(&agent)) {
                troubles.extend(suspension.into_trouble(&agent));
            }
        }
        Ok(troubles)
    }

    /// The same without what release 0.1.0 stored, of which nobody is to be told.
    pub fn own_troubles(&self) -> Result<Vec<Trouble>> {
        let mut troubles: Vec<Trouble> = self.notes()?.into_values().collect();
        troubles.sort_by_cached_key(|trouble| (trouble.since, trouble.subject.to_string()));
        Ok(troubles)
    }

    /// One that cannot be read is an anomaly, and holds nothing: the next failure writes it anew.
    pub fn trouble(&self, subject: &Subject) -> Result<Option<Trouble>> {
        let own = unless_unreadable(self.note_on(&subject.to_string()))?.flatten();
        if own.is_some() || subject.part != Part::Agent {
            return Ok(own);
        }
        let suspension = unless_unreadable(self.note_on::<Suspension>(&subject.name))?.flatten();
        Ok(suspension.and_then(|suspension| suspension.into_trouble(&subject.name)))
    }

    /// Whether the item's newest session, which is not its first, probes a trouble. There may be
    /// hundreds of those, so nobody is told of them.
    pub fn is_probing_again(&self, item: &Item) -> Result<bool> {
        let is_its = |trouble: &Trouble| trouble.probe == Some(item.id);
        Ok(item.attempts > 1 && self.own_troubles()?.iter().any(is_its))
    }

    pub fn save_trouble(&self, trouble: &Trouble) -> Result<()> {
        self.set_note_on(&trouble.subject.to_string(), trouble)?;
        Ok(())
    }

    pub fn delete_trouble(&self, subject: &Subject) -> Result<()> {
        self.delete_note_on::<Trouble>(&subject.to_string())?;
        if subject.part == Part::Agent {
            self.delete_note_on::<Suspension>(&subject.name)?;
        }
        Ok(())
    }
}
