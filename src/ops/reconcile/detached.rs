//! Putting back on its branch each worktree that a kill has left at a candidate.

use anyhow::Result;

use crate::model::fault::Code;
use crate::ops::Ctx;
use crate::ops::workspace::candidate;
use crate::store::unless_unreadable;
use crate::sys::files;

pub fn put_back_all(ctx: &Ctx) -> Result<()> {
    for file in files::list(&ctx.config.state.detached())? {
        let Ok(id) = files::name(&file).parse() else { continue };
        match unless_unreadable(ctx.store.item(id)) {
            Ok(Some(item)) => {
                let clear_up = |ctx: &Ctx| candidate::clear_up_if_idle(ctx, &item);
                ctx.for_item("reconcile.landing", &item, clear_up)?;
            }
            Ok(None) => {}
            Err(error) if Code::NoSuchWorkItem.is_behind(&error) => files::remove(&file)?,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
