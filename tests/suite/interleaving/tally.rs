//! How often a run reached the states that matter. One that never does would prove nothing.

use std::collections::BTreeMap;
use std::fmt;

use super::verb::Verb;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// We moved the base.
    Merge,
    /// Work passed its gate, and was neither merged, sent back nor killed.
    BlockedMerge,
    /// Work was put on top of another item's in the merge queue.
    Queued,
    /// It had to be put on top again.
    QueuedAgain,
    /// A ref appeared under `refs/robot-army/rescue/`.
    Rescue,
    /// A worktree was removed.
    Removal,
    /// Processes were killed while they waited.
    Kill,
    /// Processes were killed around one of git's writes, or during one.
    KillAtWrite,
    /// A verb exited 0.
    Success(Verb),
}

/// How many of each there must be in 10,000 steps, which is well below what is usual.
const MINIMUMS: [(Event, usize); 8] = [
    (Event::Queued, 10),
    (Event::QueuedAgain, 10),
    (Event::Merge, 120),
    (Event::BlockedMerge, 40),
    (Event::Rescue, 300),
    (Event::Removal, 150),
    (Event::Kill, 15),
    (Event::KillAtWrite, 80),
];

/// The same for each verb that takes an item. Few items fail, so `retry` is rare.
const MINIMUM_SUCCESSES: usize = 2;

#[derive(Default)]
pub struct Tally(BTreeMap<Event, usize>);

impl Tally {
    pub fn add(&mut self, event: Event, count: usize) {
        *self.0.entry(event).or_default() += count;
    }

    pub fn count(&self, event: Event) -> usize {
        self.0.get(&event).copied().unwrap_or_default()
    }

    pub fn absorb(&mut self, other: Tally) {
        for (event, count) in other.0 {
            self.add(event, count);
        }
    }

    /// An event that happened too seldom for a run of this length, if there is one.
    pub fn shortfall(&self, steps: usize) -> Option<Event> {
        let verbs = Verb::FOR_ITEMS.map(|(verb, _)| (Event::Success(verb), MINIMUM_SUCCESSES));
        for (event, minimum) in MINIMUMS.into_iter().chain(verbs) {
            if self.count(event) < minimum * steps / 10_000 {
                return Some(event);
            }
        }
        None
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}
