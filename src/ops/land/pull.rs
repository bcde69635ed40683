//! Merging an item's open pull request, at the very head that was judged.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::model::follow::{MergeQueue, PullStatus};
use crate::model::item::Item;
use crate::model::item::change::PullChange;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ports::forge::Merging;
use crate::ports::{Reach, forge};

const TIME_FOR_CHECKS_TO_APPEAR: Duration = Duration::from_secs(120);

/// Where the base has checks, those of a new head may only be slow to appear.
pub fn may_yet_get_checks(item: &Item, pull: &PullStatus) -> bool {
    let pushed_at = item.changed_at.max(item.build.landed_by_hand_at.unwrap_or_default());
    pull.base_has_checks && Time::now().since(pushed_at) <= TIME_FOR_CHECKS_TO_APPEAR
}

/// That this head has been put into the merge queue.
pub fn queue_event(pull: &PullStatus) -> String {
    format!("queued:{}", pull.head)
}

/// Asks the forge, and notes its answer on the item. `None` in a rehearsal.
pub fn merge(ctx: &Ctx, item: &Item, pull: &PullStatus) -> Result<Option<Merging>> {
    let name = forge::name_of(&item.repo_key)?;
    let target = format!("{}#{}", item.repo_key, pull.number);
    let detail = json!({"head": pull.head, "by_queue": pull.queue != MergeQueue::NotRequired});
    let record = forge::record(&name, "merge").item(item.id).target(target).with(detail);
    let ask = |_: &mut _| ctx.ports.forge(&name)?.merge(&item.repo_key, pull);
    let merging = ctx.ports.effect(Reach::Outward, record, ask)?;
    let change = match merging {
        Some(Merging::Merged) => PullChange::Merged { number: pull.number },
        Some(Merging::Queued) => PullChange::Handled(queue_event(pull)),
        None => return Ok(None),
    };
    ctx.store.change_item(item.id, change)?;
    Ok(merging)
}
