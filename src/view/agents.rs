//! Each agent, with its load and whether it can take work.

use anyhow::Result;
use serde::Serialize;

use super::View;
use crate::model::item::Item;
use crate::model::race::Standing;
use crate::model::time::Time;
use crate::model::trouble::Scope;
use crate::ops::queue;

names! { AgentHealth { Ok = "ok", Suspended = "suspended", Missing = "missing" } }

#[derive(Serialize)]
pub struct AgentView {
    pub name: String,
    pub kind: String,
    pub family: String,
    pub model: Option<String>,
    pub health: AgentHealth,
    pub reason: Option<String>,
    pub suspended_until: Option<Time>,
    pub sessions: usize,
    pub max_sessions: Option<usize>,
}

impl View<'_> {
    /// The agent of the item's last session, and what in the config leads to it.
    pub fn why_this_agent(&self, item: &Item) -> Result<Option<String>> {
        let Some(session) = self.store.sessions_of(item.id)?.pop() else { return Ok(None) };
        let builder = item.build.builder.clone().filter(|_| session.is_unattended());
        let agent = builder.unwrap_or(session.agent.clone());
        let builders = &self.config.roles.build;
        let is_a_builder = session.is_unattended() && builders.contains(&agent);
        let race = self.race_of(item)?.unwrap_or_default();
        let taken = race.taken.and_then(|number| race.lane(number));
        let taken = taken.filter(|lane| lane.agent == agent).map(|lane| lane.standing);
        let reason = if taken == Some(Standing::Won) {
            "it won the race"
        } else if taken.is_some() {
            "no lane won the race, and its own got furthest"
        } else if item.build.choices.agent.as_ref() == Some(&agent) {
            "you chose it"
        } else if is_a_builder && builders.len() == 1 {
            "it is the only builder under [roles]"
        } else if is_a_builder {
            "of the builders under [roles], it was the free one whose turn it was, by their records"
        } else if agent == self.config.of(&item.repo_key).worker.agent {
            "it is this repository's agent"
        } else {
            "the config named it then"
        };
        Ok(Some(format!("{agent}: {reason}")))
    }

    pub fn agents(&self) -> Result<Vec<AgentView>> {
        let mut troubles = self.troubles()?;
        troubles.retain(|trouble| trouble.scope == Scope::Agent);
        let sessions = queue::sessions_by_agent(self.ctx)?;
        let mut agents = Vec::new();
        for spec in self.config.all_agents() {
            let suspension = troubles.iter().find(|trouble| trouble.name == spec.name);
            let (health, reason) =
                match (suspension, self.ctx.ports.spawner().locate_agent(None, &spec)) {
                    (Some(suspension), _) => (
                        AgentHealth::Suspended,
                        Some(format!("{}: {}", suspension.cause, suspension.message)),
                    ),
                    (None, Err(reason)) => (AgentHealth::Missing, Some(reason)),
                    (None, Ok(_)) => (AgentHealth::Ok, None),
                };
            agents.push(AgentView {
                health,
                reason,
                suspended_until: suspension.map(|suspension| suspension.next_try),
                sessions: sessions.get(&spec.name).copied().unwrap_or(0),
                max_sessions: spec.section.max_sessions.as_deref().copied(),
                name: spec.name,
                kind: spec.kind,
                family: spec.family,
                model: spec.model,
            });
        }
        Ok(agents)
    }
}
