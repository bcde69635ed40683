//! Noticing a comment sooner than the next reconcile would, in one small query for all items.

use std::time::Duration;

use anyhow::Result;

use super::{batch, comments};
use crate::ops::Ctx;
use crate::ports::forge::Query;
use crate::sys::files;

/// Every second poll, by default.
const PERIOD: Duration = Duration::from_secs(8);

/// Whether something has been written that a reconcile has not read. It asks nothing within a period
/// of the last time, nor while no work is in flight.
pub fn has_news(ctx: &Ctx) -> Result<bool> {
    let stamp = ctx.config.state.turn("comments", ctx.store.level);
    if files::is_younger(&stamp, PERIOD) {
        return Ok(false);
    }
    let mut items = batch::watched_items(ctx)?;
    items.retain(|item| comments::threads_of(item) != [None; 2]);
    if items.is_empty() {
        return Ok(false);
    }
    files::replace(&stamp, "")?;

    let mut queries = Vec::new();
    for item in &items {
        queries.push(Query { threads: comments::threads_of(item), ..Query::about(&item.repo_key) });
    }
    let answers = batch::ask(ctx, &queries)?;
    Ok(items.iter().zip(answers).any(|(item, answer)| {
        answer.found().is_some_and(|progress| !item.follow_up.has_read(&progress.activity))
    }))
}
