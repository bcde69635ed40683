//! Which request the user was last shown. `approve` and `deny` answer that one and no other.

use std::path::PathBuf;

use anyhow::Result;

use crate::model::id::ItemId;
use crate::model::question::{Question, QuestionKind};
use crate::ops::Ctx;
use crate::sys::files;

/// Call it where the question's text is put before the user.
pub fn note(ctx: &Ctx, item: ItemId, question: &Question) -> Result<()> {
    if question.kind != QuestionKind::Message
        && last(ctx, item)? != Some(question.id())
        && let Some(file) = file_of(ctx, item)?
    {
        files::replace(&file, question.id())?;
    }
    Ok(())
}

/// The request's id.
pub fn last(ctx: &Ctx, item: ItemId) -> Result<Option<String>> {
    match file_of(ctx, item)? {
        Some(file) => Ok(files::read_text(&file)?),
        None => Ok(None),
    }
}

/// It is kept with the session that asked, which is the item's last.
fn file_of(ctx: &Ctx, item: ItemId) -> Result<Option<PathBuf>> {
    let session = ctx.store.sessions_of(item)?.pop();
    Ok(session.map(|session| ctx.config.state.session(&session.id).shown()))
}
