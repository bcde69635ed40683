//! What an agent in a terminal tells of itself, in terms that are the same for every kind.
//!
//! Each kind writes these signals unasked, so they need no hook and no change to its settings, and
//! are there for a session that any release started.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::sandboxed::private_home;
use super::transcript::{elements_of, text_of};
use crate::model::time::Time;
use crate::sys::env;
use crate::sys::process::Process;

/// Where the signals of one session are to be found.
pub struct Sources<'a> {
    pub process: Process,
    pub conversation: &'a str,
    pub worktree: &'a Path,
    /// The title that it has given its terminal.
    pub title: &'a str,
    pub started_at: Time,
}

impl Sources<'_> {
    /// The folder that the agent's own `variable` names, else `usual` under its home. It may have
    /// been given other variables than ours.
    pub(super) fn folder(&self, kind: &str, variable: &str, usual: &str) -> PathBuf {
        if let Some(home) = private_home(kind, self.worktree) {
            return home.join(usual);
        }
        match (self.process.variable(variable), self.process.variable("HOME")) {
            (Some(folder), _) => folder.into(),
            (None, Some(home)) => Path::new(&home).join(usual),
            (None, None) => env::folder(variable, usual),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Report {
    Working,
    Idle(Turn),
    /// It has put a choice to its user, which Enter would make.
    Asking {
        turn: Turn,
        /// `None` if it does not say.
        since: Option<Time>,
    },
}

/// Where a transcript leaves the conversation.
#[derive(Debug, Default, PartialEq)]
pub struct Turn {
    /// The words with which the turn ended, if it has. They may be empty.
    pub last_words: Option<String>,
    /// The tool calls that have no result yet.
    pub open_calls: Vec<OpenCall>,
    /// `None` if the transcript has nothing of this session.
    pub changed_at: Option<Time>,
}

impl Turn {
    /// In place of last words, for a turn that was cut short.
    pub(super) const INTERRUPTED: &str = "It was interrupted, and waits to be told what to do.";

    pub(super) fn begin(&mut self, at: Time) {
        *self = Turn { changed_at: Some(at), ..Turn::default() };
    }

    pub(super) fn end(&mut self, last_words: &str, at: Time) {
        self.begin(at);
        self.last_words = Some(last_words.into());
    }

    pub(super) fn open_call(&mut self, id: &str, subject: Subject, at: Time) {
        self.close_call(id, at);
        self.open_calls.push(OpenCall { id: id.into(), subject, at });
    }

    pub(super) fn close_call(&mut self, id: &str, at: Time) {
        self.open_calls.retain(|call| call.id != id);
        self.last_words = None;
        self.changed_at = Some(at);
    }
}

#[derive(Debug, PartialEq)]
pub struct OpenCall {
    id: String,
    pub subject: Subject,
    pub at: Time,
}

/// What a tool call would have the user decide.
#[derive(Debug, PartialEq)]
pub enum Subject {
    Command(String),
    File {
        tool: String,
        path: String,
    },
    /// Questions, each with its options.
    Choice(String),
    /// `None` if the call does not hold the plan.
    Plan(Option<String>),
    Other,
}

impl Subject {
    /// The subject of a tool whose arguments have the usual names.
    pub(super) fn of(tool: &str, input: &Value) -> Subject {
        if let Some(command) = input["command"].as_str().or(input["cmd"].as_str()) {
            return Subject::Command(command.into());
        }
        match input["file_path"].as_str() {
            Some(path) => Subject::File { tool: tool.into(), path: path.into() },
            None => Subject::Other,
        }
    }

    /// Every kind's tool for asking takes its questions in this shape.
    pub(super) fn choice(input: &Value) -> Subject {
        let mut lines = Vec::new();
        for question in elements_of(&input["questions"]) {
            lines.push(text_of(&question["question"]).to_owned());
            for option in elements_of(&question["options"]) {
                let label = text_of(&option["label"]);
                lines.push(match text_of(&option["description"]) {
                    "" => format!("- {label}"),
                    description => format!("- {label}: {description}"),
                });
            }
        }
        Subject::Choice(lines.join("\n"))
    }
}
