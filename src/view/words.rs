//! What was said about an item, as the terminal and the page put it.

use crate::model::build::Role;
use crate::model::build::words::{Words, WordsKind};

impl Words {
    /// Who said it, and as what.
    pub fn heading(&self) -> String {
        let who = self.agent.as_deref().unwrap_or("you");
        match (self.kind, &self.review) {
            (WordsKind::Summary, _) if self.role == Some(Role::Fix) => {
                format!("{who} said, after a fix")
            }
            (WordsKind::Summary, _) => format!("{who} said, after building"),
            (WordsKind::Question, _) => format!("{who} asked"),
            (WordsKind::Report, _) => format!("{who} reported"),
            (WordsKind::Plan, _) => format!("{who} made a plan"),
            (WordsKind::Review, Some(review)) => format!("{who} reviewed it: {}", review.verdict),
            (WordsKind::Review, None) => format!("{who} reviewed it"),
            (WordsKind::Unused, _) => format!("{who} gave no answer that could be used"),
            (WordsKind::Message, _) => format!("{who} said"),
            (WordsKind::Approval, _) => format!("{who} approved the plan"),
        }
    }

    /// The text, and after it any findings.
    pub fn body(&self) -> String {
        let findings = self.review.as_ref().map(|review| review.listing()).unwrap_or_default();
        format!("{}\n{findings}", self.text).trim().into()
    }
}
