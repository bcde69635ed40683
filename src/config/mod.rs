//! The config file: its schema, its checks and its example.
//!
//! A `Config` has passed every check, unless `Config::salvage` gave it, and its defaults are filled
//! in. To add a key, add it to its section in `schema.rs`, and run `make man`.

pub mod edit;
pub mod example;
mod forges;
mod load;
mod salvage;
pub mod schema;
pub mod section;
pub mod state_dir;
pub mod values;
pub mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use load::Choices;
use schema::*;
use state_dir::StateDir;

use crate::model::build::Mode;
use crate::model::build::cycle::Usage;
use crate::model::health::Pass;
use crate::model::repo::{self, ForgeName};
use crate::sys::env;

/// The kind of agent that is any program of the user's own.
const COMMAND_KIND: &str = "command";

pub struct Config {
    pub file: PathBuf,
    pub state: StateDir,
    pub paths: Paths,
    /// Those under `[forges]`, and `[github]` as the usual one.
    pub forges: BTreeMap<ForgeName, Forge>,
    pub daemon: Daemon,
    pub dispatch: Dispatch,
    pub sandbox: Sandbox,
    pub roles: Roles,
    pub cleanup: Cleanup,
    pub hooks: Hooks,
    pub notifications: Notifications,
    pub health: Health,
    pub web: Web,
    pub speckit: SpecKit,
    pub fleet: Fleet,
    pub trello: Option<Trello>,
    pub ntfy: Option<Ntfy>,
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
    /// The file that `--config` names, else `$ROBOT_ARMY_CONFIG`, else the usual one.
    pub fn locate(named: Option<PathBuf>) -> std::io::Result<PathBuf> {
        let from_variable = || env::var("ROBOT_ARMY_CONFIG").map(PathBuf::from);
        let usual = || env::folder("XDG_CONFIG_HOME", ".config").join("robot-army/config.toml");
        std::path::absolute(named.or_else(from_variable).unwrap_or_else(usual))
    }

    /// The settings of one repository.
    pub fn of(&self, repo_key: &str) -> &Settings {
        self.repos.get(&repo_key.to_lowercase()).unwrap_or(&self.usual)
    }

    /// The general settings, then each repository's.
    pub fn all_settings(&self) -> impl Iterator<Item = &Settings> {
        [&self.usual].into_iter().chain(self.repos.values())
    }

    /// A repository's base branch, and the name of what decided it.
    pub fn base<'a>(&'a self, repo: &'a repo::Repo) -> (&'a str, &'static str) {
        let of = |settings: &'a Settings| {
            settings.worker.base_branch.as_ref().map(|branch| branch.as_str())
        };
        let own = self.repos.get(&repo.key.to_lowercase());
        repo.base(own.and_then(of), of(&self.usual))
    }

    /// The path of a repository's backlog file, if it has one.
    pub fn backlog(&self, repo: &repo::Repo) -> Option<&str> {
        match &self.of(&repo.key).repo.backlog {
            Some(path) => Some(path),
            None if repo.has_forge() => None,
            None => Some("BACKLOG.md"),
        }
    }

    pub fn post_create(&self, repo_key: &str) -> &[values::Step] {
        self.of(repo_key).repo.post_create.as_ref().unwrap_or(&self.hooks.post_create)
    }

    pub fn pre_remove(&self, repo_key: &str) -> &[values::Step] {
        self.of(repo_key).repo.pre_remove.as_ref().unwrap_or(&self.hooks.pre_remove)
    }

    /// The files that hold a token or a key.
    pub fn secret_files(&self) -> Vec<&PathBuf> {
        let mut files = Vec::new();
        files.extend(self.forges.values().flat_map(|forge| &forge.token_file));
        files.extend(self.trello.iter().flat_map(|it| it.key_file.iter().chain(&it.token_file)));
        files.extend(self.ntfy.iter().flat_map(|ntfy| &ntfy.token_file));
        files.extend(self.pushover.iter().flat_map(|it| [&it.token_file, &it.user_key_file]));
        files.into_iter().map(|file| &file.0).collect()
    }

    /// How often `run`, or a timer, starts the pass.
    pub fn period_of(&self, pass: Pass) -> std::time::Duration {
        match pass {
            Pass::Poll => *self.daemon.poll_seconds,
            Pass::Dispatch => *self.daemon.tick_seconds,
            Pass::Reconcile | Pass::Cleanup => *self.daemon.reconcile_seconds,
        }
    }

    /// This machine's name in a fleet.
    pub fn machine(&self) -> String {
        self.fleet.machine.as_ref().map_or_else(env::host_name, |name| name.0.clone())
    }

    /// Every agent that is named or declared, once for each program, in name order.
    pub fn all_agents(&self) -> Vec<AgentSpec> {
        let mut specs = Vec::new();
        for settings in self.all_settings() {
            // In unattended mode, the builders under [roles] replace the worker's agent.
            if settings.worker.mode == Mode::Interactive || self.roles.build.is_empty() {
                specs.push(self.agent(&settings.worker.agent, settings));
            }
        }
        let in_roles =
            [&self.roles.build, &self.roles.review, &self.roles.design].into_iter().flatten();
        for name in in_roles.chain(self.agents.keys()) {
            specs.push(self.agent(name, &self.usual));
        }
        let mut distinct = BTreeMap::new();
        for spec in specs {
            distinct.insert((spec.name.clone(), spec.program.clone()), spec);
        }
        distinct.into_values().collect()
    }

    /// Every name that an agent may be asked for by.
    pub fn agent_names(&self, choices: &Choices) -> Vec<&str> {
        let is_own_name = |kind: &&str| *kind != COMMAND_KIND && !self.agents.contains_key(*kind);
        let built_in = choices.agents.iter().copied().filter(is_own_name);
        built_in.chain(self.agents.keys().map(String::as_str)).collect()
    }

    /// The agent of this name under these settings. Its own section comes before `[worker]`.
    pub fn agent(&self, name: &str, settings: &Settings) -> AgentSpec {
        let section = self.agents.get(name).cloned().unwrap_or_default();
        let kind = section.kind.clone().unwrap_or(name.into());
        let usual_family = if kind == COMMAND_KIND { name } else { &kind };
        // The program and the model under [worker] are for the worker's own agent alone.
        let worker = (settings.worker.agent == name).then_some(&settings.worker);
        let worker_program = worker.and_then(|worker| worker.binary.as_deref());
        let worker_model = worker.and_then(|worker| worker.model.clone());
        AgentSpec {
            name: name.into(),
            family: section.family.clone().unwrap_or(usual_family.into()),
            program: section.command.first().or(worker_program).unwrap_or(&kind).clone(),
            arguments: section.command.iter().skip(1).cloned().collect(),
            model: section.model.clone().or(worker_model),
            kind,
            section,
        }
    }
}

impl AgentSpec {
    /// Fills in what the agent did not report, from the config.
    pub fn priced(&self, usage: Usage) -> Usage {
        let prices = self.section.prices.as_ref();
        let by_prices = prices.and_then(|prices| usage.tokens.cost(prices.by_kind()));
        Usage {
            cost_usd: usage.cost_usd.or(by_prices),
            model: usage.model.or(self.model.clone()),
            ..usage
        }
    }
}
