//! Sessions as seen from outside: what one is doing, talking to it, ending it, and acting on its
//! end. Whether a session lives is asked of its lock, and never of its row or its host.

pub mod activity;
mod close;
pub mod keyboard;
mod retire;
pub mod screen;
mod settle;
pub mod shown;
mod spool;
mod terminate;
pub mod usage;

use anyhow::Result;

pub use self::close::AT_ONCE;
pub use self::retire::retire_if_idle;
pub use self::settle::{activate, count_killed_preparation, settle, settle_all, settled};
pub use self::terminate::terminate;
use super::Ctx;
use crate::model::build::Mode;
use crate::model::item::Item;
use crate::ports::host;
use crate::store::sessions::Session;
use crate::sys::lock::Lock;

pub fn has_live_wrapper(ctx: &Ctx, session: &Session) -> Result<bool> {
    Ok(session.state.is_open() && Lock::is_held(&ctx.config.state.session_lock(&session.id))?)
}

/// The mode of the item's open session, if it has one.
pub fn open_mode(ctx: &Ctx, item: &Item) -> Result<Option<Mode>> {
    Ok(ctx.store.open_session_of(item.id)?.map(|session| session.mode))
}

/// The command that puts a terminal in front of the session. `None` if it has ended, or if its host
/// has no terminal.
pub fn attach_command(ctx: &Ctx, session: &Session) -> Result<Option<Vec<String>>> {
    if !has_live_wrapper(ctx, session)? {
        return Ok(None);
    }
    Ok(host::named(&session.host)?.attach(&session.address()))
}
