//! What an agent waits for a person to answer, in a terminal or unattended.

use serde::{Deserialize, Serialize};

use super::text;
use super::time::Time;

/// In characters. It holds any plan that a person would read, and bounds what is stored and sent.
const LONGEST_TEXT: usize = 20_000;

names! {
    QuestionKind {
        /// It is answered in words.
        Message = "message",
        /// It is approved or denied. Words alone never answer it.
        Permission = "permission",
        /// It is approved, or sent back with words.
        Plan = "plan",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub kind: QuestionKind,
    /// The agent's own last message, its plan, or the command or file that it asks about.
    pub text: String,
    pub since: Time,
}

impl Question {
    /// The text is made safe to show. One that is too long loses its middle, and says so.
    pub fn new(kind: QuestionKind, text: &str, since: Time) -> Question {
        Question { kind, text: without_middle(text::clean(text).trim(), LONGEST_TEXT), since }
    }

    /// One that is kept with its item. A time is stored in whole seconds, and its id must outlast that.
    pub fn to_keep(kind: QuestionKind, text: &str, now: Time) -> Question {
        Question::new(kind, text, Time(now.0 - now.0 % 1000))
    }

    /// The text, without its middle if it has more than `limit` characters.
    pub fn excerpt(&self, limit: usize) -> String {
        without_middle(&self.text, limit)
    }

    /// Tells this question from any other, even from the same words asked again.
    pub fn id(&self) -> String {
        text::digest(format!("{} {} {}", self.kind, self.since.0, self.text))
    }

    /// Why an unattended item waits, in one line.
    pub fn as_reason(&self) -> String {
        match self.kind {
            QuestionKind::Plan => "its plan waits for your approval".into(),
            QuestionKind::Message | QuestionKind::Permission => {
                format!("it asks: {}", text::gist(&self.text))
            }
        }
    }
}

fn without_middle(words: &str, limit: usize) -> String {
    let excess = words.chars().count().saturating_sub(limit);
    if excess == 0 {
        return words.into();
    }
    let start = text::head(words, limit / 2);
    let end = text::tail(words, limit / 2);
    format!("{start}\n[{excess} characters are left out]\n{end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_both_ends_and_says_what_it_lost() {
        let long = format!("\x1bFirst{}Last?\n", "修".repeat(LONGEST_TEXT));
        let text = Question::new(QuestionKind::Message, &long, Time(0)).text;
        assert!(text.starts_with("First") && text.ends_with("Last?"));
        assert!(text.contains("[10 characters are left out]"));
    }

    #[test]
    fn the_same_words_asked_again_are_another_question() {
        let asked = |at| Question::new(QuestionKind::Permission, "ls", Time(at)).id();
        assert_eq!(asked(1), asked(1));
        assert_ne!(asked(1), asked(2));
    }
}
