//! What an adapter is asked to start, and the arguments that it answers with.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::AgentSpec;
use crate::config::values::PermissionMode;
use crate::sys::files;

/// Linux takes 128 KiB in one argument.
const LONGEST_ARGUMENT: usize = 120_000;

pub struct Request<'a> {
    pub spec: &'a AgentSpec,
    /// Our id for the conversation.
    pub conversation: &'a str,
    pub is_resumed: bool,
    /// A name for the conversation that a person would know it by.
    pub name: &'a str,
    pub permission_mode: PermissionMode,
    pub prompt: &'a str,
    /// A file that already holds the prompt.
    pub prompt_file: &'a Path,
    pub worktree: &'a Path,
    /// It runs in the strict sandbox, so it is to ask nothing, and to make no sandbox of its own.
    pub is_confined: bool,
}

/// What a headless agent is told that it may do to the worktree.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ReadOnly,
    Write,
}

#[derive(Default)]
pub struct Invocation {
    /// A program of ours, with its arguments, that is to be given the agent's whole command.
    pub client: Vec<String>,
    pub arguments: Vec<String>,
    /// The prompt goes to its stdin.
    pub reads_prompt: bool,
    /// Those that it is to read, besides the prompt's.
    pub files: Vec<PathBuf>,
}

impl Invocation {
    pub(super) fn reading_prompt() -> Invocation {
        Invocation { reads_prompt: true, ..Invocation::default() }
    }

    pub(super) fn add(&mut self, arguments: &[&str]) {
        self.arguments.extend(arguments.iter().copied().map(String::from));
    }

    /// Names the model after `flag`, if the config chooses one.
    pub(super) fn add_model(&mut self, flag: &str, request: &Request) {
        if let Some(model) = &request.spec.model {
            self.add(&[flag, model]);
        }
    }
}

impl Request<'_> {
    /// Keeps a file for the agent in its session's folder, and gives its path.
    pub(super) fn write_beside_prompt(&self, name: &str, content: &str) -> Result<PathBuf> {
        let file = self.prompt_file.with_file_name(name);
        files::replace(&file, content)?;
        Ok(file)
    }

    /// A short prompt that names the file, if this one is too long to be an argument.
    pub(super) fn pointer_if_too_long(&self, prompt: &str) -> Option<String> {
        (prompt.len() > LONGEST_ARGUMENT).then(|| {
            format!(
                "Your instructions are in the file {}. Read all of it, then follow them.",
                self.prompt_file.display()
            )
        })
    }
}
