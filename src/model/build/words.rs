//! What agents and their user have said in the course of an item's unattended work.

use serde::{Deserialize, Serialize};

use super::Role;
use super::verdict::Verdict;
use crate::model::id::{CycleId, ItemId};
use crate::model::question::Question;
use crate::model::time::Time;

/// How many questions a builder may ask about one item.
pub const MOST_QUESTIONS: u8 = 3;

names! {
    WordsKind {
        /// What a builder said as it finished.
        Summary = "summary",
        Question = "question",
        Report = "report",
        Plan = "plan",
        Review = "review",
        /// The end of a call that failed, or whose answer could not be read.
        Unused = "unused",
        /// The user's.
        Message = "message",
        /// The user's, of the plan before it.
        Approval = "approval",
    }
}

/// One thing that was said. It is kept for as long as its item, and holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Words {
    #[serde(skip)]
    pub id: i64,
    #[serde(skip)]
    pub item_id: ItemId,
    /// `None` for the user's, as are `role` and `agent`.
    pub cycle_id: Option<CycleId>,
    pub role: Option<Role>,
    pub agent: Option<String>,
    pub kind: WordsKind,
    pub text: String,
    /// A review's decision and findings.
    pub review: Option<Verdict>,
    pub at: Time,
}

impl Words {
    /// They get their id when they are stored.
    pub fn new(item_id: ItemId, kind: WordsKind, text: String) -> Words {
        let at = Time::now();
        Words {
            id: 0,
            item_id,
            cycle_id: None,
            role: None,
            agent: None,
            kind,
            text,
            review: None,
            at,
        }
    }
}

/// What a pipeline stops for, to put it before a person.
pub enum Speech {
    /// A builder's question, or a plan that needs approval.
    Question(Question),
    /// The result of a task that asks for no change.
    Report(String),
}

/// A message from the user, which every later prompt for the item holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserMessage {
    /// The question that it answers.
    pub asked: Option<String>,
    pub text: String,
}

/// Where things stand between an item's agents and their user. It outlasts an attempt, so that
/// nobody is asked the same twice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialogue {
    /// What the item waits to have answered.
    pub question: Option<Question>,
    /// How many its builders have asked. A plan is none.
    pub questions_asked: u8,
    pub approved_plan: Option<String>,
    /// Its last session ended with a report.
    pub has_reported: bool,
    /// Oldest first.
    pub messages: Vec<UserMessage>,
    /// How many of those a builder has had.
    pub messages_read: usize,
}

impl Dialogue {
    pub fn is_empty(&self) -> bool {
        *self == Dialogue::default()
    }

    pub fn may_ask(&self) -> bool {
        self.questions_asked < MOST_QUESTIONS
    }

    pub fn unread(&self) -> usize {
        self.messages.len().saturating_sub(self.messages_read)
    }
}
