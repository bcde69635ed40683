//! What the headings above a line say of it: its epic, and whether it is among finished work.

use super::{Doubt, Reader};
use crate::model::backlog::id;
use crate::model::backlog::markdown::Line;
use crate::model::backlog::problem::{Kind, Problem};
use crate::model::backlog::status::{Status, status};

#[rustfmt::skip]
const FINISHED_WORDS: [&str; 11] = ["done", "complete", "completed", "finished", "shipped",
    "released", "archive", "archived", "changelog", "history", "cancelled"];
#[rustfmt::skip]
const WORK_WORDS: [&str; 14] = ["backlog", "todo", "todos", "do", "tasks", "now", "next", "later",
    "planned", "pending", "open", "bugs", "features", "priority"];

#[derive(Default)]
pub struct Outline {
    /// With the depth of its heading.
    epic: Option<(usize, String)>,
    /// The depth of the heading which says that all under it is finished.
    finished_from: Option<usize>,
    /// The nearest heading says that work is listed under it.
    pub announces_work: bool,
    /// A heading that is written as a task, with its depth, while nothing under it says otherwise.
    task_heading: Option<(usize, Doubt)>,
}

impl Outline {
    pub fn epic(&self) -> Option<String> {
        self.epic.as_ref().map(|(_, name)| name.clone())
    }

    pub fn is_finished(&self) -> bool {
        self.finished_from.is_some()
    }

    /// The heading above only groups tasks.
    pub fn has_tasks(&mut self) {
        self.task_heading = None;
    }

    /// A line such as `Status: done` closes the task that its heading tells of.
    pub fn read_prose(&mut self, text: &str) {
        let Some((name, value)) = text.split_once(':') else { return };
        let is_status = id::plain(name).eq_ignore_ascii_case("status");
        if is_status && status(value).is_some_and(Status::is_closed) {
            self.task_heading = None;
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
}

impl Reader<'_> {
    pub(super) fn read_heading(&mut self, line: &Line, depth: usize, heading: &str) {
        let outline = &mut self.outline;
        outline.enter_epic(depth, line.source_of(heading));

        let lower = heading.to_lowercase();
        let says = |words: &[&str]| {
            lower.split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word))
        };
        let is_finished = heading.contains('✅') || (says(&FINISHED_WORDS) && !says(&["not"]));
        // The file's title says nothing of any one part.
        let is_section = depth > 1;
        let outer = outline.finished_from.filter(|outer| *outer < depth);
        outline.finished_from = outer.or((is_section && is_finished).then_some(depth));
        outline.announces_work = is_section && says(&WORK_WORDS);

        let id = id::opening(heading).map(|found| found.id);
        let id = id.filter(|id| id::is_unmistakable(id) && id::has_digit(id));
        let is_past = outline.task_heading.as_ref().is_some_and(|(outer, _)| *outer >= depth);
        if is_past {
            self.doubts.extend(outline.take_doubt());
        }
        if let Some(id) = id {
            let problem = Problem { line: line.number, kind: Kind::Heading };
            let doubt = Doubt { problem, id: Some(id.into()) };
            outline.task_heading = (!outline.is_finished()).then_some((depth, doubt));
        }
    }
}
