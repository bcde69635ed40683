//! `cancel` and `abandon`. Neither touches the work.

use anyhow::Result;

use crate::audit::Record;
use crate::model::item::{Item, State};
use crate::ops::workspace::candidate;
use crate::ops::{Confirm, Ctx, Question, claims, lifecycle, sessions};
use crate::schedule::verbs::Verb;

/// Stops the agent and all that it started.
pub fn cancel(ctx: &Ctx, seen: &Item, confirm: Confirm) -> Result<()> {
    let ctx = &ctx.about(seen);
    let item = sessions::settled(ctx, seen)?;
    let session = ctx.store.open_session_of(item.id)?;
    Verb::Cancel.check(&item, session.as_ref().map(|session| session.mode))?;
    let Some(session) = session else { return Ok(()) };

    let text = format!("Stop the agent on {item}, and all that it started? Its worktree is kept.");
    if let Err(error) = confirm(&Question::yes_or_no(text)) {
        ctx.log.error(Record::new("session.cancel").session(&session.id), &error)?;
        return Err(error);
    }
    sessions::terminate(ctx, &session, "the operator cancelled it")?;
    candidate::clear_up_if_idle(ctx, &item)?;
    // An active item has moved, which has been told already.
    if item.state != State::Active {
        ctx.tell(format!("{item}'s session has ended"));
    }
    Ok(())
}

/// Its worktree and branch stay until `cleanup ID`.
pub fn abandon(ctx: &Ctx, seen: &Item) -> Result<()> {
    let ctx = &ctx.about(seen);
    ctx.log.act(Record::new("abandon").item(seen.id).target(seen), |_| {
        let is_landing = sessions::settled(ctx, seen)?.build.landing.is_some();
        // A `land` that waits in the merge queue would go on to deliver it.
        let _alone = is_landing.then(|| ctx.lock_item(seen)).transpose()?;
        ctx.store.write(|| {
            let item = ctx.store.item(seen.id)?;
            Verb::Abandon.check(&item, sessions::open_mode(ctx, &item)?)?;
            lifecycle::advance(ctx, &item, State::Abandoned, "the operator gave it up")
        })?;
        claims::maintain_or_warn(ctx, seen);
        Ok(())
    })
}
