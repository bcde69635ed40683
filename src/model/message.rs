//! Writes to the outside world, as they wait in the outbox.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Comment { repo_key: String, number: u64, body: String },
}

impl Message {
    pub fn service(&self) -> &'static str {
        match self {
            Message::Comment { .. } => "GitHub",
        }
    }
}

names! {
    NoticeKind {
        Dispatch = "dispatch",
        Completion = "completion",
        Failure = "failure",
        NeedsInfo = "needs_info",
        NeedsInput = "needs_input",
    }
}
