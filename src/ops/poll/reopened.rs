//! Done items whose tasks are open. An issue keeps its label when it is closed, so reopening it
//! starts nothing: only a label that is added after the item was done does, and only once.

use std::time::Duration;

use anyhow::Result;

use crate::model::item::change::{PullChange, StartChange};
use crate::model::item::{Item, Source, State};
use crate::model::notes::ReopenedItems;
use crate::model::repo::Repo;
use crate::model::task::Task;
use crate::model::time::Time;
use crate::ops::Ctx;
use crate::ops::reopen::reopen;
use crate::store::unless_unreadable;
use crate::sys::lock::Lock;

/// A forge rounds its times down to this.
const PRECISION: Duration = Duration::from_secs(1);

/// `reopened` is every done item whose task this tracker lists as eligible.
pub fn note(ctx: &Ctx, repo: &Repo, source: Source, reopened: &[(Item, &Task)]) -> Result<()> {
    let key = ReopenedItems::key(source, &repo.key);
    if reopened.is_empty() {
        ctx.store.delete_note_on::<ReopenedItems>(&key)?;
        return Ok(());
    }
    let count_from = ctx.store.obeyed_from()?;
    let mut note = ReopenedItems::default();
    for (item, task) in reopened {
        note.all.push(item.id);
        if let Some(at) = task.labelled_at
            && is_new_label(item, at, count_from)
        {
            note.labelled_anew.push((item.id, at));
        }
    }
    ctx.store.set_note_on(&key, &note)?;
    Ok(())
}

/// The label that brought the item in is older than the item, even within one second.
fn is_new_label(item: &Item, at: Time, count_from: Time) -> bool {
    let is_after_done = at + PRECISION > item.changed_at && at > item.created_at;
    is_after_done && at > count_from && item.follow_up.is_new(&label_event(at))
}

/// Remembered, or a clock that is behind would have one label ask for the work again and again.
fn label_event(at: Time) -> String {
    format!("labelled:{}", at.0)
}

/// Queues those that were labelled anew. One waits while its last session lasts. One that fails is
/// tried again when its repository is next listed.
pub fn queue_labelled(ctx: &Ctx) -> Result<()> {
    ctx.store.obeyed_from()?;
    for (key, mut note) in ctx.store.notes::<ReopenedItems>()? {
        for (id, at) in note.labelled_anew.clone() {
            let Some(_lock) = Lock::try_take(&ctx.config.state.item_lock(id))? else { continue };
            let Some(item) = unless_unreadable(ctx.store.item(id))? else { continue };
            if item.state == State::Done {
                if ctx.store.open_session_of(id)?.is_some() {
                    continue;
                }
                ctx.for_item("poll.reopen", &item, |ctx| queue(ctx, &item, at))?;
            }
            note.labelled_anew.retain(|(other, _)| *other != id);
            ctx.store.set_note_on(&key, &note)?;
        }
    }
    Ok(())
}

fn queue(ctx: &Ctx, item: &Item, labelled_at: Time) -> Result<()> {
    reopen(ctx, item, "its issue was labelled anew")?;
    ctx.store.write(|| {
        ctx.store.change_item(item.id, PullChange::Handled(label_event(labelled_at)))?;
        ctx.store.change_item(item.id, StartChange::AdmissionBegan)?;
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_counts_once_and_only_from_the_second_in_which_the_item_was_done() {
        let mut item = Item { created_at: Time(1200), changed_at: Time(5300), ..Item::default() };
        let counts = |item: &Item, at, from| is_new_label(item, Time(at), Time(from));
        assert!(counts(&item, 5000, 0));
        assert!(!counts(&item, 4000, 0));
        assert!(!counts(&item, 6000, 6100));
        assert!(!counts(&Item { changed_at: Time(1900), ..item.clone() }, 1000, 0));
        item.follow_up.mark_handled([label_event(Time(9000))]);
        assert!(!counts(&item, 9000, 0));
    }
}
