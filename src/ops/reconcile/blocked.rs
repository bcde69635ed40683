//! What stands between finished work and the base: a checkout that was left half moved, which is put
//! right here, and whatever the user must clear, which is looked at again.

use anyhow::Result;

use crate::audit::Record;
use crate::model::build::Obstacle;
use crate::model::item::Item;
use crate::model::item::change::BuildChange;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::git::BaseMove;
use crate::store::Awaiting;
use crate::sys::files;
use crate::sys::lock::Lock;

/// Puts right each move of a user's checkout that a kill or a reboot cut short.
pub fn settle_checkouts(ctx: &Ctx) -> Result<()> {
    if files::list(&ctx.config.state.checkout_moves())?.is_empty() || ctx.log.simulated {
        return Ok(());
    }
    for repo in ctx.store.repos()? {
        // Whoever holds the lock is still making the move, or will settle it first.
        if let Some(_alone) = Lock::try_take(&ctx.config.state.merge_lock(&repo.key))? {
            let settled = ctx.ports.git(&repo).resume_checkout_move();
            ctx.carry_on(Record::new("reconcile.checkout").repo(&repo.key), settled)?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum When {
    Due,
    Now,
}

pub fn check_all(ctx: &Ctx) -> Result<()> {
    check_each(ctx, When::Due)
}

/// For a user who asks, and so waits out no back-off.
pub fn check_all_now(ctx: &Ctx) -> Result<()> {
    check_each(ctx, When::Now)
}

fn check_each(ctx: &Ctx, when: When) -> Result<()> {
    for item in ctx.store.items_awaiting(Awaiting::Delivery)? {
        ctx.for_item("reconcile.blocked", &item, |ctx| check(ctx, &item, when))?;
    }
    Ok(())
}

fn check(ctx: &Ctx, item: &Item, when: When) -> Result<()> {
    let Some(blocked) = &item.build.blocked else { return Ok(()) };
    let repo = ctx.store.repo(&item.repo_key)?;
    let git = ctx.ports.git(&repo);
    let change = match (&blocked.obstacle, &item.build.delivered) {
        // Each try may ask the user for a passphrase or a touch, so they grow rarer.
        (Obstacle::Signing(backoff), _) if when == When::Due && !backoff.is_over(Time::now()) => {
            return Ok(());
        }
        (Obstacle::Signing(_), _) if !git.can_sign()? => BuildChange::StillCannotSign,
        (Obstacle::Checkout, Some(range)) if git.commit_of(&range.to)?.is_some() => {
            let base = ctx.config.base(&repo).0;
            let backlog = ctx.config.backlog(&repo);
            match git.obstacle_to(BaseMove { base, from: &range.from, to: &range.to, backlog })? {
                Some(reason) if reason == blocked.reason => return Ok(()),
                Some(reason) => BuildChange::Blocked(Obstacle::Checkout, reason),
                None => BuildChange::Unblocked,
            }
        }
        (Obstacle::Signing(_) | Obstacle::Checkout, _) => BuildChange::Unblocked,
    };
    if matches!(change, BuildChange::Unblocked) {
        ctx.log.event(Record::new("build.unblocked").item(item.id))?;
        ctx.tell(format!("{item} can be delivered now"));
    }
    ctx.store.change_item(item.id, change)?;
    Ok(())
}
