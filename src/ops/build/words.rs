//! Keeping what each call said with its item, without secrets and within bounds.

use anyhow::Result;

use super::Pipeline;
use crate::model::build::verdict::{self, Statement, Verdict};
use crate::model::build::words::{Words, WordsKind};
use crate::model::prompt::LONGEST_TEXT;
use crate::model::text;
use crate::ops::agents::Called;

/// In characters. A `command` agent's answer is all that it printed.
const LONGEST_LAST_WORDS: usize = 4000;

impl Pipeline<'_> {
    /// Keeps a builder's summary, and the question or the report that it ends with. Gives that.
    pub(super) fn keep_builders_words(&self, called: &Called) -> Result<Option<Statement>> {
        self.keep_last_words(called, WordsKind::Summary)?;
        let Some(statement) = Statement::read(&called.result.answer) else { return Ok(None) };
        Ok(Some(match statement {
            Statement::Question(text) => {
                Statement::Question(self.keep_whole(called, WordsKind::Question, &text)?)
            }
            Statement::Report(text) => {
                Statement::Report(self.keep_whole(called, WordsKind::Report, &text)?)
            }
        }))
    }

    /// Keeps the end of its answer, if it said anything.
    pub(super) fn keep_last_words(&self, called: &Called, kind: WordsKind) -> Result<()> {
        let answer = &called.result.answer;
        let said = if kind == WordsKind::Unused { answer } else { verdict::prose(answer) };
        let text = self.fit_to_keep(said, LONGEST_LAST_WORDS);
        if text.is_empty() {
            return Ok(());
        }
        self.ctx.store.add_words(self.words(called, kind, text))
    }

    /// Gives the text as it is kept.
    pub(super) fn keep_whole(
        &self,
        called: &Called,
        kind: WordsKind,
        text: &str,
    ) -> Result<String> {
        let text = self.fit_to_keep(text, LONGEST_TEXT);
        self.ctx.store.add_words(self.words(called, kind, text.clone()))?;
        Ok(text)
    }

    pub(super) fn keep_review(&self, called: &Called, review: &Verdict) -> Result<()> {
        let text = self.fit_to_keep(verdict::prose(&called.result.answer), LONGEST_LAST_WORDS);
        let review = review.clone().rewritten(|text| self.fit_to_keep(text, LONGEST_LAST_WORDS));
        let words = self.words(called, WordsKind::Review, text);
        self.ctx.store.add_words(Words { review: Some(review), ..words })
    }

    fn words(&self, called: &Called, kind: WordsKind, text: String) -> Words {
        Words {
            cycle_id: self.attempt.cycle_id,
            role: Some(called.role()),
            agent: Some(called.agent().into()),
            ..Words::new(self.workspace.item.id, kind, text)
        }
    }

    /// Secrets go before the last cut, which could otherwise leave half of one.
    fn fit_to_keep(&self, said: &str, limit: usize) -> String {
        let end = text::clean(text::tail(said, limit + LONGEST_TEXT));
        let safe = self.ctx.log.scrub(end.trim());
        match text::tail(&safe, limit) {
            tail if tail.len() == safe.len() => safe,
            tail => format!("…{tail}"),
        }
    }
}
