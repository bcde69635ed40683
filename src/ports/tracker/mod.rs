//! Trackers: the places where work is written down. Each lists its tasks, reads one, and says how
//! one is commented on and closed. `model::source` has the list of kinds.
//!
//! A listing is the whole of what a repository has there, so a task that is not in it has gone. A
//! tracker that could not read everything lists nothing.

use anyhow::Result;

use super::Ports;
use crate::audit::Record;
use crate::model::item::{Item, Source};
use crate::model::message::Message;
use crate::model::repo::Repo;
use crate::model::task::Task;
use crate::model::trouble::{Problem, Subject};
use crate::sys::files;

macro_rules! declare_trackers {
    ($($variant:ident = $name:literal in $module:ident,)+) => {
        $(pub mod $module;)+

        pub fn of(source: Source) -> &'static dyn Tracker {
            match source {
                $(Source::$variant => &$module::$variant,)+
            }
        }
    };
}

with_sources!(declare_trackers);

pub trait Tracker {
    fn rules(&self) -> Rules;

    /// Gives `intake` the tasks of each of these repositories whose tasks may have changed.
    fn list(&self, ports: &Ports, repos: &[Repo], depth: Depth, intake: &dyn Intake) -> Result<()>;

    /// The task as it is now, or `None` if there is no such task. One that lives in the repository
    /// is read at `base_commit`, or else at the base as the clone last saw it.
    fn read(
        &self,
        ports: &Ports,
        repo: &Repo,
        reference: &str,
        base_commit: Option<&str>,
    ) -> Result<Option<Task>>;

    /// The message that comments on the item's task, if it can be commented on.
    fn comment(&self, item: &Item, body: String) -> Option<Message>;

    /// The message that closes the item's task once its work is on the base, if that needs one.
    fn closing_message(&self, item: &Item) -> Option<Message>;

    /// The edit of this commit that closes the item's task when it is merged, if that needs one.
    fn closing_edit(
        &self,
        ports: &Ports,
        repo: &Repo,
        item: &Item,
        commit: &str,
    ) -> Result<Option<Edit>>;
}

/// How a kind of tracker's tasks become items.
pub struct Rules {
    /// A task that is not eligible still gets an item, so that the user can see why.
    pub shows_ineligible: bool,
    /// A person who asks for an item by name may start it though its task is not eligible. That
    /// must be false wherever a stranger can write a task.
    pub lets_operator_waive: bool,
    /// A newly queued item waits until its project board and its dependencies have been read.
    pub has_admission: bool,
    /// Its listing holds even finished tasks, so one that is missing has been deleted.
    pub lists_everything: bool,
    /// What an item says once its task has been deleted.
    pub why_gone: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// What may have changed since the last poll, at a cost that does not grow with the rest.
    Changes,
    /// Everything, whatever is remembered and whatever has failed before.
    Everything,
}

/// Whoever turns listed tasks into items.
pub trait Intake {
    /// These are all of the repository's tasks. A tracker may call this inside a transaction.
    fn admit(&self, repo: &Repo, tasks: &[Task]) -> Result<()>;

    fn warn(&self, warning: String);

    /// Whether the subject has no trouble, or this is its next try.
    fn may_try(&self, subject: &Subject) -> Result<bool>;

    fn worked(&self, subject: &Subject) -> Result<()>;

    /// A read has failed, and the listing goes on with whatever does not need it.
    fn failed(&self, record: Record, error: &anyhow::Error, problem: Problem) -> Result<()>;
}

/// A new content for one file, and the message of its commit.
pub struct Edit {
    pub path: String,
    pub content: String,
    pub message: String,
}

/// The next of these repositories in a rotation, so that an idle poll visits one however many there
/// are.
fn next_in_turn<'a>(ports: &Ports, rotation: &str, repos: &[&'a Repo]) -> Result<Option<&'a Repo>> {
    // A file rather than a note, because a write to the database would sync the disk on every poll.
    let file = ports.config.state.turn(rotation, ports.level);
    let last = files::read_text(&file)?;
    let place_of_last = repos.iter().position(|repo| Some(&repo.key) == last.as_ref());
    let after_last = place_of_last.and_then(|place| repos.get(place + 1));
    let Some(&next) = after_last.or(repos.first()) else { return Ok(None) };
    if Some(&next.key) != last.as_ref() {
        files::replace(&file, &next.key)?;
    }
    Ok(Some(next))
}
