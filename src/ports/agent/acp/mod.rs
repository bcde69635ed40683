//! Agents that speak version 1 of the Agent Client Protocol.
//!
//! Such a program has no screen, and must be answered as it works. So a client of ours,
//! `ra-build acp`, runs in front of it. To all else that client is an agent like the others: headless
//! it prints events, and in a terminal it keeps a transcript and shows dialogs.

mod client;
mod conversation;
mod event;
mod peer;
mod rewrites;
mod settings;
mod signals;
mod spending;
mod table;
mod terminal;

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

pub use self::client::drive;
use self::client::{Audience, Task};
use self::event::Event;
use self::table::Acp;
pub use self::table::{ANY, COPILOT, OPENCODE, QWEN};
use super::headless::{CallResult, ErrorWords, ExitCode};
use super::{
    Access, Agent, DialogWords, Invocation, Metering, Needs, ParentMarks, Report, Request, Seeds,
    SettingsFiles, Sources,
};
use crate::model::build::cycle::Usage;
use crate::model::time::Time;
use crate::sys::env;

impl Acp {
    fn invocation(&self, request: &Request, audience: Audience) -> Result<Invocation> {
        let mut invocation = Invocation::default();
        invocation.add(self.arguments);
        if let Some(flag) = self.model_flag {
            invocation.add_model(flag, request);
        }
        let task = Task {
            program: super::program_kind(request.spec).into(),
            audience,
            conversation: request.conversation.into(),
            is_resumed: request.is_resumed,
            model: request.spec.model.clone().filter(|_| self.model_flag.is_none()),
            prompt_file: request.prompt_file.into(),
        };
        let client = env::sibling("ra-build")?.display().to_string();
        invocation.client = vec![client, "acp".into(), serde_json::to_string(&task)?, "--".into()];
        Ok(invocation)
    }
}

impl Agent for Acp {
    fn program(&self) -> Option<&'static str> {
        self.program
    }

    fn may_be_another_kind(&self) -> bool {
        self.program.is_none()
    }

    fn metering(&self) -> Metering {
        Metering::Tokens
    }

    fn settings_files(&self) -> SettingsFiles {
        self.settings_files
    }

    fn parent_marks(&self) -> ParentMarks {
        self.parent_marks
    }

    fn variable_prefixes(&self) -> &'static [&'static str] {
        self.variable_prefixes
    }

    fn needs(&self) -> Needs {
        self.needs
    }

    fn seeds(&self, _: &Path) -> Result<Seeds> {
        settings::seeds(self.own_folders)
    }

    fn endpoints_in_settings(&self) -> Result<Vec<String>> {
        settings::endpoints(self.own_folders)
    }

    fn exit_codes(&self) -> &'static [ExitCode] {
        ExitCode::COMMON
    }

    fn error_words(&self) -> &'static [ErrorWords] {
        ErrorWords::COMMON
    }

    fn dialog_words(&self) -> DialogWords {
        DialogWords { approvals: &[terminal::APPROVAL], ..DialogWords::default() }
    }

    fn interactive(&self, request: &Request) -> Result<Invocation> {
        self.invocation(request, Audience::Person { is_asked: !request.is_confined })
    }

    /// A refusal would end its turn with no answer, so a reviewer is refused nothing either. What it
    /// changes is dropped.
    fn headless(&self, request: &Request, _: Access) -> Result<Invocation> {
        self.invocation(request, Audience::Nobody)
    }

    fn read_event(&self, event: &Value, result: &mut CallResult) {
        match Event::deserialize(event) {
            Ok(Event::Tool { name, input }) => result.add_tool_call(&name, &input),
            Ok(Event::Spent(spent)) => result.usage = spent.usage(),
            Ok(Event::Answered { words }) => result.answer = words,
            Ok(Event::Failed { message }) => result.add_error(self, &message),
            _ => {}
        }
    }

    fn report(&self, sources: &Sources) -> Result<Option<Report>> {
        signals::report(sources)
    }

    /// The agent would run a line that begins with `/` as a command.
    fn as_typed(&self, words: &str) -> String {
        if words.trim_start().starts_with('/') { format!("Message: {words}") } else { words.into() }
    }

    fn usage(&self, conversation: &str, worktree: &Path, _: Time) -> Result<Usage> {
        Ok(event::History::of(worktree, conversation)?.spent.usage())
    }

    fn has_nothing_to_resume(&self, conversation: &str, worktree: &Path) -> Result<bool> {
        Ok(event::History::of(worktree, conversation)?.session.is_none())
    }
}
