//! Coding agents: how each kind is started, and what it tells us of itself.
//!
//! All that we know of a kind is in its own module, behind [`Agent`]. What guards the user has no
//! default there, so a new kind does not compile until it has named its settings files, its
//! variables, its failures and its dialogs. Nothing here starts an agent; `ports::spawn` does.

kinds!(Agent:
    claude::Claude,
    codex::Codex,
    gemini::Gemini,
    command::Command,
    acp::ANY { opencode: OPENCODE, qwen: QWEN, copilot: COPILOT },
);

mod dialog;
mod facts;
pub mod headless;
mod invocation;
mod sandboxed;
mod signals;
mod transcript;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

pub use self::acp::drive as drive_acp;
pub use self::dialog::{Dialog, Keys};
pub use self::facts::{
    DialogWords, ParentMarks, SettingsFiles, is_settings_file, is_settings_file_of,
    is_trust_question, marks_a_parent, settings_roots,
};
use self::headless::{CallResult, ErrorWords, ExitCode};
pub use self::invocation::{Access, Invocation, Request};
pub use self::sandboxed::{Needs, Seed, Seeds, moves_a_folder, needs_of, tenant_name};
pub use self::signals::{OpenCall, Report, Sources, Subject, Turn};
use crate::config::AgentSpec;
use crate::model::build::cycle::Usage;
use crate::model::time::Time;
use crate::sys::process::Process;
use crate::sys::{env, files};

/// What an agent tells of what it has spent.
pub enum Metering {
    Dollars,
    Tokens,
    Nothing,
}

pub trait Agent {
    /// The usual name of its program, which answers `--version`. `None` if the program is the
    /// user's own, and so must never be run just to ask it something.
    fn program(&self) -> Option<&'static str>;

    /// Whether the user's `command` may be the program of another kind, whose needs are then its own.
    fn may_be_another_kind(&self) -> bool {
        false
    }

    /// The committed files from which it runs code. The user must approve each change to them.
    fn settings_files(&self) -> SettingsFiles;

    /// The variables that it sets for its children. No program that we start inherits them.
    fn parent_marks(&self) -> ParentMarks;

    /// How the names of the variables that it reads begin.
    fn variable_prefixes(&self) -> &'static [&'static str] {
        &[]
    }

    /// What it gets in the strict sandbox, besides what any program does.
    fn needs(&self) -> Needs {
        Needs::NONE
    }

    /// What its private home holds of the user's settings and login, with trust for this clone.
    fn seeds(&self, _clone: &Path) -> Result<Seeds> {
        Ok(Seeds::new())
    }

    /// The URLs of its model that its settings name.
    fn endpoints_in_settings(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Advice, if its login is one that it cannot renew from inside the strict sandbox.
    fn expiring_login(&self) -> Option<&'static str> {
        None
    }

    /// The exit codes that say why a headless call failed.
    fn exit_codes(&self) -> &'static [ExitCode];

    /// The words that say why, in an error that it reports. The first entry that matches counts.
    fn error_words(&self) -> &'static [ErrorWords];

    /// The words on its screen when it waits for a choice, and which of them allows a request.
    fn dialog_words(&self) -> DialogWords;

    /// Its arguments for a session in a terminal.
    fn interactive(&self, request: &Request) -> Result<Invocation>;

    /// Its arguments for one call with nobody there.
    fn headless(&self, request: &Request, access: Access) -> Result<Invocation>;

    /// Whether it prints an event a line when headless. If not, its output is its answer.
    fn has_events(&self) -> bool {
        true
    }

    fn metering(&self) -> Metering {
        Metering::Nothing
    }

    /// Adds one event to the result. Those that it does not know are ignored.
    fn read_event(&self, _event: &Value, _result: &mut CallResult) {}

    /// The prompt as it must be given on stdin.
    fn escaped(&self, prompt: &str) -> String {
        prompt.into()
    }

    /// Whether the user has told it to trust this clone. `None` if it never asks.
    fn trusts(&self, _clone: &Path) -> Result<Option<bool>> {
        Ok(None)
    }

    /// Whether `report` usually has an answer. If so, nothing is typed into it without one.
    fn has_signals(&self) -> bool {
        true
    }

    /// What it says that it is doing in its terminal. `None` if it does not say.
    fn report(&self, sources: &Sources) -> Result<Option<Report>>;

    /// What to type so that its model gets these words. Its input box runs a line that begins with
    /// `!` or `/`, and completes a last word that begins with `@` or `$` when Enter is pressed.
    fn as_typed(&self, words: &str) -> String {
        let is_command = words.trim_start().starts_with(['!', '/', '#', '&']);
        let last_word = words.rsplit(char::is_whitespace).next().unwrap_or_default();
        let is_unfinished = last_word.contains(['@', '$']) || last_word.ends_with('\\');
        let before = if is_command { "Message: " } else { "" };
        let after = if is_unfinished { " ." } else { "" };
        format!("{before}{words}{after}")
    }

    /// Whether a call that the user has refused stays in its conversation.
    fn remembers_refusals(&self) -> bool {
        true
    }

    /// Its live sessions on this machine, whoever started them.
    fn live_sessions(&self) -> Result<Vec<Process>> {
        Ok(Vec::new())
    }

    /// What its transcript says that a whole conversation has used. One that has not been written to
    /// since `since` is not the one that is meant.
    fn usage(&self, _conversation: &str, _worktree: &Path, _since: Time) -> Result<Usage> {
        Ok(Usage::default())
    }

    /// Whether it is sure that it could not take the conversation up there.
    fn has_nothing_to_resume(&self, _conversation: &str, _worktree: &Path) -> Result<bool> {
        Ok(false)
    }

    /// Whether it is sure to take up an earlier conversation, and so needs no second telling of
    /// the task.
    fn remembers(&self) -> bool {
        true
    }
}

fn all_kinds() -> impl Iterator<Item = &'static dyn Agent> {
    NAMES.iter().filter_map(|name| named(name).ok())
}

/// An agent that has left the config counts as a plain command, of which we know nothing.
pub fn kind_of(spec: &AgentSpec) -> &'static dyn Agent {
    named(&spec.kind).unwrap_or(&command::Command)
}

/// The live sessions of every kind on this machine, whoever started them.
pub fn live_sessions() -> Result<Vec<Process>> {
    let mut sessions = Vec::new();
    for kind in all_kinds() {
        sessions.extend(kind.live_sessions()?);
    }
    Ok(sessions)
}

/// The kind whose program the agent runs, and whose login, hosts and settings files are therefore its.
pub fn program_kind(spec: &AgentSpec) -> &str {
    if !kind_of(spec).may_be_another_kind() {
        return &spec.kind;
    }
    let program = Some(files::name(Path::new(&spec.program)));
    let runs_it = |name: &&&str| named(name).is_ok_and(|kind| kind.program() == program);
    NAMES.iter().find(runs_it).map_or(&spec.kind, |name| name)
}

/// The kinds for which the config must give a `command`.
pub fn kinds_without_program() -> Vec<&'static str> {
    NAMES
        .iter()
        .copied()
        .filter(|name| named(name).is_ok_and(|it| it.program().is_none()))
        .collect()
}

/// The kinds whose programs are on the `PATH`.
pub fn installed() -> Vec<&'static str> {
    let is_installed = |kind: &dyn Agent| kind.program().and_then(env::which).is_some();
    NAMES.iter().copied().filter(|name| named(name).is_ok_and(is_installed)).collect()
}
