//! The line of the items that wait to merge into one repository's base.
//!
//! No process runs it. A place in it is a lock that the item's own process holds, beside a file that
//! says how far it has got, so one that is killed has left the line, and a reboot empties it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Ctx;
use crate::model::id::ItemId;
use crate::model::item::Item;
use crate::model::merge_queue::{self, Foundation, Stage};
use crate::sys::lock::Lock;
use crate::sys::{files, wait};

/// Its files are `NUMBER-ITEM.lock` and `NUMBER-ITEM.json`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ticket {
    number: u64,
    item: ItemId,
}

impl Ticket {
    fn of(file: &Path) -> Option<Ticket> {
        let (number, item) = file.file_stem()?.to_str()?.split_once('-')?;
        Some(Ticket { number: number.parse().ok()?, item: item.parse().ok()? })
    }

    fn lock(self, folder: &Path) -> PathBuf {
        folder.join(format!("{}-{}.lock", self.number, self.item))
    }

    fn stage(self, folder: &Path) -> PathBuf {
        self.lock(folder).with_extension("json")
    }
}

/// Dropping it leaves the queue.
pub struct Place {
    folder: PathBuf,
    ticket: Ticket,
    _lock: Lock,
}

pub fn join(ctx: &Ctx, item: &Item) -> Result<Place> {
    let folder = folder_of(ctx, item);
    let _alone = Lock::take(&ctx.config.state.merge_lock(&item.repo_key))?;
    let waiting = live_tickets(&folder)?;
    for file in files::list(&folder)? {
        if Ticket::of(&file).is_some_and(|ticket| !waiting.contains(&ticket)) {
            files::remove(&file)?;
        }
    }
    let ticket = Ticket { number: waiting.last().map_or(1, |last| last.number + 1), item: item.id };
    Ok(Place { _lock: Lock::take(&ticket.lock(&folder))?, folder, ticket })
}

/// Counted from 1. `None` if it is not in the queue.
pub fn place_of(ctx: &Ctx, item: &Item) -> Result<Option<usize>> {
    let waiting = live_tickets(&folder_of(ctx, item))?;
    Ok(waiting.iter().position(|ticket| ticket.item == item.id).map(|ahead| ahead + 1))
}

impl Place {
    /// Tells those behind.
    pub fn announce(&self, stage: &Stage) -> Result<()> {
        Ok(files::replace(&self.ticket.stage(&self.folder), serde_json::to_vec(stage)?)?)
    }

    /// Waits until there is something to build on. Gives `None` if that is the base.
    pub fn foundation(&self) -> Result<Option<String>> {
        self.wait(|foundation| match foundation {
            Foundation::Base => Some(None),
            Foundation::Commit(commit) => Some(Some(commit.into())),
            Foundation::Unsettled => None,
        })
    }

    /// Waits until it is first. Gives false as soon as the base is no longer heading for `onto`.
    pub fn wait_for_turn(&self, onto: &str) -> Result<bool> {
        self.wait(|foundation| match foundation {
            Foundation::Base => Some(true),
            Foundation::Commit(commit) if commit != onto => Some(false),
            Foundation::Commit(_) | Foundation::Unsettled => None,
        })
    }

    /// Those ahead have time limits of their own, so this needs none.
    fn wait<T>(&self, answer: impl Fn(Foundation) -> Option<T>) -> Result<T> {
        let ask = || anyhow::Ok(answer(merge_queue::foundation(&self.stages_ahead()?)));
        loop {
            if let Some(answer) = wait::until(Duration::MAX, ask)? {
                return Ok(answer);
            }
        }
    }

    fn stages_ahead(&self) -> Result<Vec<Stage>> {
        let mut stages = Vec::new();
        for ticket in live_tickets(&self.folder)?.into_iter().filter(|it| *it < self.ticket) {
            // What a later release announces may be unknown here. That item is then waited for.
            let announced = files::read(&ticket.stage(&self.folder))?.unwrap_or_default();
            stages.push(serde_json::from_slice(&announced).unwrap_or_default());
        }
        Ok(stages)
    }
}

fn folder_of(ctx: &Ctx, item: &Item) -> PathBuf {
    ctx.config.state.merge_queue(&item.repo_key, item.level)
}

/// The first comes first.
fn live_tickets(folder: &Path) -> Result<Vec<Ticket>> {
    let mut tickets = Vec::new();
    for file in files::list(folder)? {
        if let Some(ticket) = Ticket::of(&file)
            && file == ticket.lock(folder)
            && Lock::is_held(&file)?
        {
            tickets.push(ticket);
        }
    }
    tickets.sort();
    Ok(tickets)
}
