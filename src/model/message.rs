//! Writes to the outside world, as they wait in the outbox.

use serde::{Deserialize, Serialize};

use super::id::ItemId;
use super::repo::ForgeName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Comment {
        repo_key: String,
        number: u64,
        body: String,
    },
    OpenPull(NewPull),
    /// It goes at the top of a pull request's body, as `warning::put_on` has it.
    PullWarning {
        repo_key: String,
        number: u64,
        warning: String,
    },
    Review(NewReview),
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewPull {
    pub repo_key: String,
    pub branch: String,
    /// Who owns the fork that holds the branch, if the repository itself does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork_owner: Option<String>,
    /// The commit that was pushed to the branch.
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewReview {
    pub repo_key: String,
    pub number: u64,
    pub commit: String,
    pub event: ReviewEvent,
    pub body: String,
}

names! { ReviewEvent { Comment = "COMMENT", Approve = "APPROVE", RequestChanges = "REQUEST_CHANGES" } }

/// Who a message goes to. Messages for one service are delivered in order.
#[derive(Clone, Debug, PartialEq)]
pub enum Service {
    Forge(ForgeName),
    Trello,
    Channel(Channel),
}

/// Something of which only the last message counts.
#[derive(PartialEq)]
pub enum Setting<'a> {
    WarningOnPull(&'a str, u64),
    ListOfCard(&'a str),
}

impl Message {
    pub fn sets(&self) -> Option<Setting<'_>> {
        match self {
            Message::PullWarning { repo_key, number, .. } => {
                Some(Setting::WarningOnPull(repo_key, *number))
            }
            Message::CardMove { card_id, .. } => Some(Setting::ListOfCard(card_id)),
            _ => None,
        }
    }

    pub fn service(&self) -> Service {
        match self {
            Message::Comment { repo_key, .. }
            | Message::PullWarning { repo_key, .. }
            | Message::CloseIssue { repo_key, .. }
            | Message::Review(NewReview { repo_key, .. })
            | Message::OpenPull(NewPull { repo_key, .. }) => {
                Service::Forge(ForgeName::of(repo_key).unwrap_or_else(ForgeName::usual))
            }
            Message::CardComment { .. } | Message::CardMove { .. } => Service::Trello,
            Message::Notice { channel, .. } => Service::Channel(*channel),
        }
    }
}

names! { Channel { Webhook = "webhook", Pushover = "pushover", Ntfy = "ntfy" } }

impl Channel {
    /// What messages call it.
    pub fn title(self) -> &'static str {
        match self {
            Channel::Webhook => "the webhook",
            Channel::Pushover => "Pushover",
            Channel::Ntfy => "ntfy",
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
