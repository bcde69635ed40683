//! `auto_merge`: only a real merge, of the very commit that passed, counts.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::model::follow::PullStatus;
use crate::model::item::Item;
use crate::model::item::change::PullChange;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ops::integrity::seal;
use crate::ports::{Reach, forge};

/// Where the base has checks, those of a new head may only be slow to appear.
const TIME_FOR_CHECKS_TO_APPEAR: Duration = Duration::from_secs(120);

/// Gives the item as that leaves it.
pub fn if_ready(ctx: &Ctx, item: Item, pull: &PullStatus) -> Result<Item> {
    let repo = ctx.store.repo(&item.repo_key)?;
    let is_wanted =
        ctx.config.of(&repo.key).follow_up.auto_merge && pull.base == ctx.config.base(&repo).0;
    let is_ready = item.merge_backoff.is_over(Time::now())
        && pull.may_merge(do_gates_stand_in(ctx, &item, pull));
    if !is_wanted || !is_ready || seal::known_compromise(ctx, &repo.key)?.is_some() {
        return Ok(item);
    }

    ctx.store.change_item(item.id, PullChange::MergeTried)?;
    let name = forge::name_of(&repo.key)?;
    let record = forge::record(&name, "merge").item(item.id);
    let record =
        record.target(format!("{}#{}", repo.key, pull.number)).with(json!({"head": pull.head}));
    let merged = ctx.ports.effect(Reach::Outward, record, |_| {
        ctx.ports.forge(&name)?.merge(&repo.key, pull.number, &pull.head)
    });
    match merged {
        Ok(Some(true)) => {
            ctx.store.change_item(item.id, PullChange::Merged { number: pull.number })
        }
        Ok(Some(false) | None) => Ok(item),
        Err(error) => {
            ctx.warn(format!("{item} could not be merged, and is tried again later: {error:#}"));
            Ok(item)
        }
    }
}

/// Whether our own gates passed on this very head, and may stand in for checks if it has none.
fn do_gates_stand_in(ctx: &Ctx, item: &Item, pull: &PullStatus) -> bool {
    let may_get_checks =
        pull.base_has_checks && Time::now().since(item.changed_at) <= TIME_FOR_CHECKS_TO_APPEAR;
    let has_gates = !ctx.config.of(&item.repo_key).build.gates.is_empty();
    let is_what_passed = item.build.delivered.as_ref().is_some_and(|range| range.to == pull.head);
    has_gates && is_what_passed && !may_get_checks
}
