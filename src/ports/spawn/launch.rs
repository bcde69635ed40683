//! A launch tells `ra-session` what to run. The dispatcher makes it, already cut down to the effect
//! level, and the wrapper runs it without reading the config.
//!
//! The two may be of different releases, so the JSON of a launch keeps its keys.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::environment::Environment;
use super::{Spawner, Workplace};
use crate::config::state_dir::StateDir;
use crate::config::values;
use crate::model::id::SessionId;
use crate::model::level::Level;
use crate::model::names::Named;
use crate::model::repo::Repo;
use crate::model::secrets::Secrets;
use crate::model::session::HostAddress;
use crate::ports::host::Host;
use crate::store::sessions::Session;
use crate::sys::files::At;
use crate::sys::process::Process;
use crate::sys::signals::Signal;
use crate::sys::terminal::Pty;
use crate::sys::{env, files};

/// Tells a wrapper that its inbox has something new.
pub const INBOX_SIGNAL: Signal = Signal::SIGUSR1;

/// It holds secrets, so it travels in an owner-only file outside `state_dir`, which the wrapper
/// removes as it reads it.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub session_id: SessionId,
    pub level: Level,
    pub state: StateDir,
    argv: Vec<String>,
    /// A file for the program's stdin, in place of the terminal.
    pub(super) input: Option<PathBuf>,
    pub(super) folder: PathBuf,
    environment: Environment,
    /// What must be kept out of the recorded output.
    pub secrets: Secrets,
    /// The program redraws its screen in pieces, so the wrapper is to keep the whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_full_screen: bool,
}

impl Spawner<'_> {
    /// The launch of `ra-build pipeline` for the session's item.
    pub fn pipeline_launch(&self, place: Workplace, session: &Session) -> Result<Launch> {
        let argv = vec![
            env::sibling("ra-build")?.display().to_string(),
            "pipeline".into(),
            session.item_id.to_string(),
            "--effect-level".into(),
            self.ports.level.name().into(),
            "--config".into(),
            self.config.file.display().to_string(),
        ];
        let environment = Environment::for_repo(self.config, self.config.of(&place.repo.key));
        let launch = self.new_launch(session, argv, environment);
        self.limit_to_level(launch, place.repo)
    }

    /// A launch that runs in `/` and reads its terminal.
    pub(super) fn new_launch(
        &self,
        session: &Session,
        argv: Vec<String>,
        mut environment: Environment,
    ) -> Launch {
        environment.set(Session::MARK, session.id.as_str());
        let mut secrets = self.ports.log.secrets.borrow().clone();
        environment.add_secrets_to(&mut secrets);
        Launch {
            session_id: session.id.clone(),
            level: self.ports.level,
            state: self.config.state.clone(),
            argv,
            input: None,
            folder: "/".into(),
            environment,
            secrets,
            is_full_screen: false,
        }
    }

    /// Cuts a launch down to what the effect level allows.
    pub(super) fn limit_to_level(&self, mut launch: Launch, repo: &Repo) -> Result<Launch> {
        match self.ports.level {
            Level::Live => {}
            Level::NoRemote => {
                launch.environment.withhold_forge_tokens(self.config);
                launch.environment.forbid_pushing(&self.ports.git(repo).remote_urls()?);
            }
            // Nothing runs in the agent's place, so that all around the agent is still rehearsed.
            Level::Local | Level::Plan => {
                launch.argv = ["/bin/sh", "-c", ""].map(String::from).into();
                launch.input = None;
                launch.folder = "/".into();
            }
        }
        Ok(launch)
    }
}

impl Launch {
    pub fn program(&self) -> &str {
        &self.argv[0]
    }

    /// Has the host start a wrapper for this launch, and returns without waiting for it.
    pub fn start(&self, host: &dyn Host, address: &HostAddress) -> Result<()> {
        let runtime_folder = values::runtime_folder();
        if address.socket_dir.starts_with(&runtime_folder) {
            files::make_own_folder(&runtime_folder)?;
        }
        files::make_own_folder(&address.socket_dir)?;
        files::replace(&address.launch_file(), serde_json::to_vec(self)?)?;
        host.start(address, &env::sibling("ra-session")?, &address.launch_file())
    }

    /// Reads a launch, and removes its file.
    pub fn take(file: &Path) -> Result<Launch> {
        let content = files::read(file)?.with_context(|| {
            format!("{} is gone; ra-dispatch starts sessions, not people", file.display())
        })?;
        files::remove(file)?;
        Ok(serde_json::from_slice(&content)?)
    }

    /// Starts the program on this terminal. Only the wrapper calls this.
    pub fn run_on(&self, pty: &Pty) -> Result<Process> {
        let mut command = Command::new(self.program());
        command.args(&self.argv[1..]).current_dir(&self.folder);
        self.environment.apply_to(&mut command);
        command.env("TERM", terminal_type());
        let input = match &self.input {
            Some(path) => Some(File::open(path).at(path)?),
            None => None,
        };
        let child = pty.spawn(command, input)?;
        Ok(Process::of(child.id())?)
    }
}

/// The agent draws on the host's terminal, which is the wrapper's, and not on the dispatcher's.
fn terminal_type() -> String {
    match env::var("TERM") {
        Some(name) if io::stdout().is_terminal() && name != "dumb" => name,
        _ => "xterm-256color".into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_launch_keeps_the_json_that_an_older_wrapper_reads() {
        let stored = json!({
            "session_id": "s",
            "level": "live",
            "state": "/state",
            "argv": ["/bin/agent", "--flag"],
            "input": "/state/prompt.md",
            "folder": "/worktree",
            "environment": [[{"Unix": [65]}, {"Unix": [98]}]],
            "secrets": Secrets::default(),
        });
        let launch: Launch = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(launch.program(), "/bin/agent");
        assert_eq!(json!(launch), stored);
    }
}
