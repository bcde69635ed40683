//! Which agents can take work now, and what else holds an unattended item.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::View;
use crate::config::{AgentSpec, Settings};
use crate::model::build::blame::Suspension;
use crate::model::build::casting::{self, Candidate};
use crate::model::build::{Mode, Phase, Role, RunMembership, Strategy};
use crate::model::item::{HoldReason, Item, State};
use crate::model::level::Level;
use crate::model::queue::Hold;
use crate::model::time::Time;
use crate::store::anomalies::AnomalyKind;
use crate::sys::lock::Lock;

/// The topic of the notes that suspend agents, at every level.
pub const SUSPENSIONS: &str = "suspension";

/// The topic of the notes on bases that have failed their checks, by repository.
pub const BASES: &str = "base";

#[derive(Default, Serialize, serde::Deserialize)]
pub struct RedBase {
    /// `None` while the checks of a newer head are undecided.
    pub reason: Option<String>,
    /// The ref of each item that was made to mend it, and the head that it was made for.
    pub heals: Vec<(String, String)>,
    pub has_told: bool,
}

#[derive(Serialize)]
pub struct AgentView {
    pub name: String,
    pub kind: String,
    pub family: String,
    pub model: Option<String>,
    /// `ok`, `suspended` or `missing`.
    pub health: &'static str,
    pub reason: Option<String>,
    pub suspended_until: Option<Time>,
    pub sessions: usize,
    pub max_sessions: Option<usize>,
}

/// Who is suspended, and how many sessions each has.
pub struct AgentLoad {
    suspended: HashMap<String, Suspension>,
    sessions: HashMap<String, usize>,
    /// Empty unless `strategy = "best"`.
    merits: HashMap<String, f64>,
}

impl AgentLoad {
    pub fn suspension(&self, agent: &str) -> Option<String> {
        self.suspended.get(agent).map(|rest| {
            format!(
                "{agent} is suspended until {} ({}: {})",
                rest.until.local(),
                rest.cause,
                rest.reason
            )
        })
    }
}

