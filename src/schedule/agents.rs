//! The choice of agent: which is asked first for a role, and which next.

use std::collections::HashMap;

use crate::config::Config;
use crate::model::build::{Mode, ReviewPolicy, Role};
use crate::model::item::Item;
use crate::model::time::Time;
use crate::model::trouble::Trouble;

/// `strategy = "best"` goes by this many of the latest cycles.
pub const RECENT_CYCLES: usize = 1000;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub name: String,
    pub family: String,
    /// The longest estimate that it is meant for.
    pub most_minutes: Option<usize>,
}

/// How each agent stands, by name.
#[derive(Default)]
pub struct AgentLoad {
    pub now: Time,
    /// The troubles of their calls without a terminal.
    pub troubles: HashMap<String, Trouble>,
    pub sessions: HashMap<String, usize>,
    /// Empty unless `strategy = "best"`.
    pub merits: HashMap<String, f64>,
}

/// The share merged, with one win and one loss added: an untried agent stands at a half, and one
/// lucky case does not beat a long record.
pub fn merit(merged: usize, cases: usize) -> f64 {
    (merged + 1) as f64 / (cases + 2) as f64
}

/// How a reason begins to name an agent's cap.
const CAP_KEY: &str = "max_sessions under [agents.";

/// Whether this reason for having no agent is that one is at its cap.
pub fn tells_of_a_cap(reason: &str) -> bool {
    reason.contains(CAP_KEY)
}

/// The agent with which a new conversation about the item is held.
pub fn interactive_agent<'a>(config: &'a Config, item: &'a Item) -> &'a String {
    item.build.choices.agent.as_ref().unwrap_or(&config.of(&item.repo_key).worker.agent)
}

/// What an order of agents is wanted for.
#[derive(Clone, Copy, Default)]
pub struct Assignment<'a> {
    pub repo_key: &'a str,
    /// The agent that has built the work so far.
    pub builder: Option<&'a str>,
    /// The only agent that may build it, if the user has named one.
    pub chosen: Option<&'a String>,
    /// In place of the repository's.
    pub review: Option<ReviewPolicy>,
    pub failures: usize,
    pub estimate_minutes: Option<u32>,
}

impl Assignment<'_> {
    pub fn of(item: &Item) -> Assignment<'_> {
        Assignment {
            repo_key: &item.repo_key,
            builder: item.build.builder.as_deref(),
            chosen: item.build.choices.agent.as_ref(),
            review: item.build.review_asked(),
            failures: item.build.strikes + item.build.outside_failures,
            estimate_minutes: item.tags.estimate_minutes,
        }
    }
}

impl AgentLoad {
    pub fn trouble_of(&self, agent: &str) -> Option<&Trouble> {
        self.troubles.get(agent)
    }

    /// Who is asked to take a role, in order, whether or not they can now.
    pub fn candidates(&self, config: &Config, work: Assignment, role: Role) -> Vec<Candidate> {
        let settings = config.of(work.repo_key);
        let listed = match role {
            Role::Build | Role::Fix => {
                work.chosen.map_or(&config.roles.build[..], std::slice::from_ref)
            }
            Role::Review => &config.roles.review,
            Role::Design => &config.roles.design,
        };
        let names =
            if listed.is_empty() { std::slice::from_ref(&settings.worker.agent) } else { listed };
        let candidate = |name: &str| {
            let spec = config.agent(name, settings);
            let most_minutes = spec.section.max_minutes_estimate.as_deref().copied();
            Candidate { name: spec.name, family: spec.family, most_minutes }
        };
        let candidates = names.iter().map(|name| candidate(name)).collect();
        match role {
            Role::Build | Role::Fix => self.order_builders(candidates, work),
            Role::Review => {
                let builders_family = work.builder.map(|name| candidate(name).family);
                let policy = work.review.unwrap_or(settings.build.review);
                order_reviewers(candidates, builders_family.as_deref(), policy)
            }
            Role::Design => candidates,
        }
    }

    /// The agent whose slot the item's next session takes, or why none can take it. It is `None`
    /// for a session that needs no agent and has had none.
    pub fn builder_for(
        &self,
        config: &Config,
        item: &Item,
        mode: Mode,
    ) -> Result<Option<String>, String> {
        let agent = self.first_to_be_called(config, item, mode)?;
        let builds = mode == Mode::Interactive || item.build.next_role() == Some(Role::Build);
        // A review or a design does not change who builds.
        Ok(if builds { agent } else { item.build.builder.clone().or(agent) })
    }

    /// The agents that the item's next session waits for: the one that it would call first or, if
    /// none can be called, all that could.
    pub fn awaited_by(&self, config: &Config, item: &Item, mode: Mode) -> Vec<String> {
        match (self.first_to_be_called(config, item, mode), item.build.next_role()) {
            (Ok(agent), _) => agent.into_iter().collect(),
            (Err(_), Some(role)) if mode == Mode::Unattended => {
                let candidates = self.candidates(config, Assignment::of(item), role);
                candidates.into_iter().map(|agent| agent.name).collect()
            }
            (Err(_), _) => Vec::new(),
        }
    }

