//! What our client tells of a conversation, in words that are the same for every agent. Each event is
//! a line of the transcript and, with nobody there, of stdout too.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::spending::Spent;
use crate::ports::agent::transcript::each_entry;
use crate::ports::git::folders;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The agent can take this session up again.
    Opened {
        session: String,
    },
    Prompted,
    /// A piece of what it says.
    Said {
        words: String,
    },
    Tool {
        name: String,
        input: Value,
    },
    Asked(Permission),
    Decided {
        allows: bool,
    },
    /// In the whole conversation so far.
    Spent(Spent),
    /// Its turn has ended with these words.
    Answered {
        words: String,
    },
    /// Its turn was cancelled, or ended by a refusal.
    Interrupted,
    Failed {
        message: String,
    },
}

/// What it asks leave to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permission {
    /// Such as `edit` or `read`.
    pub kind: String,
    pub title: String,
    /// What a file would come to hold in place of what it had, if the agent says.
    pub change: Option<(String, String)>,
    pub input: Value,
}

/// It is in git's record of the worktree, which no confined agent can write, and goes with that.
pub fn transcript_of(worktree: &Path, conversation: &str) -> Result<PathBuf> {
    Ok(folders::git_folder_of(worktree)?
        .join("robot-army-acp")
        .join(format!("{conversation}.jsonl")))
}

/// What a conversation's earlier sessions have left.
#[derive(Default)]
pub struct History {
    pub session: Option<String>,
    pub spent: Spent,
}

impl History {
    pub fn of(worktree: &Path, conversation: &str) -> Result<History> {
        let mut history = History::default();
        let kinds = [r#""event":"opened""#, r#""event":"spent""#];
        each_entry(
            &transcript_of(worktree, conversation)?,
            &kinds,
            |entry| match Event::deserialize(entry) {
                Ok(Event::Opened { session }) => history.session = Some(session),
                Ok(Event::Spent(spent)) => history.spent = spent,
                _ => {}
            },
        )?;
        Ok(history)
    }
}
