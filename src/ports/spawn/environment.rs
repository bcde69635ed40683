//! The environment of an agent, a step or a gate: ours of this moment, less what must not pass,
//! with the config's variables and the `RA_*` ones on top.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Spawner, Workplace};
use crate::config::{Config, Settings, values};
use crate::model::secrets::Secrets;
use crate::ports::agent;
use crate::ports::git::{self, RemoteUrl};
use crate::store::sessions::Session;
use crate::sys::env;
use crate::sys::process::ProcessSet;

/// Marks all that one headless call or gate starts. Its value is random.
pub const CALL_MARK: &str = "RA_CALL";
/// Marks all that a `post_create` step starts. Its value is the worktree.
pub const STEP_MARK: &str = "RA_PREPARING";
/// Marks all that a gate or a `pre_remove` step starts. Its value is the worktree.
pub const GATE_MARK: &str = "RA_GATING";
/// Tells the supervisor of a strict sandbox what to make.
pub const SANDBOX_PLAN: &str = "RA_SANDBOX_PLAN";

/// Variables that describe the process of ours that is the parent.
const OWN_MARKS: [&str; 9] = [
    "RA_COMPONENT",
    "RA_DETACHED",
    "RA_UNDER_RUN",
    "RA_WEB_RESTART",
    CALL_MARK,
    STEP_MARK,
    GATE_MARK,
    SANDBOX_PLAN,
    Session::MARK,
];
/// Variables that describe the unit or the terminal that we run in.
const SURROUNDINGS: [&str; 5] = ["INVOCATION_ID", "JOURNAL_STREAM", "TMUX", "TMUX_PANE", "OLDPWD"];
/// Credentials of services that only we talk to.
const SERVICE_PREFIXES: [&str; 2] = ["TRELLO_", "PUSHOVER_"];
const GITHUB_TOKENS: [&str; 4] =
    ["GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN"];

/// Each name is here at most once.
#[derive(Default, Serialize, Deserialize)]
pub struct Environment(Vec<(OsString, OsString)>);

/// Whether no child may inherit this variable, whatever the config says.
fn is_always_withheld(name: &str) -> bool {
    OWN_MARKS.contains(&name)
        || SURROUNDINGS.contains(&name)
        || git::LOCATING_VARIABLES.contains(&name)
        || SERVICE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || agent::marks_a_parent(name)
}

fn is_withheld(config: &Config, name: &str) -> bool {
    let is_trello_credential = config
        .trello
        .as_ref()
        .is_some_and(|trello| name == trello.key_env.as_str() || name == trello.token_env.as_str());
    is_trello_credential || is_always_withheld(name)
}

/// Ends every process that has this variable with this value.
pub fn end_marked(name: &str, value: impl Display) -> Result<()> {
    let marked = ProcessSet { mark: Some(format!("{name}={value}")), ..ProcessSet::default() };
    marked.end()?;
    Ok(())
}

impl Spawner<'_> {
    pub(super) fn environment_at(&self, place: Workplace) -> Result<Environment> {
        let mut environment = Environment::for_repo(self.config, self.config.of(&place.repo.key));
        // A program can rely on the variable being set, so work of no one item has 0.
        let item = place.item_id.map_or("0".into(), |id| id.to_string());
        environment.set("RA_ITEM", item);
        environment.set("RA_REPO", &place.repo.key);
        environment.set("RA_REF", place.reference);
        environment.set("RA_BRANCH", &place.checkout.branch);
        environment.set("RA_PORT", self.port_block(&place.checkout.path)?.first.to_string());
        Ok(environment)
    }
}

impl Environment {
    pub fn for_repo(config: &Config, settings: &Settings) -> Environment {
        let inherited = std::env::vars_os()
            .filter(|(name, _)| !name.to_str().is_some_and(|name| is_withheld(config, name)));
        let mut environment = Environment(inherited.collect());
        environment.add(&settings.repo.env);
        environment
    }

    fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_os_str())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.retain(|(known, _)| known != name);
        self.0.push((name.into(), value.into()));
    }

    pub fn add(&mut self, variables: &values::Environment) {
        for (name, value) in variables.iter() {
            self.set(name, value);
        }
    }

    /// Finds a program on this environment's `PATH`.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        env::which_in(program, self.get("PATH").unwrap_or_default())
    }

    /// Adds to `secrets` the values of the variables that look secret, in the order of their names.
    pub fn add_secrets_to(&self, secrets: &mut Secrets) {
        let mut variables: Vec<_> = self.0.iter().collect();
        variables.sort();
        for (name, value) in variables {
            secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
    }

    /// Makes this the whole environment of a command, whose folder must be set already.
    pub fn apply_to(&self, command: &mut Command) {
        command.env_clear().envs(self.0.iter().cloned());
        if let Some(folder) = command.get_current_dir().map(Path::to_owned) {
            command.env("PWD", folder);
        }
    }

    /// Takes away every forge's token, under whatever name, and the `gh` login.
    pub fn withhold_forge_tokens(&mut self, config: &Config) {
        let mut names = GITHUB_TOKENS.to_vec();
        names.extend(config.forge_token_variables());
        self.remove_values_of(&names);
        self.set("GH_CONFIG_DIR", config.state.0.join("no-gh-login"));
    }

    /// Removes these variables, and any other that holds a copy of one.
    fn remove_values_of(&mut self, names: &[&str]) {
        let values: Vec<OsString> = names
            .iter()
            .filter_map(|name| self.get(name))
            .filter(|value| !value.is_empty())
            .map(OsString::from)
            .collect();
        self.0.retain(|(_, value)| !values.contains(value));
    }

    /// Sends every push to a transport that does not exist.
    pub fn forbid_pushing(&mut self, urls: &[RemoteUrl]) {
        let nowhere = "url.no-push-in-a-rehearsal://";
        self.configure_git(&format!("{nowhere}.pushInsteadOf"), "");
        for RemoteUrl { url, for_pushing } in urls {
            // The longest match wins, and git rewrites a pushurl only through insteadOf.
            let rule = if *for_pushing { "insteadOf" } else { "pushInsteadOf" };
            self.configure_git(&format!("{nowhere}.{rule}"), url);
        }
    }

    /// Adds a git setting after those that the environment already carries.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(variables: &[(&str, &str)]) -> Environment {
        Environment(variables.iter().map(|(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn marks_and_credentials_are_withheld_but_an_agents_own_settings_pass() {
        for name in ["RA_SESSION_ID", "RA_CALL", "TMUX", "GIT_DIR", "TRELLO_KEY", "CLAUDECODE"] {
            assert!(is_always_withheld(name), "{name}");
        }
        for name in ["PATH", "SSH_AUTH_SOCK", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_API_KEY"] {
            assert!(!is_always_withheld(name), "{name}");
        }
    }

    #[test]
    fn a_token_goes_under_every_name_that_holds_it() {
        let mut environment =
            holding(&[("GH_TOKEN", "t"), ("COPY", "t"), ("GITHUB_TOKEN", ""), ("EMPTY", "")]);
        environment.remove_values_of(&GITHUB_TOKENS);
        assert_eq!(environment.0, holding(&[("GITHUB_TOKEN", ""), ("EMPTY", "")]).0);
    }

    #[test]
    fn forbidding_pushes_keeps_the_users_own_git_settings() {
        let mut environment = holding(&[("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "a.b")]);
        environment.forbid_pushing(&[RemoteUrl { url: "host:x".into(), for_pushing: true }]);
        let value = |name| environment.get(name).unwrap();
        assert_eq!(value("GIT_CONFIG_COUNT"), "3");
        assert_eq!(value("GIT_CONFIG_KEY_0"), "a.b");
        assert_eq!(value("GIT_CONFIG_KEY_2"), "url.no-push-in-a-rehearsal://.insteadOf");
        assert_eq!(value("GIT_CONFIG_VALUE_2"), "host:x");
    }
}
