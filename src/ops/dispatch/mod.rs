//! Starting what is queued.
//!
//! The pass picks items and starts one preparer process for each. A preparer takes its item's lock
//! and then its slot, checking the caps again inside that transaction, and the pass goes on to the
//! next only then. So the order holds, no slot is ever without a held lock, and slow work overlaps.

mod preparer;
mod programs;

use anyhow::Result;
use serde_json::json;

pub use self::preparer::{Preparer, prepare};
use super::{Ctx, queue};
use crate::audit::Record;
use crate::model::hold::Hold;
use crate::model::id::RunId;
use crate::model::item::Item;
use crate::model::notes::LoggedHold;
use crate::schedule::queue::Place;
use crate::store::unless_unreadable;

/// Starts a preparer for each fix that is due, then for each item outside any `go` that may start.
/// The caller holds the dispatch lock.
pub fn start_due(ctx: &Ctx) -> Result<Vec<Preparer>> {
    programs::note_missing(ctx)?;
    let places = queue::front(ctx, None)?;
    log_hold(ctx, &places)?;
    let fixes = queue::due_fixes(ctx)?;
    start_each(ctx, fixes.into_iter().chain(startable(places)))
}

/// The same for at most `most` items of one `go`.
pub fn start_of_run(ctx: &Ctx, run_id: &RunId, most: usize) -> Result<Vec<Preparer>> {
    programs::note_missing(ctx)?;
    start_each(ctx, startable(queue::front(ctx, Some(run_id))?).take(most))
}

fn startable(places: Vec<Place>) -> impl Iterator<Item = Item> {
    let may_start = |place: &Place| place.may_start && !place.item.is_set_back_by(Hold::NoAgent);
    places.into_iter().filter(may_start).map(|place| place.item)
}

fn start_each(ctx: &Ctx, items: impl Iterator<Item = Item>) -> Result<Vec<Preparer>> {
    let mut preparers = Vec::new();
    for item in items {
        preparers.push(Preparer::start(ctx, item)?);
    }
    Ok(preparers)
}

/// Logs what holds the head of the queue when that changes, rather than on every pass.
fn log_hold(ctx: &Ctx, places: &[Place]) -> Result<()> {
    let first_held = places.iter().find_map(|place| Some((place.item.id, place.hold.as_ref()?)));
    let now = LoggedHold(first_held.map(|(id, held)| (id, held.hold)));
    // A note that cannot be read costs only one record more.
    let logged = unless_unreadable(ctx.store.note::<LoggedHold>())?;
    if logged.is_some_and(|logged| logged.unwrap_or_default() == now) {
        return Ok(());
    }
    ctx.store.set_note(&now)?;
    ctx.log.event(match first_held {
        Some((id, held)) => Record::new("dispatch.at_capacity").with(json!({
            "item_id": id,
            "reason": held.hold,
            "detail": held.reason,
            "queued": ctx.store.count_queued()?,
        })),
        None => Record::new("dispatch.hold_ended"),
    })
}
