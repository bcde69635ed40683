//! Reads that are made less often than polls, and that back off when they fail.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::model::backoff::Backoff;
use crate::model::notes::{ProjectBoardBackoff, TrelloBackoff};
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::sys::files;

#[derive(Clone, Copy)]
pub enum SlowRead<'a> {
    TrelloBoard,
    /// That of this repository.
    ProjectBoard(&'a str),
}

impl SlowRead<'_> {
    /// Whether its back-off is over, and its period too. The period holds only for a poll that a
    /// schedule started: a person who asks wants it read.
    pub fn is_due(self, ctx: &Ctx, period: Duration) -> Result<bool> {
        let last_read = self.stamp_file(ctx).metadata().and_then(|meta| meta.modified());
        let is_recent = last_read.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < period));
        Ok(self.backoff(ctx)?.is_over(Time::now()) && !(is_recent && ctx.is_scheduled()))
    }

    /// Does the read, and remembers how it went.
    pub fn run(self, ctx: &Ctx, read: impl FnOnce() -> Result<()>) -> Result<()> {
        let backoff = self.backoff(ctx)?;
        if let Err(error) = read() {
            self.save_backoff(ctx, backoff.after_failure(Time::now()))?;
            return Err(error);
        }
        if backoff.failures > 0 {
            self.save_backoff(ctx, Backoff::default())?;
        }
        Ok(files::replace(&self.stamp_file(ctx), "")?)
    }

    fn stamp_file(self, ctx: &Ctx) -> PathBuf {
        let name = match self {
            SlowRead::TrelloBoard => "trello-".into(),
            SlowRead::ProjectBoard(key) => format!("board-{}", key.replace('/', "-")),
        };
        ctx.config.state.turn(&name, ctx.store.level)
    }

    fn backoff(self, ctx: &Ctx) -> Result<Backoff> {
        Ok(match self {
            SlowRead::TrelloBoard => ctx.store.note::<TrelloBackoff>()?.unwrap_or_default().0,
            SlowRead::ProjectBoard(key) => {
                ctx.store.note_on::<ProjectBoardBackoff>(key)?.unwrap_or_default().0
            }
        })
    }

    fn save_backoff(self, ctx: &Ctx, backoff: Backoff) -> Result<()> {
        match self {
            SlowRead::TrelloBoard => ctx.store.set_note(&TrelloBackoff(backoff))?,
            SlowRead::ProjectBoard(key) => {
                ctx.store.set_note_on(key, &ProjectBoardBackoff(backoff))?
            }
        };
        Ok(())
    }
}
