//! Bringing a repository's items into line with the whole of what one tracker lists, in one
//! transaction. An item that has started moves only when its task is finished.

use std::collections::HashSet;

use anyhow::Result;

use super::reopened;
use crate::audit::Record;
use crate::model::item::change::{StartChange, TrackerChange};
use crate::model::item::{Item, NewItem, Source, State};
use crate::model::repo::Repo;
use crate::model::task::{Eligibility, Task};
use crate::model::trouble::{Problem, Subject};
use crate::ops::intake::{self, dependencies};
use crate::ops::{Ctx, lifecycle, trouble};
use crate::ports::forge;
use crate::ports::tracker::{self, Intake, Rules};
use crate::store::{Awaiting, unless_unreadable};

pub struct Admitter<'a> {
    pub ctx: &'a Ctx,
    pub source: Source,
}

impl Intake for Admitter<'_> {
    fn admit(&self, repo: &Repo, tasks: &[Task]) -> Result<()> {
        self.ctx.store.write(|| {
            let mut reopened = Vec::new();
            for task in tasks {
                let item = unless_unreadable(self.admit_task(repo, task))?.flatten();
                if let Some(item) = item.filter(|item| stays_done(item, task)) {
                    reopened.push((item, task));
                }
            }
            reopened::note(self.ctx, repo, self.source, &reopened)?;
            self.note_unlisted(repo, tasks)
        })
    }

    fn warn(&self, warning: String) {
        self.ctx.warn(warning);
    }

    fn may_try(&self, subject: &Subject) -> Result<bool> {
        trouble::may_try(self.ctx, subject)
    }

    fn worked(&self, subject: &Subject) -> Result<()> {
        trouble::lift(self.ctx, subject)
    }

    fn failed(&self, record: Record, error: &anyhow::Error, problem: Problem) -> Result<()> {
        self.ctx.note_failure(record, error)?;
        trouble::raise(self.ctx, problem)
    }
}

impl Admitter<'_> {
    fn rules(&self) -> Rules {
        tracker::of(self.source).rules()
    }

    /// Gives its item as that was before, if it has one.
    fn admit_task(&self, repo: &Repo, task: &Task) -> Result<Option<Item>> {
        let store = &self.ctx.store;
        let deserves_item =
            self.rules().shows_ineligible || task.eligibility == Eligibility::Eligible;
        let item = match store.find_item(&repo.key, &task.reference)? {
            Some(item) if item.source == self.source => item,
            None if deserves_item => store.add_item(NewItem {
                repo_key: repo.key.clone(),
                source: self.source,
                reference: task.reference.clone(),
                reason: task.eligibility.objection().map(String::from),
                opened_at: task.opened_at.unwrap_or(repo.onboarded_at),
                ..NewItem::default()
            })?,
            Some(_) | None => return Ok(None),
        };
        self.follow(&item, task)?;
        Ok(Some(item))
    }

    fn note_unlisted(&self, repo: &Repo, tasks: &[Task]) -> Result<()> {
        let listed: HashSet<String> =
            tasks.iter().map(|task| task.reference.to_uppercase()).collect();
        for item in self.ctx.store.unstarted_in(&repo.key, self.source)? {
            if listed.contains(&item.reference.to_uppercase()) {
                continue;
            }
            if self.rules().lists_everything {
                self.follow(&item, &intake::gone(&item))?;
            } else {
                // It is closed or unlabelled, and reconcile finds out which.
                self.ctx.store.change_item(item.id, TrackerChange::Listed(false))?;
            }
        }
        Ok(())
    }

    /// Makes the item say what its task says, and stand where that puts it.
    fn follow(&self, item: &Item, task: &Task) -> Result<()> {
        let ctx = self.ctx;
        // A list does not say who edited an issue, so what a closer read found stands until the text
        // changes.
        if item.tainted_wording.as_ref().is_some_and(|tainted| *tainted == task.wording()) {
            ctx.store.change_item(item.id, TrackerChange::Listed(true))?;
            return Ok(());
        }
        let item = intake::refresh(ctx, item, task)?;
        let state = task.eligibility.state();
        let objection = task.eligibility.objection();
        if item.state == state {
            if let Some(objection) = objection {
                ctx.store.change_item(item.id, TrackerChange::ReasonChanged(objection))?;
            }
        } else if follows_task(&item, state) {
            lifecycle::advance(ctx, &item, state, objection.unwrap_or("it is eligible"))?;
            if state == State::Ready && self.rules().has_admission {
                ctx.store.change_item(item.id, StartChange::AdmissionBegan)?;
            }
        }
        Ok(())
    }
}

/// Whether the item moves to the state that its task calls for.
fn follows_task(item: &Item, state: State) -> bool {
    match item.state {
        State::Discovered | State::Ready => true,
        // Its task is open again, and nothing was ever done on it.
        State::Done => state == State::Ready && item.attempts == 0 && item.checkout.is_none(),
        // Its preparer reads the task itself.
        State::Dispatching | State::Abandoned => false,
        State::Active | State::AwaitingReview | State::Interrupted | State::Failed => {
            state == State::Done
        }
    }
}

/// Whether the item is done and remains so, though its task is eligible.
fn stays_done(item: &Item, task: &Task) -> bool {
    let is_eligible = task.eligibility == Eligibility::Eligible;
    item.state == State::Done && is_eligible && !follows_task(item, State::Ready)
}

/// Ends the admission of newly queued items, and asks about their dependencies. Until there is an
/// answer, those count as open.
pub fn finish_admissions(ctx: &Ctx) -> Result<()> {
    let items = ctx.store.items_awaiting(Awaiting::Admission)?;
    if items.is_empty() {
        return Ok(());
    }
    ctx.store.write(|| {
        for item in &items {
            ctx.store.change_item(item.id, StartChange::AdmissionEnded)?;
        }
        Ok(())
    })?;
    let unmet = dependencies::unmet(&items);
    let queries: Vec<_> = unmet.iter().map(dependencies::query).collect();
    let answers = forge::ask_each(&queries, |name, share| {
        let answers = ctx.ports.forge(name).and_then(|forge| forge.progress(share));
        ctx.carry_on(Record::new("poll.error"), answers)
    })?;
    dependencies::apply(ctx, &items, &unmet, &answers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_never_makes_an_illegal_move_or_starts_work_twice() {
        use crate::model::names::Named;
        for &from in State::ALL {
            for to in
                [State::Discovered, State::Ready, State::Done].into_iter().filter(|to| *to != from)
            {
                let fresh = Item { state: from, ..Item::default() };
                assert!(!follows_task(&fresh, to) || from.may_become(to), "{from} to {to}");
                let worked_on = Item { attempts: 1, ..fresh };
                assert!(!follows_task(&worked_on, to) || from.is_unstarted() || to == State::Done);
            }
        }
    }
}
