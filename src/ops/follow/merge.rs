//! `auto_merge`: only a real merge, of the very commit that passed, counts.

use anyhow::Result;
use serde_json::json;

use crate::audit::Record;
use crate::model::follow::PullStatus;
use crate::model::item::{Item, PullState};
use crate::model::level::Level;
use crate::model::time::{MINUTE, Time};
use crate::ops::Ctx;
use crate::ports::Reach;
use crate::store::anomalies::AnomalyKind;

pub fn if_ready(ctx: &Ctx, item: Item, pull: &PullStatus) -> Result<Item> {
    let settings = ctx.config.of(&item.repo_key);
    let repo = ctx.store.repo(&item.repo_key)?;
    // Where the base has checks, those of a new head may only be slow to appear.
    let has_settled = !pull.base_has_checks || Time::now().since(item.changed_at) > 2 * MINUTE;
    let is_gated = has_settled
        && !settings.build.gates.is_empty()
        && item.build.delivered.as_ref().is_some_and(|(_, tip)| *tip == pull.head);
    let is_wanted = settings.follow_up.auto_merge
        && pull.base == ctx.config.base(&repo).0
        && item.backoff.is_over(Time::now());
    if !is_wanted
        || !pull.may_merge(is_gated)
        || ctx.store.at(Level::Live).anomaly(AnomalyKind::Compromised, &repo.key)?.is_some()
    {
        return Ok(item);
    }
    ctx.store
        .update_item(item.id, |item| item.backoff = item.backoff.after_failure(Time::now()))?;
    let record = Record::new("github.merge")
        .item(item.id)
        .target(format!("{}#{}", repo.key, pull.number))
        .with(json!({"head": pull.head}));
    match ctx.ports.effect(Reach::Outward, record, |_| {
        ctx.ports.github()?.squash(&repo.key, pull.number, &pull.head)
    }) {
        Ok(Some(true)) => ctx.store.update_item(item.id, |item| {
            item.pull_requests
                .iter_mut()
                .filter(|own| own.number == pull.number)
                .for_each(|own| own.state = PullState::Merged);
        }),
        Ok(_) => Ok(item),
        Err(error) => {
            ctx.warn(format!("{item} could not be merged, and is tried again later: {error:#}"));
            Ok(item)
        }
    }
}
