//! `restore`: bringing back the checkout that was saved last. It overwrites nothing.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::item::change::CheckoutChange;
use crate::model::item::{Checkout, Item, Preparation};
use crate::ops::workspace::removal::{self, Force};
use crate::ops::{Ctx, sessions};
use crate::store::rescues::Rescue;
use crate::sys::files;

pub fn restore(ctx: &Ctx, seen: &Item) -> Result<()> {
    let ctx = &ctx.about(seen);
    ctx.log.act(Record::new("worktree.restore").item(seen.id), |detail| {
        let _lock = ctx.lock_item(seen)?;
        let rescue = last_rescue(ctx, seen)?;
        make_way(ctx, &sessions::settled(ctx, seen)?, &rescue)?;
        detail["name"] = json!(rescue.name);

        let checkout = Checkout { preparation: Preparation::Finished, ..rescue.checkout.clone() };
        ctx.store.change_item(seen.id, CheckoutChange::Restored(checkout.clone()))?;
        ctx.ports.git(&ctx.store.repo(&seen.repo_key)?).restore(&checkout, &rescue.git_ref())?;
        let ignored_files = ctx.config.state.rescues().join(&rescue.name);
        if ignored_files.exists() {
            files::copy(&ignored_files, &checkout.path)?;
        }
        ctx.ports.spawner().port_block(&checkout.path)?;
        ctx.tell(format!("{} is back, on {}", checkout.path.display(), checkout.branch));
        Ok(())
    })
}

fn last_rescue(ctx: &Ctx, item: &Item) -> Result<Rescue> {
    let is_its = |rescue: &Rescue| rescue.item_id == Some(item.id) && rescue.has_ref;
    match ctx.store.rescues()?.into_iter().rfind(is_its) {
        Some(rescue) => Ok(rescue),
        None => refuse!(
            NoRescue,
            "nothing of {item} has been saved, or it has expired; see `robot-army log --item {}`",
            item.id
        ),
    }
}

fn make_way(ctx: &Ctx, item: &Item, rescue: &Rescue) -> Result<()> {
    // After a reset the item may have started afresh; that work is saved in its turn.
    if let Some(current) = &item.checkout
        && current.path.exists()
        && current.created_ms != rescue.checkout.created_ms
    {
        removal::discard(ctx, item, current, Force::Work)?;
    } else if rescue.checkout.path.exists() {
        refuse!(
            Occupied,
            "{} is there already; what was saved is at {}",
            rescue.checkout.path.display(),
            rescue.git_ref()
        );
    }
    Ok(())
}
