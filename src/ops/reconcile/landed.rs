//! Finishing items that have no issue to close, once their commits have reached the base. A row
//! that says Done is poll's to notice.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use crate::audit::Record;
use crate::model::item::change::CheckoutChange;
use crate::model::item::{Item, State};
use crate::ops::integrity::seal;
use crate::ops::workspace::candidate;
use crate::ops::{Ctx, lifecycle};
use crate::sys::lock::Lock;

pub fn finish_landed(ctx: &Ctx) -> Result<()> {
    let mut by_repo: BTreeMap<String, Vec<Item>> = BTreeMap::new();
    for item in ctx.store.items(&State::IN_FLIGHT)? {
        if item.build.landing.is_some() && !Lock::is_held(&ctx.config.state.item_lock(item.id))? {
            // A `land` that was killed has left the clone sealed, and perhaps its gate running.
            ctx.for_item("reconcile.landing", &item, |ctx| {
                candidate::clear_up_if_idle(ctx, &item)?;
                seal::release(ctx, &item.repo_key)
            })?;
        }
        let has_pipeline = item.state == State::Active && item.build.is_unattended;
        if !item.source.is_issue() && item.checkout.is_some() && !has_pipeline {
            by_repo.entry(item.repo_key.clone()).or_default().push(item);
        }
    }
    for (key, items) in by_repo {
        ctx.carry_on(Record::new("reconcile.backlog").repo(&key), check_repo(ctx, &key, &items))?;
    }
    Ok(())
}

/// One git call covers all the items whose branch and base have not moved.
fn check_repo(ctx: &Ctx, key: &str, items: &[Item]) -> Result<()> {
    let Some(repo) = ctx.store.find_repo(key)?.filter(|repo| repo.path.exists()) else {
        return Ok(());
    };
    let git = ctx.ports.git(&repo);
    let base = ctx.config.base(&repo).0;
    let upstream = git.upstream(base);
    let refs: HashMap<String, String> = git.refs(&["refs/heads", &upstream])?.into_iter().collect();
    let Some(base_commit) = refs.get(&upstream) else { return Ok(()) };
    for item in items {
        let Some(checkout) = &item.checkout else { continue };
        let Some(tip) = refs.get(&format!("refs/heads/{}", checkout.branch)) else { continue };
        let have_both_moved = *tip != checkout.base_commit && *base_commit != checkout.base_commit;
        let pair = format!("{tip} {base_commit}");
        if !have_both_moved || checkout.compared.as_ref() == Some(&pair) {
            continue;
        }
        if git.has_landed(&checkout.branch, base_commit)? {
            ctx.store.change_item(item.id, CheckoutChange::Landed)?;
            lifecycle::advance(ctx, item, State::Done, &format!("its commits are on {base}"))?;
        } else {
            ctx.store.change_item(item.id, CheckoutChange::Compared(pair))?;
        }
    }
    Ok(())
}
