//! The verbs that write to a backlog.

use anyhow::Result;

use super::operate;
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::verb::{Opt, flag};
use crate::model::level::Level;
use crate::ops::control::backlog;
use crate::ops::control::number::{self, Numbering};
use crate::ops::drive;

pub const BULLETS: Opt = flag("bullets", "Also turn top-level bullets into boxes");

/// It edits a file of the user's at the user's word, so it is never rehearsed.
pub fn number(call: &Call) -> Result<Reply> {
    let ctx = call.open()?.at(Level::Live);
    let folder = std::env::current_dir()?;
    let repo = call.view(&ctx).repo_at(&folder)?;
    let numbering = Numbering {
        folder: &folder,
        repo: repo.as_ref(),
        file: call.operand(0),
        with_bullets: call.has(BULLETS),
        confirm: &|question| call.confirm(question),
    };
    let numbered = number::number(&ctx, &numbering)?;
    Reply::new(numbered, Reply::of(&ctx)?.text)
}

pub fn sync(call: &Call) -> Result<Reply> {
    operate(call, |ctx| {
        drive::passes::reconcile(ctx, false)?;
        backlog::sync(ctx)
    })
}
