//! Coding agents: how each kind is started, and what it tells us of itself.

kinds!(Agent: claude::Claude, codex::Codex, gemini::Gemini, command::Command);

pub mod headless;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use self::headless::CallResult;
use super::environment::Environment;
use crate::config::AgentSpec;
use crate::config::values::PermissionMode;
use crate::model::build::cycle::Usage;
use crate::sys::files;
use crate::sys::process::Process;

/// Linux takes 128 KiB in one argument.
const LONGEST_ARGUMENT: usize = 120_000;

pub struct Request<'a> {
    pub spec: &'a AgentSpec,
    /// Our id for the conversation.
    pub conversation: &'a str,
    pub is_resumed: bool,
    pub name: &'a str,
    pub permission_mode: PermissionMode,
    pub prompt: &'a str,
    pub prompt_file: &'a Path,
    pub worktree: &'a Path,
}

#[derive(Default)]
pub struct Invocation {
    pub arguments: Vec<String>,
    /// The prompt goes to its stdin.
    pub reads_prompt: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AgentState {
    Working,
    Idle,
    /// It has put a choice to its user, which Enter would make.
    Asking,
}

pub trait Agent {
    /// Its arguments for a session in a terminal.
    fn interactive(&self, request: &Request) -> Result<Invocation>;

    /// Its arguments for one call with nobody there.
    fn headless(&self, request: &Request, only_reads: bool) -> Result<Invocation>;

    /// Whether it prints an event a line when headless. If not, its output is its answer.
    fn has_events(&self) -> bool {
        true
    }

    /// Takes in one event. Those that it does not know are ignored.
    fn read_event(&self, _event: &Value, _heard: &mut CallResult) {}

    /// The prompt as it must be given on stdin.
    fn escaped(&self, prompt: &str) -> String {
        prompt.into()
    }

    /// Whether the user has told it to trust this clone, if it asks.
    fn trusts(&self, _clone: &Path) -> Result<Option<bool>> {
        Ok(None)
    }

    /// What it says that it is doing, if it says.
    fn report(&self, _agent: Process, _conversation: &str) -> Result<Option<AgentState>> {
        Ok(None)
    }

    /// Its live sessions on this machine, whoever started them.
    fn live_sessions(&self) -> Result<Vec<Process>> {
        Ok(Vec::new())
    }

    /// What its transcript says that a whole conversation has used.
    fn usage(&self, _conversation: &str, _worktree: &Path) -> Result<Usage> {
        Ok(Usage::default())
    }

    /// Whether it is sure to take up an earlier conversation, and so needs no second telling of
    /// the task.
    fn remembers(&self) -> bool {
        true
    }
}

/// The agent's program, as the environment that it will run in finds it.
pub fn locate(spec: &AgentSpec, environment: &Environment) -> Result<PathBuf, String> {
    let missing = || {
        format!(
            "the agent's program, {}, is not on the dispatcher's PATH; install it, or give its \
             whole path in the config",
            spec.program
        )
    };
    environment.which(&spec.program).ok_or_else(missing)
}

impl Invocation {
    fn with<const N: usize>(mut self, arguments: [&str; N]) -> Invocation {
        self.arguments.extend(arguments.map(String::from));
        self
    }

    fn with_model(self, flag: &str, request: &Request) -> Invocation {
        request.spec.model.iter().fold(self, |invocation, model| invocation.with([flag, model]))
    }
}

impl Request<'_> {
    /// A short prompt that names the file, for one that is too long to be an argument.
    fn pointer_if_longer(&self, prompt: &str) -> Option<String> {
        (prompt.len() > LONGEST_ARGUMENT).then(|| {
            format!(
                "Your instructions are in the file {}. Read all of it, then follow them.",
                self.prompt_file.display()
            )
        })
    }
}

/// A count of tokens, if it is one that could be true.
fn reported(count: &Value) -> Option<i64> {
    count.as_i64().filter(|count| (0..1 << 40).contains(count))
}

/// Visits each line of a transcript that holds one of these words. The agent may be writing the
/// last.
fn each_entry(transcript: &Path, words: &[&str], mut visit: impl FnMut(&Value)) -> Result<()> {
    let Some(file) = files::optional(std::fs::File::open(transcript))? else {
        return Ok(());
    };
    for line in std::io::BufRead::split(std::io::BufReader::new(file), b'\n') {
        let line = line?;
        if words.iter().any(|word| memchr::memmem::find(&line, word.as_bytes()).is_some()) {
            serde_json::from_slice(&line).iter().for_each(&mut visit);
        }
    }
    Ok(())
}
