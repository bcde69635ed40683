//! Who goes next, with which agent, and what holds the rest.
//!
//! Everything here is a pure function of the config and of plain data, which `ops::queue` gathers.
//! So the dispatcher, the verbs, `status` and the page cannot disagree.

pub mod agents;
pub mod budget;
pub mod dependencies;
pub mod load;
pub mod queue;
pub mod scopes;
pub mod verbs;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use self::agents::AgentLoad;
use self::budget::Spending;
use crate::model::build::Mode;
use crate::model::hold::Pause;
use crate::model::id::RunId;
use crate::model::item::Item;
use crate::model::time::Time;
use crate::model::trouble::Trouble;

/// All that bears on starting some items, at one moment and one effect level.
#[derive(Default)]
pub struct Facts {
    pub now: Time,
    pub pause: Option<Pause>,
    /// The repository of each item that holds a slot.
    pub slots_in_use: Vec<String>,
    /// How many agents the user is running by hand.
    pub by_hand: usize,
    /// The items that have been started and are not done, or are done with a pull request open.
    pub started: Vec<Item>,
    /// Items that would be among those, but cannot be read.
    pub unreadable: Vec<UnreadableItem>,
    /// The repositories of the items.
    pub repos: HashMap<String, RepoFacts>,
    /// The runs, of those that the items are in, that a `go` still drives.
    pub live_runs: HashSet<RunId>,
    /// The keys of those dependencies whose own items are done.
    pub done: HashSet<String>,
    pub agents: AgentLoad,
    pub troubles: Vec<Rc<Trouble>>,
    pub spending: Spending,
}

/// A started item whose row cannot be read. Nothing shows that it has merged, so it has not.
pub struct UnreadableItem {
    /// As in `acme/shop#7`.
    pub name: String,
    pub repo_key: String,
    /// Its state says so, or is unknown.
    pub may_await_review: bool,
}

#[derive(Default)]
pub struct RepoFacts {
    /// On hold, or no longer onboarded.
    pub held: bool,
    /// Why no unattended work may run there.
    pub compromised: Option<String>,
    /// Why its base is not fit for new unattended work.
    pub red_base: Option<String>,
}

/// The mode of the item's next session. `usual` is its repository's.
pub fn mode_of(item: &Item, is_in_live_run: bool, usual: Mode) -> Mode {
    let is_unattended = item.build.is_unattended || is_in_live_run;
    item.build.choices.mode.unwrap_or(if is_unattended { Mode::Unattended } else { usual })
}
