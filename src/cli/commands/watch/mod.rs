//! `watch`: follows what is at work until nothing is, and then sums it up. It changes nothing.
//!
//! An item that has once been watched stays watched, so that its end is shown and summed up.

mod events;
mod progress;
mod summary;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use self::events::Events;
use self::progress::Progress;
use crate::cli::call::Call;
use crate::cli::output::Reply;
use crate::cli::verb::{JSON, Opt, flag};
use crate::model::id::ItemId;
use crate::model::item::{Item, State};
use crate::sys::signals::{STOPS, Signals};
use crate::view::View;

pub const EVENTS: Opt = flag("events", "Print the runs' events, a line each");

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How many queued items are asked whether they are about to start.
const MOST_ASKED: usize = 20;

pub fn watch(call: &Call) -> Result<Reply> {
    let ctx = call.open()?;
    let only = if call.operands.is_empty() { None } else { Some(call.item(&ctx)?.id) };
    let view = call.view(&ctx);
    let mut watched = Watched { view: &view, only, ids: BTreeSet::new() };
    let mut events = Events::new(&view, call.has(JSON));
    let mut progress = Progress::new(&view, &ctx.ports);
    let signals = Signals::catch(&STOPS)?;
    loop {
        let frame = watched.next_frame()?;
        if call.has(EVENTS) {
            events.print_new(&frame)?;
        } else if !call.has(JSON) {
            progress.draw(&frame)?;
        }
        if frame.is_last {
            break;
        }
        signals.nap(POLL_INTERVAL)?;
        if signals.take_stop().is_some() {
            return Ok(Reply::default());
        }
    }
    if call.has(EVENTS) { Ok(Reply::default()) } else { summary::summary(&view, &watched.ids) }
}

/// The watched items at one moment.
struct Frame {
    items: Vec<Item>,
    /// The user has named an item, and it is the only one.
    is_named: bool,
    /// Nothing is at work, or about to be.
    is_last: bool,
}

struct Watched<'a> {
    view: &'a View<'a>,
    only: Option<ItemId>,
    ids: BTreeSet<ItemId>,
}

impl Watched<'_> {
    fn next_frame(&mut self) -> Result<Frame> {
        let store = self.view.store;
        // In one transaction, or an item that starts between the two reads would be in neither.
        let (mut working, mut ready) =
            store.read(|| Ok((self.view.at_work()?, store.items(&[State::Ready])?)))?;
        if let Some(id) = self.only {
            working.retain(|item| item.id == id);
            ready.retain(|item| item.id == id);
            self.ids.insert(id);
        }
        self.ids.extend(working.iter().map(|item| item.id));
        let is_busy = !working.is_empty() || self.is_any_imminent(&ready)?;
        if self.ids.is_empty() && !is_busy {
            self.ids = self.items_of_last_run()?;
        }
        let items: Vec<Item> = self.ids.iter().map(|id| store.item(*id)).collect::<Result<_>>()?;
        let run_goes_on = self.only.is_none() && self.is_any_in_live_run(&items)?;
        Ok(Frame { items, is_named: self.only.is_some(), is_last: !is_busy && !run_goes_on })
    }

    fn is_any_imminent(&self, ready: &[Item]) -> Result<bool> {
        for item in ready.iter().take(MOST_ASKED) {
            if self.view.is_imminent(item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_any_in_live_run(&self, items: &[Item]) -> Result<bool> {
        for item in items {
            if self.view.is_in_live_run(item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those of them that still exist. They are what is shown when nothing is at work.
    fn items_of_last_run(&self) -> Result<BTreeSet<ItemId>> {
        let Some(run_id) = self.view.last_run()? else { return Ok(BTreeSet::new()) };
        let Some(run) = self.view.run(&run_id)? else { return Ok(BTreeSet::new()) };
        let ids = run.tickets.values().map(|ticket| ticket.item_id);
        Ok(ids.filter(|id| self.view.store.item(*id).is_ok()).collect())
    }
}
