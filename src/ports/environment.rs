//! The environment of an agent, a step or a gate: ours of this moment, less what must not pass.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::git::{self, RemoteUrl};
use crate::config::{AgentSpec, Config, values};
use crate::model::item::{Checkout, Item};
use crate::sys::env;

/// Marks of a parent agent, of a parent session of ours, and of the unit or terminal that we run
/// in.
const WITHHELD: &[&str] = &[
    "RA_COMPONENT",
    "RA_DETACHED",
    "RA_CALL",
    "CLAUDECODE",
    "AI_AGENT",
    "CLAUDE_PID",
    "CLAUDE_EFFORT",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "RA_PREPARING",
    "RA_SESSION_ID",
    "RA_UNDER_RUN",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "TMUX",
    "TMUX_PANE",
    "OLDPWD",
];
const WITHHELD_PREFIXES: [&str; 6] = [
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_SESSION_",
    "CLAUDE_CODE_MESSAGING_",
    "CODEX_SANDBOX",
    "TRELLO_",
    "PUSHOVER_",
];
const GITHUB_TOKENS: [&str; 4] =
    ["GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    pub fn for_repo(config: &Config, repo_key: &str) -> Environment {
        let trello: Vec<&str> = config
            .trello
            .iter()
            .flat_map(|trello| [trello.key_env.as_str(), &trello.token_env])
            .collect();
        let is_withheld = |name: &str| {
            [WITHHELD, &git::LOCATING_VARIABLES, &trello].iter().any(|names| names.contains(&name))
                || WITHHELD_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        };
        let mut environment = Environment(
            std::env::vars_os()
                .filter(|(name, _)| !name.to_str().is_some_and(is_withheld))
                .collect(),
        );
        environment.add(&config.of(repo_key).repo.env);
        environment
    }

    pub fn for_agent(config: &Config, repo_key: &str, agent: &AgentSpec) -> Environment {
        let mut environment = Environment::for_repo(config, repo_key);
        environment.add(&agent.section.env);
        environment
    }

    pub fn for_item(config: &Config, item: &Item, checkout: &Checkout) -> Environment {
        let mut environment = Environment::for_repo(config, &item.repo_key);
        for (name, value) in [
            ("RA_ITEM", &item.id.to_string()),
            ("RA_REPO", &item.repo_key),
            ("RA_REF", &item.reference),
            ("RA_BRANCH", &checkout.branch),
        ] {
            environment.set(name, value);
        }
        environment
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_os_str())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.retain(|(known, _)| known != name);
        self.0.push((name.into(), value.into()));
    }

    pub fn add(&mut self, variables: &values::Environment) {
        variables.iter().for_each(|(name, value)| self.set(name, value));
    }

    pub fn which(&self, program: &str) -> Option<PathBuf> {
        env::which_in(program, self.get("PATH").unwrap_or_default())
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        self.0
            .iter()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
            .collect()
    }

    /// Makes this the whole environment of the command.
    pub fn give(&self, mut command: Command) -> Command {
        command.env_clear().envs(self.0.iter().cloned());
        if let Some(folder) = command.get_current_dir().map(Path::to_owned) {
            command.env("PWD", folder);
        }
        command
    }

    pub(super) fn remove_github(&mut self, own_variable: Option<&str>, empty_folder: &Path) {
        let names = GITHUB_TOKENS.into_iter().chain(own_variable);
        let tokens: Vec<OsString> = names
            .filter_map(|name| self.get(name))
            .filter(|token| !token.is_empty())
            .map(Into::into)
            .collect();
        self.0.retain(|(_, value)| !tokens.contains(value));
        self.set("GH_CONFIG_DIR", empty_folder);
    }

    /// Sends every push to a transport that does not exist.
    pub(super) fn forbid_pushing(&mut self, urls: &[RemoteUrl]) {
        let nowhere = "url.no-push-in-a-rehearsal://";
        self.configure_git(&format!("{nowhere}.pushInsteadOf"), "");
        for RemoteUrl { url, for_pushing } in urls {
            // The longest match wins, and git rewrites a pushurl only through insteadOf.
            self.configure_git(
                &format!("{nowhere}.{}", if *for_pushing { "insteadOf" } else { "pushInsteadOf" }),
                url,
            );
        }
    }

    fn configure_git(&mut self, key: &str, value: &str) {
        let count: usize = self
            .get("GIT_CONFIG_COUNT")
            .and_then(|count| count.to_str()?.parse().ok())
            .unwrap_or(0);
        self.set(&format!("GIT_CONFIG_KEY_{count}"), key);
        self.set(&format!("GIT_CONFIG_VALUE_{count}"), value);
        self.set("GIT_CONFIG_COUNT", (count + 1).to_string());
    }
}
