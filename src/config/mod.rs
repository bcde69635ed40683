//! The config file: its schema, its checks and its example.

pub mod example;
mod load;
pub mod schema;
pub mod section;
pub mod state_dir;
pub mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use load::Choices;
use schema::*;
use state_dir::StateDir;

use crate::model::build::Mode;
use crate::model::build::cycle::Usage;
use crate::model::repo;
use crate::sys::env;

pub struct Config {
    pub file: PathBuf,
    pub state: StateDir,
    pub paths: Paths,
    pub github: Option<GitHub>,
    pub daemon: Daemon,
    pub dispatch: Dispatch,
    pub roles: Roles,
    pub cleanup: Cleanup,
    pub hooks: Hooks,
    pub notifications: Notifications,
    pub health: Health,
    pub web: Web,
    pub speckit: SpecKit,
    pub fleet: Fleet,
    pub trello: Option<Trello>,
    pub pushover: Option<Pushover>,
    pub terminal: Option<Terminal>,
    pub agents: BTreeMap<String, Agent>,
    /// What a repository without a section gets.
    pub usual: Settings,
    /// By key, in lower case.
    repos: BTreeMap<String, Settings>,
}

/// All that can differ between repositories, with the general sections already folded in.
#[derive(Clone, Debug)]
pub struct Settings {
    pub repo: Repo,
    pub worker: Worker,
    pub build: Build,
    pub follow_up: FollowUp,
}

/// An agent as one repository runs it.
#[derive(Clone, Debug)]
pub struct AgentSpec {
    pub name: String,
    pub kind: String,
    pub family: String,
    pub program: String,
    pub arguments: Vec<String>,
    pub model: Option<String>,
    pub section: Agent,
}

impl Config {
    /// The file that `--config` names, else the usual one.
    pub fn locate(named: Option<PathBuf>) -> std::io::Result<PathBuf> {
        let usual = || env::folder("XDG_CONFIG_HOME", ".config").join("robot-army/config.toml");
        std::path::absolute(
            named.or(env::var("ROBOT_ARMY_CONFIG").map(PathBuf::from)).unwrap_or_else(usual),
        )
    }

    pub fn of(&self, repo_key: &str) -> &Settings {
        self.repos.get(&repo_key.to_lowercase()).unwrap_or(&self.usual)
    }

    /// The general settings, then each repository's.
    pub fn all_settings(&self) -> impl Iterator<Item = &Settings> {
        [&self.usual].into_iter().chain(self.repos.values())
    }

    pub fn base<'a>(&'a self, repo: &'a repo::Repo) -> (&'a str, &'static str) {
        let of = |settings: &'a Settings| {
            settings.worker.base_branch.as_ref().map(|branch| branch.as_str())
        };
        let own = self.repos.get(&repo.key.to_lowercase());
        repo.base(own.and_then(of), of(&self.usual))
    }

    pub fn backlog(&self, repo: &repo::Repo) -> Option<&str> {
        let configured = self.of(&repo.key).repo.backlog.as_ref().map(|path| path.as_str());
        configured.or((!repo.is_on_github()).then_some("BACKLOG.md"))
    }

    pub fn post_create(&self, repo_key: &str) -> &[values::Step] {
        self.of(repo_key).repo.post_create.as_ref().unwrap_or(&self.hooks.post_create)
    }

    pub fn machine(&self) -> String {
        self.fleet.machine.as_ref().map_or_else(env::host_name, |name| name.0.clone())
    }

    /// Every agent that is named or declared, once for each program.
    pub fn all_agents(&self) -> Vec<AgentSpec> {
        let roles =
            [&self.roles.build, &self.roles.review, &self.roles.design].into_iter().flatten();
        let is_used = |settings: &&Settings| {
            settings.worker.mode == Mode::Interactive || self.roles.build.is_empty()
        };
        let workers = self
            .all_settings()
            .filter(is_used)
            .map(|settings| self.agent(&settings.worker.agent, settings));
        let specs = workers
            .chain(roles.chain(self.agents.keys()).map(|name| self.agent(name, &self.usual)));
        specs
            .map(|spec| ((spec.name.clone(), spec.program.clone()), spec))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }

    pub fn agent(&self, name: &str, settings: &Settings) -> AgentSpec {
        let section = self.agents.get(name).cloned().unwrap_or_default();
        let kind = section.kind.clone().unwrap_or(name.into());
        let worker = Some(&settings.worker).filter(|worker| worker.agent == name);
        let binary = worker.and_then(|worker| worker.binary.as_ref()).map(|binary| &binary.0);
        AgentSpec {
            name: name.into(),
            family: section
                .family
                .clone()
                .unwrap_or(if kind == "command" { name } else { &kind }.into()),
            program: section.command.first().or(binary).unwrap_or(&kind).clone(),
            arguments: section.command.iter().skip(1).cloned().collect(),
            model: section.model.clone().or(worker.and_then(|worker| worker.model.clone())),
            kind,
            section,
        }
    }
}

impl AgentSpec {
    /// Fills in what the agent did not report, from the config.
    pub fn priced(&self, usage: Usage) -> Usage {
        let by_prices = self.section.prices.as_ref().and_then(|prices| {
            let cached =
                |price: &Option<values::Dollars>| **price.as_ref().unwrap_or(&prices.input);
            usage.tokens.cost([
                *prices.input,
                cached(&prices.cache_write),
                cached(&prices.cache_read),
                *prices.output,
            ])
        });
        Usage {
            cost_usd: usage.cost_usd.or(by_prices),
            model: usage.model.or(self.model.clone()),
            ..usage
        }
    }
}