    fn first_to_be_called(
        &self,
        config: &Config,
        item: &Item,
        mode: Mode,
    ) -> Result<Option<String>, String> {
        if mode == Mode::Interactive {
            let name = interactive_agent(config, item);
            return match self.why_full(config, name) {
                Some(reason) => Err(reason),
                None => Ok(Some(name.clone())),
            };
        }
        let Some(role) = item.build.next_role() else { return Ok(None) };
        let policy = item.build.review_policy(config.of(&item.repo_key).build.review);
        if role == Role::Review && policy == ReviewPolicy::Off {
            return Ok(None);
        }
        let mut objections = Vec::new();
        for Candidate { name, .. } in self.candidates(config, Assignment::of(item), role) {
            match self.why_suspended(&name, item).or_else(|| self.why_full(config, &name)) {
                Some(objection) => objections.push(objection),
                None => return Ok(Some(name)),
            }
        }
        if objections.is_empty() {
            let reason =
                "review = \"hetero\" needs an agent of another family under [roles] review";
            return Err(reason.into());
        }
        Err(objections.join("; "))
    }

    /// `None` too if the item may probe its trouble.
    fn why_suspended(&self, agent: &str, item: &Item) -> Option<String> {
        let trouble =
            self.trouble_of(agent).filter(|trouble| !trouble.admits(item.id, self.now))?;
        Some(trouble.hold().reason)
    }

    fn why_full(&self, config: &Config, agent: &str) -> Option<String> {
        let most = *config.agents.get(agent)?.max_sessions.as_deref()?;
        let in_use = self.sessions.get(agent).copied().unwrap_or(0);
        (in_use >= most).then(|| {
            format!("{agent} is using all {most} of its sessions; {CAP_KEY}{agent}] allows more")
        })
    }

    /// The best go first. Each failure passes the turn on, and those for whom the item is too long
    /// come last.
    fn order_builders(&self, mut builders: Vec<Candidate>, work: Assignment) -> Vec<Candidate> {
        let merit_of =
            |agent: &Candidate| self.merits.get(&agent.name).copied().unwrap_or(merit(0, 0));
        builders.sort_by(|a, b| merit_of(b).total_cmp(&merit_of(a)));
        let turn = work.failures.checked_rem(builders.len()).unwrap_or(0);
        builders.rotate_left(turn);
        builders.sort_by_key(|agent| match (agent.most_minutes, work.estimate_minutes) {
            (Some(most), Some(minutes)) => minutes as usize > most,
            _ => false,
        });
        builders
    }
}

fn order_reviewers(
    mut reviewers: Vec<Candidate>,
    builders_family: Option<&str>,
    policy: ReviewPolicy,
) -> Vec<Candidate> {
    let is_same_family = |agent: &Candidate| Some(agent.family.as_str()) == builders_family;
    match policy {
        ReviewPolicy::Auto => reviewers.sort_by_key(is_same_family),
        ReviewPolicy::Hetero => reviewers.retain(|agent| !is_same_family(agent)),
        ReviewPolicy::Own => reviewers.sort_by_key(|agent| !is_same_family(agent)),
        ReviewPolicy::Off => reviewers.clear(),
    }
    reviewers
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a` and `b` are of one family, and `a` is only for short items.
    fn agents() -> Vec<Candidate> {
        let agent = |name: &str, family: &str, most_minutes| Candidate {
            name: name.into(),
            family: family.into(),
            most_minutes,
        };
        vec![agent("a", "one", Some(10)), agent("b", "one", None), agent("c", "two", None)]
    }

    fn names(agents: Vec<Candidate>) -> String {
        agents.into_iter().map(|agent| agent.name).collect()
    }

    #[test]
    fn builders_go_by_merit_then_take_turns_and_leave_long_items_to_others() {
        let order = |load: &AgentLoad, failures, estimate_minutes| {
            let work = Assignment { failures, estimate_minutes, ..Assignment::default() };
            names(load.order_builders(agents(), work))
        };
        let untried = AgentLoad::default();
        assert_eq!(order(&untried, 0, Some(10)), "abc");
        assert_eq!(order(&untried, 5, None), "cab");
        assert_eq!(order(&untried, 0, Some(11)), "bca");

        let merits = HashMap::from([("a".into(), merit(0, 1)), ("c".into(), merit(9, 10))]);
        assert_eq!(order(&AgentLoad { merits, ..untried }, 0, None), "cba");
    }

    #[test]
    fn the_review_policy_decides_whether_a_family_reviews_itself() {
        let order = |policy| names(order_reviewers(agents(), Some("one"), policy));
        assert_eq!(order(ReviewPolicy::Auto), "cab");
        assert_eq!(order(ReviewPolicy::Hetero), "c");
        assert_eq!(order(ReviewPolicy::Own), "abc");
        assert_eq!(order(ReviewPolicy::Off), "");
    }
}
