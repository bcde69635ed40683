//! An item as its row holds it. The columns are those of release 0.1.0, whose `ra-build` may still
//! be reading and writing them.

use serde::{Deserialize, Serialize};

use crate::model::backoff::Backoff;
use crate::model::build::Build;
use crate::model::follow::FollowUp;
use crate::model::hold::HoldReason;
use crate::model::id::ItemId;
use crate::model::item::{
    Checkout, Claim, Cleanup, CleanupState, Item, Pull, Source, StartDelay, State,
};
use crate::model::level::Level;
use crate::model::task::{Dependency, Tags};
use crate::model::time::Time;

pub struct ItemRow {
    id: ItemId,
    level: Level,
    repo_key: String,
    source: Source,
    reference: String,
    title: String,
    url: Option<String>,
    state: State,
    previous_state: State,
    reason: Option<String>,
    listed: bool,
    tainted_wording: Option<String>,
    opened_at: Time,
    position: Option<i64>,
    dependencies: Vec<Dependency>,
    tags: Tags,
    text: Option<String>,
    build: Build,
    follow_up: FollowUp,
    claim: Option<Claim>,
    parked_in: Option<String>,
    held: bool,
    kept: bool,
    vouched: bool,
    setback: Option<HoldReason>,
    backoff: Delays,
    attempts: u32,
    killed_preparations: u32,
    checkout: Option<Checkout>,
    pull_requests: Vec<Pull>,
    cleanup_state: Option<CleanupState>,
    cleanup_reason: Option<String>,
    created_at: Time,
    changed_at: Time,
}

columns!(named State, Source, CleanupState);
columns!(json Checkout, HoldReason, Tags, Build, FollowUp, Claim, Delays);
table!(ItemRow in "work_items":
    id level repo_key source reference title url state previous_state reason listed tainted_wording
    opened_at position dependencies tags text build follow_up claim parked_in held kept vouched
    setback backoff attempts killed_preparations checkout pull_requests cleanup_state cleanup_reason
    created_at changed_at
);

/// An item's three delays. Release 0.1.0 sees only `start`, and waits that out.
#[derive(Serialize, Deserialize)]
struct Delays {
    #[serde(flatten)]
    start: Backoff,
    #[serde(default)]
    is_admission: bool,
    #[serde(default)]
    merge: Backoff,
    #[serde(default)]
    cleanup: Backoff,
}

impl Delays {
    /// The back-off after this many failures is as long as an admission.
    const ADMISSION_AS_FAILURES: u32 = 4;

    fn of(item: &Item) -> Delays {
        let start = match item.start_delay {
            StartDelay::None => Backoff::default(),
            StartDelay::AfterFailure(backoff) => backoff,
            StartDelay::Admission { since } => {
                Backoff::after_failures(Delays::ADMISSION_AS_FAILURES, since)
            }
        };
        Delays {
            start,
            is_admission: matches!(item.start_delay, StartDelay::Admission { .. }),
            merge: item.merge_backoff,
            cleanup: item.cleanup.as_ref().map(Cleanup::backoff).unwrap_or_default(),
        }
    }

    fn start_delay(&self) -> StartDelay {
        if self.is_admission {
            StartDelay::Admission { since: self.start.failed_at() }
        } else if self.start.failures > 0 {
            StartDelay::AfterFailure(self.start)
        } else {
            StartDelay::None
        }
    }
}

impl From<ItemRow> for Item {
    fn from(row: ItemRow) -> Item {
        let cleanup = row.cleanup_state.map(|state| {
            Cleanup::new(state, row.cleanup_reason.unwrap_or_default(), row.backoff.cleanup)
        });
        Item {
            id: row.id,
            level: row.level,
            repo_key: row.repo_key,
            source: row.source,
            reference: row.reference,
            title: row.title,
            url: row.url,
            state: row.state,
            previous_state: row.previous_state,
            reason: row.reason,
            listed: row.listed,
            tainted_wording: row.tainted_wording,
            opened_at: row.opened_at,
            position: row.position,
            dependencies: row.dependencies,
            tags: row.tags,
            text: row.text,
            build: row.build,
            follow_up: row.follow_up,
            claim: row.claim,
            parked_in: row.parked_in,
            held: row.held,
            kept: row.kept,
            is_requested: row.vouched,
            setback: row.setback,
            start_delay: row.backoff.start_delay(),
            merge_backoff: row.backoff.merge,
            attempts: row.attempts,
            killed_preparations: row.killed_preparations,
            checkout: row.checkout,
            pull_requests: row.pull_requests,
            cleanup,
            created_at: row.created_at,
            changed_at: row.changed_at,
        }
    }
}

impl From<Item> for ItemRow {
    fn from(item: Item) -> ItemRow {
        ItemRow {
            backoff: Delays::of(&item),
            cleanup_state: item.cleanup_state(),
            cleanup_reason: item.cleanup.map(|cleanup| cleanup.reason().into()),
            id: item.id,
            level: item.level,
            repo_key: item.repo_key,
            source: item.source,
            reference: item.reference,
            title: item.title,
            url: item.url,
            state: item.state,
            previous_state: item.previous_state,
            reason: item.reason,
            listed: item.listed,
            tainted_wording: item.tainted_wording,
            opened_at: item.opened_at,
            position: item.position,
            dependencies: item.dependencies,
            tags: item.tags,
            text: item.text,
            build: item.build,
            follow_up: item.follow_up,
            claim: item.claim,
            parked_in: item.parked_in,
            held: item.held,
            kept: item.kept,
            vouched: item.is_requested,
            setback: item.setback,
            attempts: item.attempts,
            killed_preparations: item.killed_preparations,
            checkout: item.checkout,
            pull_requests: item.pull_requests,
            created_at: item.created_at,
            changed_at: item.changed_at,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_delay_is_stored_apart_and_the_first_release_waits_as_long() {
        let backoff = |failures| Backoff::after_failures(failures, Time(5000));
        for start_delay in [
            StartDelay::None,
            StartDelay::Admission { since: Time(5000) },
            StartDelay::AfterFailure(backoff(4)),
        ] {
            let item = Item {
                start_delay,
                merge_backoff: backoff(2),
                cleanup: Some(Cleanup::Retained { reason: "dirty".into(), backoff: backoff(7) }),
                ..Item::default()
            };
            let mut row = ItemRow::from(item.clone());
            let json = serde_json::to_string(&row.backoff).unwrap();
            row.backoff = serde_json::from_str(&json).unwrap();
            assert_eq!(Item::from(row), item);

            let as_first_release: Backoff = serde_json::from_str(&json).unwrap();
            assert_eq!(as_first_release.delay(), start_delay.length());
        }
    }
}
