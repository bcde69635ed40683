//! Once an agent has stopped, no entry of the user's stash that it may have taken is unreachable.

use anyhow::Result;

use crate::model::item::State;
use crate::model::item::change::CheckoutChange;
use crate::ops::Ctx;
use crate::ops::workspace::destroy::{Owner, Target};
use crate::ops::workspace::stash;

pub fn check_all(ctx: &Ctx) -> Result<()> {
    for item in ctx.store.items_on_disk_with_stashes()? {
        let Some(checkout) = &item.checkout else { continue };
        ctx.for_item("reconcile.stash", &item, |ctx| {
            let is_starting = item.state == State::Dispatching;
            if is_starting || ctx.store.open_session_of(item.id)?.is_some() {
                return Ok(());
            }
            if let Some(repo) = ctx.store.find_repo(&item.repo_key)? {
                stash::save_vanished(
                    ctx,
                    Target { repo: &repo, owner: Owner::Item(&item), checkout },
                )?;
            }
            ctx.store.change_item(item.id, CheckoutChange::StashesChecked)?;
            Ok(())
        })?;
    }
    Ok(())
}
