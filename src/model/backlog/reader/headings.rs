//! What the headings above a line say of it: its epic, and whether it is work to be done now.

use super::{Doubt, Reader};
use crate::model::backlog::id;
use crate::model::backlog::list::Entry;
use crate::model::backlog::markdown::Line;
use crate::model::backlog::problem::{Kind, Problem};
use crate::model::backlog::status::{Status, status};

/// A heading that says one of these and no more gives its status to the open boxes under it. Not
/// every status is here, since "Testing" or "Review" may as well be an epic.
#[rustfmt::skip]
const STATUS_HEADINGS: [(Status, &[&str]); 4] = [
    (Status::InProgress, &["in progress", "doing", "in review"]),
    (Status::Done, &["done", "completed"]),
    (Status::Hold, &["blocked", "hold", "on hold", "deferred", "parked", "parking lot", "postponed",
        "icebox"]),
    (Status::Cut, &["cancelled", "canceled", "rejected", "dropped", "won t do", "won t fix",
        "wontfix", "out of scope"]),
];
/// Under a heading with one of these, only a box or a row can be a task.
#[rustfmt::skip]
const ASIDE_WORDS: [&str; 17] = ["done", "complete", "completed", "finished", "shipped", "released",
    "archive", "archived", "changelog", "history", "cancelled", "rejected", "legend", "conventions",
    "notes", "definitions", "principles"];
#[rustfmt::skip]
const WORK_WORDS: [&str; 14] = ["backlog", "todo", "todos", "do", "tasks", "now", "next", "later",
    "planned", "pending", "open", "bugs", "features", "priority"];
/// As in "Feature 2: Export".
const TASK_WORDS: [&str; 5] = ["feature", "task", "story", "bug", "issue"];

#[derive(Default)]
pub struct Outline {
    /// Each of these is with the depth of its heading.
    epic: Option<(usize, String)>,
    status: Option<(usize, Status)>,
    /// A heading that is written as a task, while nothing under it says otherwise.
    task_heading: Option<(usize, Doubt)>,
    /// The depth of the heading which says that no open work is under it.
    aside_from: Option<usize>,
    /// The depth and the line of the nearest heading, while it has no task under it.
    empty_section: Option<(usize, usize)>,
    /// The nearest heading says that work is listed under it.
    pub announces_work: bool,
}

impl Outline {
    pub fn epic(&self) -> Option<String> {
        self.epic.as_ref().map(|(_, name)| name.clone())
    }

    pub fn status(&self) -> Option<Status> {
        self.status.map(|(_, status)| status)
    }

    pub fn is_set_aside(&self) -> bool {
        self.aside_from.is_some()
    }

    /// Whether what is here describes a task that is written as a heading.
    pub fn is_within_task(&self) -> bool {
        self.task_heading.is_some()
    }

    /// The heading above only groups tasks.
    pub fn has_tasks(&mut self) {
        self.task_heading = None;
        self.empty_section = None;
    }

    /// A line such as `Status: open` shows that its heading is a task, and how that stands.
    pub fn read_prose(&mut self, text: &str) {
        let (Some(status), Some((depth, line))) = (stated_status(text), self.empty_section) else {
            return;
        };
        if status != Status::Todo {
            self.task_heading = None;
            self.aside_from = self.aside_from.or(Some(depth));
        } else if self.task_heading.is_none() && !self.is_set_aside() {
            let problem = Problem { line, kind: Kind::Heading };
            self.task_heading = Some((depth, Doubt { problem, id: None }));
        }
    }

    pub(super) fn take_doubt(&mut self) -> Option<Doubt> {
        self.task_heading.take().map(|(_, doubt)| doubt)
    }

    /// A second-level heading, or one that says "Epic:", names the epic of all that is under it.
    fn enter_epic(&mut self, depth: usize, heading: &str) {
        let is_within = self.epic.as_ref().is_some_and(|(outer, _)| *outer < depth);
        match heading.split_once(':') {
            Some((word, name)) if word.to_lowercase().ends_with("epic") => {
                self.epic = Some((depth, name.trim().into()));
            }
            _ if is_within => {}
            _ => self.epic = (depth > 1).then(|| (depth, heading.into())),
        }
    }

    fn enter_section(&mut self, line: &Line, depth: usize, heading: &str) {
        // The file's title says nothing of any one part.
        let is_section = depth > 1;
        let words = words_of(heading);
        let says = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let is_struck = words.is_empty() && line.source.contains("~~");
        let own_status = if is_struck { Some(Status::Cut) } else { status_of(&words) };
        let is_aside = own_status.is_some()
            || heading.contains('✅')
            || (says(&ASIDE_WORDS) && !says(&["not"]));

        let outer_status = self.status.filter(|(outer, _)| *outer < depth);
        self.status = outer_status.or(own_status.filter(|_| is_section).map(|it| (depth, it)));
        let outer_aside = self.aside_from.filter(|outer| *outer < depth);
        self.aside_from = outer_aside.or((is_section && is_aside).then_some(depth));
        self.announces_work = is_section && says(&WORK_WORDS);
        self.empty_section = is_section.then_some((depth, line.number));
    }
}

impl Reader<'_> {
    pub(super) fn read_heading(&mut self, line: &Line, depth: usize, heading: &str) {
        let outline = &mut self.outline;
        outline.enter_epic(depth, line.source.trim().trim_start_matches('#').trim());
        outline.enter_section(line, depth, heading);
        if outline.task_heading.as_ref().is_some_and(|(outer, _)| *outer >= depth) {
            self.doubts.extend(outline.take_doubt());
        }

        let boxed = Entry::of(heading).filter(|entry| entry.checkbox.is_some());
        let box_status = boxed.as_ref().and_then(|entry| status(entry.checkbox?));
        let id = id::opening(boxed.map_or(heading, |entry| entry.text)).map(|found| found.id);
        let id = id.filter(|id| id::is_unmistakable(id) && id::has_digit(id));
        let is_counted = matches!(&words_of(heading)[..], [kind, number, _, ..]
            if TASK_WORDS.contains(&kind.as_str()) && number.parse::<u32>().is_ok());
        if id.is_some() || is_counted || box_status.is_some() {
            let problem = Problem { line: line.number, kind: Kind::Heading };
            let doubt = Doubt { problem, id: id.map(String::from) };
            let is_open = !outline.is_set_aside() && !box_status.is_some_and(Status::is_closed);
            outline.task_heading = is_open.then_some((depth, doubt));
        }
    }
}

/// What a line such as `**Status:** blocked` says.
pub fn stated_status(text: &str) -> Option<Status> {
    let (name, value) = text.split_once(':')?;
    id::plain(name).eq_ignore_ascii_case("status").then(|| status(value))?
}

fn words_of(heading: &str) -> Vec<String> {
    let words = heading.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn status_of(words: &[String]) -> Option<Status> {
    let phrase = words.join(" ");
    STATUS_HEADINGS.iter().find(|(_, names)| names.contains(&&*phrase)).map(|(status, _)| *status)
}
