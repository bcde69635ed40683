//! Writes to the outside world, as they wait in the outbox.

use serde::{Deserialize, Serialize};

use super::item::ItemId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Comment {
        repo_key: String,
        number: u64,
        body: String,
    },
    OpenPull {
        repo_key: String,
        branch: String,
        head: String,
        base: String,
        title: String,
        body: String,
    },
    Review {
        repo_key: String,
        number: u64,
        commit: String,
        event: String,
        body: String,
    },
    CloseIssue {
        repo_key: String,
        number: u64,
    },
    CardComment {
        card_id: String,
        text: String,
    },
    CardMove {
        card_id: String,
        list: String,
    },
    Notice {
        channel: Channel,
        notice: Notice,
    },
}

impl Message {
    pub fn service(&self) -> &'static str {
        match self {
            Message::Comment { .. }
            | Message::Review { .. }
            | Message::OpenPull { .. }
            | Message::CloseIssue { .. } => "GitHub",
            Message::CardComment { .. } | Message::CardMove { .. } => "Trello",
            Message::Notice { channel: Channel::Webhook, .. } => "the webhook",
            Message::Notice { channel: Channel::Pushover, .. } => "Pushover",
        }
    }
}

names! { Channel { Webhook = "webhook", Pushover = "pushover" } }

names! {
    NoticeKind {
        Dispatch = "dispatch",
        Completion = "completion",
        Failure = "failure",
        NeedsInfo = "needs_info",
        NeedsInput = "needs_input",
        /// Sent by `health --notify`, whatever `events` lists.
        Health = "health",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: NoticeKind,
    pub item_id: Option<ItemId>,
    pub repo_key: Option<String>,
    pub title: String,
    pub detail: String,
    pub url: Option<String>,
}

impl Notice {
    pub fn headline(&self) -> String {
        let place = self.repo_key.as_ref().map_or(String::new(), |key| format!(" in {key}"));
        format!("robot-army {}{place}: {}", self.kind, self.title)
    }
}
