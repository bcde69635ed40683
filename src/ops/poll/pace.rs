//! Reads that are made less often than polls.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::model::trouble::{Cause, Part, Problem, Subject};
use crate::ops::{Ctx, trouble};
use crate::ports::problem;
use crate::sys::files;

#[derive(Clone, Copy)]
pub enum SlowRead<'a> {
    TrelloBoard,
    /// That of this repository.
    ProjectBoard(&'a str),
}

impl SlowRead<'_> {
    /// Whether its period is over, and no trouble forbids it. The period holds only for a poll that
    /// a schedule started: a person who asks wants it read.
    pub fn is_due(self, ctx: &Ctx, period: Duration) -> Result<bool> {
        if files::is_younger(&self.stamp_file(ctx), period) && ctx.is_scheduled() {
            return Ok(false);
        }
        // A board that answers is read as often as ever, even if it cannot be used.
        let subject = self.subject();
        let answers =
            ctx.store.trouble(&subject)?.is_some_and(|known| known.cause == Cause::Unusable);
        Ok(answers || trouble::may_try(ctx, &subject)?)
    }

    /// Does the read, which gives why the board cannot be used, if it cannot. That and a failure are
    /// its trouble.
    pub fn run(self, ctx: &Ctx, read: impl FnOnce() -> Result<Option<String>>) -> Result<()> {
        let subject = self.subject();
        match read() {
            Ok(None) => trouble::lift(ctx, &subject)?,
            Ok(Some(why)) => {
                if ctx.store.trouble(&subject)?.is_none_or(|known| known.message != why) {
                    trouble::raise(ctx, Problem::new(subject, Cause::Unusable, why))?;
                }
            }
            Err(error) => {
                trouble::raise(ctx, problem::of_service(subject, &error))?;
                return Err(error);
            }
        }
        Ok(files::replace(&self.stamp_file(ctx), "")?)
    }

    fn subject(self) -> Subject {
        match self {
            SlowRead::TrelloBoard => Part::Trello.of("trello"),
            SlowRead::ProjectBoard(key) => Part::Board.of(key),
        }
    }

    fn stamp_file(self, ctx: &Ctx) -> PathBuf {
        let name = match self {
            SlowRead::TrelloBoard => "trello-".into(),
            SlowRead::ProjectBoard(key) => format!("board-{}", key.replace('/', "-")),
        };
        ctx.config.state.turn(&name, ctx.store.level)
    }
}