impl View<'_> {
    pub fn roster(&self) -> Result<AgentLoad> {
        let mut suspended = self.store.at(Level::Live).notes::<Suspension>(SUSPENSIONS)?;
        suspended.retain(|_, suspension| suspension.holds(Time::now()));
        let mut sessions = HashMap::new();
        if self.config.agents.values().any(|agent| agent.max_sessions.is_some()) {
            sessions = self.sessions_by_agent()?;
        }
        let merits = if self.config.roles.strategy == Strategy::Best {
            self.merits()?
        } else {
            HashMap::new()
        };
        Ok(AgentLoad { suspended, sessions, merits })
    }

    fn sessions_by_agent(&self) -> Result<HashMap<String, usize>> {
        let mut sessions = HashMap::new();
        for item in self.store.items(&[State::Dispatching, State::Active])? {
            *sessions
                .entry(
                    item.build
                        .builder
                        .clone()
                        .unwrap_or(self.config.of(&item.repo_key).worker.agent.clone()),
                )
                .or_default() += 1;
        }
        Ok(sessions)
    }

    pub fn agents(&self) -> Result<Vec<AgentView>> {
        let roster = self.roster()?;
        let sessions = self.sessions_by_agent()?;
        let view = |spec: AgentSpec| {
            let suspension = roster.suspended.get(&spec.name);
            let missing = self.ports.spawner().locate_agent(None, &spec).err();
            AgentView {
                health: if suspension.is_some() {
                    "suspended"
                } else if missing.is_some() {
                    "missing"
                } else {
                    "ok"
                },
                reason: suspension
                    .map(|rest| format!("{}: {}", rest.cause, rest.reason))
                    .or(missing),
                suspended_until: suspension.map(|rest| rest.until),
                sessions: sessions.get(&spec.name).copied().unwrap_or(0),
                max_sessions: spec.section.max_sessions.as_deref().copied(),
                name: spec.name,
                kind: spec.kind,
                family: spec.family,
                model: spec.model,
            }
        };
        Ok(self.config.all_agents().into_iter().map(view).collect())
    }

    /// The item's place in a `go` that is still running.
    pub fn live_run<'a>(&self, item: &'a Item) -> Result<Option<&'a RunMembership>> {
        let Some(run) = &item.build.run else { return Ok(None) };
        Ok(Lock::is_held(&self.config.state.lock(&run.id))?.then_some(run))
    }

    pub fn mode_of(&self, item: &Item) -> Result<Mode> {
        Ok(if item.build.is_unattended || self.live_run(item)?.is_some() {
            Mode::Unattended
        } else {
            self.config.of(&item.repo_key).worker.mode
        })
    }

    /// Who is asked to take a role, in order, whether or not they can now.
    pub fn cast(&self, item: &Item, role: Role) -> Result<Vec<Candidate>> {
        self.cast_from(item, role, &self.roster()?)
    }

    fn cast_from(&self, item: &Item, role: Role, roster: &AgentLoad) -> Result<Vec<Candidate>> {
        let settings = self.config.of(&item.repo_key);
        let roles = &self.config.roles;
        let build = &item.build;
        let listed = match role {
            Role::Build | Role::Fix => &roles.build,
            Role::Review => &roles.review,
            Role::Design => &roles.design,
        };
        let names =
            if listed.is_empty() { std::slice::from_ref(&settings.worker.agent) } else { listed };
        let mut candidates: Vec<Candidate> =
            names.iter().map(|name| self.candidate(name, settings)).collect();
        if matches!(role, Role::Build | Role::Fix) {
            let merit = |agent: &Candidate| {
                roster.merits.get(&agent.name).copied().unwrap_or(super::report::money::merit(0, 0))
            };
            candidates.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        }
        Ok(match role {
            Role::Build | Role::Fix => casting::builders(
                candidates,
                build.strikes + build.outside_failures,
                item.tags.estimate_minutes,
            ),
            Role::Review => casting::reviewers(
                candidates,
                &build
                    .builder
                    .as_ref()
                    .map_or(String::new(), |name| self.candidate(name, settings).family),
                settings.build.review,
            ),
            Role::Design => candidates,
        })
    }

    fn candidate(&self, name: &str, settings: &Settings) -> Candidate {
        let spec = self.config.agent(name, settings);
        Candidate {
            most_minutes: spec.section.max_minutes_estimate.as_deref().copied(),
            name: spec.name,
            family: spec.family,
        }
    }

    /// The agent whose slot the item's next session takes, or why there is none.
    pub fn builder_for(&self, item: &Item, roster: &AgentLoad) -> Result<Result<String, String>> {
        let is_full = |name: &str| {
            let most = self
                .config
                .agents
                .get(name)
                .and_then(|agent| agent.max_sessions.as_deref().copied())?;
            (roster.sessions.get(name).copied().unwrap_or(0) >= most)
                .then(|| format!("{name} is using all {most} of its max_sessions"))
        };
        if self.mode_of(item)? == Mode::Interactive {
            let name = &self.config.of(&item.repo_key).worker.agent;
            return Ok(is_full(name).map_or(Ok(name.clone()), Err));
        }
        let role = match item.build.attempt.as_ref().map(|attempt| attempt.phase) {
            Some(Phase::Reviewing) => Role::Review,
            Some(Phase::Designing) => Role::Design,
            Some(Phase::Gating | Phase::Merging) => {
                return Ok(Ok(item.build.builder.clone().unwrap_or_default()));
            }
            _ => Role::Build,
        };
        let mut objections = Vec::new();
        for Candidate { name, .. } in self.cast_from(item, role, roster)? {
            match roster.suspension(&name).or_else(|| is_full(&name)) {
                Some(objection) => objections.push(objection),
                None => {
                    return Ok(Ok(item
                        .build
                        .builder
                        .clone()
                        .filter(|_| role != Role::Build)
                        .unwrap_or(name)));
                }
            }
        }
        Ok(Err(if objections.is_empty() {
            "review = \"hetero\" needs an agent of another family under [roles] review".into()
        } else {
            objections.join("; ")
        }))
    }

    /// Why no more may be spent on the item, if so.
    pub fn overspend(&self, item: &Item) -> Result<Option<String>> {
        let own = &self.config.of(&item.repo_key).build;
        let general = self.config.usual.build.daily_budget_usd.as_deref();
        let today = Time::now().local_midnight();
        let daily = own.daily_budget_usd.as_deref();
        for (budget, repo_key) in
            [(general, None), (daily.filter(|_| daily != general), Some(item.repo_key.as_str()))]
        {
            if let Some(budget) = budget
                && let spent = self.store.spent_since(today, repo_key)?
                && spent >= *budget
            {
                return Ok(Some(format!(
                    "${spent:.2} has been spent today, of ${budget:.2} (daily_budget_usd)"
                )));
            }
        }
        let Some(budget) = own.item_budget_usd.as_deref() else { return Ok(None) };
        let spent = self.store.spent_on(item.id)?;
        Ok((spent >= *budget).then(|| {
            format!("${spent:.2} has been spent on it, of ${budget:.2} (item_budget_usd)")
        }))
    }

    /// What holds an item for want of an agent, money or trust.
    pub(super) fn want_of(&self, item: &Item, roster: &AgentLoad) -> Result<Option<HoldReason>> {
        let setback = |hold, reason| Ok(Some(HoldReason { hold, reason }));
        if self.mode_of(item)? == Mode::Unattended {
            if let Some(anomaly) =
                self.store.at(Level::Live).anomaly(AnomalyKind::Compromised, &item.repo_key)?
            {
                return setback(Hold::RepoHeld, anomaly.detail);
            }
            if item.is_new_work()
                && let Some(reason) =
                    self.store.note::<RedBase>(BASES, &item.repo_key)?.and_then(|base| base.reason)
            {
                return setback(Hold::BaseRed, reason);
            }
            let needs_agent = item
                .build
                .attempt
                .as_ref()
                .is_none_or(|attempt| !matches!(attempt.phase, Phase::Gating | Phase::Merging));
            if let Some(reason) = self.overspend(item)?.filter(|_| needs_agent) {
                return setback(Hold::Budget, reason);
            }
        }
        self.builder_for(item, roster)?
            .map_or_else(|reason| setback(Hold::NoAgent, reason), |_| Ok(None))
    }
}
