//! One repository's rows as tasks: which of them may start, and what keeps the others back.

use anyhow::Result;

use crate::model::backlog::problem::{self, Problem};
use crate::model::backlog::{Backlog, Row, Status};
use crate::model::notes::ReadsEveryRow;
use crate::model::repo::Repo;
use crate::model::task::{Dependency, DependencyState, Eligibility, Task};
use crate::model::text;
use crate::ports::Ports;

pub struct Rows<'a> {
    pub backlog: Backlog,
    repo: &'a Repo,
    pub file: &'a str,
    /// False until the user has agreed to the rows that an earlier release did not start.
    pub reads_every_row: bool,
}

impl<'a> Rows<'a> {
    /// `None` if that commit has no backlog.
    pub fn at(ports: &'a Ports, repo: &'a Repo, commit: &str) -> Result<Option<Rows<'a>>> {
        let Some(backlog) = super::at_commit(ports, repo, commit)? else { return Ok(None) };
        Ok(Some(Rows {
            backlog,
            repo,
            file: ports.config.backlog(repo).unwrap_or_default(),
            reads_every_row: ports.store.note_on::<ReadsEveryRow>(&repo.key)?.is_some(),
        }))
    }

    pub fn tasks(&self) -> Vec<Task> {
        self.backlog.rows.iter().map(|row| self.task_of(row)).collect()
    }

    /// The row without its body.
    pub fn task_of(&self, row: &Row) -> Task {
        let dependency = |id: &String| {
            let state = match self.backlog.row(id) {
                None => DependencyState::Missing,
                Some(other) if other.status == Some(Status::Done) => DependencyState::Met,
                Some(_) => DependencyState::Open,
            };
            Dependency { state, ..Dependency::on(&self.repo.key, id) }
        };
        Task {
            reference: row.id.clone(),
            title: row.title.clone(),
            position: Some(row.position()),
            tags: row.tags.clone(),
            dependencies: row.depends_on.iter().map(dependency).collect(),
            eligibility: self.eligibility_of(row),
            ..Task::default()
        }
    }

    /// The rows that start by themselves, or will once they are agreed to.
    pub fn due(&self) -> impl Iterator<Item = &Row> {
        self.open().filter(|row| !self.could_be_issue(row))
    }

    pub fn is_held(&self, row: &Row) -> bool {
        !self.reads_every_row && self.backlog.is_newly_readable(row)
    }

    /// A sentence for each reason why open work does not start, with its file, line and remedy.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = self.backlog.problems.clone();
        for row in self.open().filter(|row| self.could_be_issue(row)) {
            problems.push(Problem { line: row.line, kind: problem::Kind::IssueNumber });
        }
        let mut sentences = problem::describe(&problems, self.file);
        let held: Vec<&Row> = self.due().filter(|row| self.is_held(row)).collect();
        if let Some(first) = held.first() {
            let ids: Vec<String> = held.iter().map(|row| row.id.clone()).collect();
            let sentence = format!(
                "{}: line {}: rows that the last release did not read are held ({}): {}",
                self.file,
                first.line,
                text::some_of(&ids),
                self.how_to_agree()
            );
            sentences.insert(0, sentence);
        }
        sentences
    }

    fn open(&self) -> impl Iterator<Item = &Row> {
        self.backlog.rows.iter().filter(|row| row.status == Some(Status::Todo) && !row.is_idea())
    }

    fn could_be_issue(&self, row: &Row) -> bool {
        self.repo.has_forge() && row.id.parse::<u64>().is_ok()
    }

    fn how_to_agree(&self) -> String {
        format!("`robot-army onboard {}` lists them, and asks you", self.repo.key)
    }

    fn eligibility_of(&self, row: &Row) -> Eligibility {
        let ineligible = |why: &str| Eligibility::Ineligible(why.into());
        if row.status == Some(Status::Done) {
            return Eligibility::Finished("its row says Done".into());
        }
        if self.could_be_issue(row) {
            return ineligible("its id could be an issue's number");
        }
        if row.is_idea() {
            return ineligible("an IDEA never starts");
        }
        match row.status {
            Some(Status::Todo) if self.is_held(row) => ineligible(&format!(
                "it is among the rows that are held since the upgrade; {}",
                self.how_to_agree()
            )),
            Some(Status::Todo) => Eligibility::Eligible,
            Some(status) => ineligible(&format!("its row says {status}")),
            None => ineligible("its row has an unknown status"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_todo_row_is_eligible_and_its_dependencies_come_from_the_same_file() {
        let backlog = || {
            Backlog::parse(
                "| ID | Title | Status |\n|-|-|-|\n| A-1 | x | Done |\n| A-2 | x | Hold |\n\
             | IDEA-1 | x | Todo |\n| 7 | x | Todo |\n| A-3 | x depends-on:A-1,A-2,A-9 | Todo |",
            )
        };
        let tasks = |key: &str| -> Vec<Task> {
            let repo = Repo { key: key.into(), ..Repo::default() };
            Rows { backlog: backlog(), repo: &repo, file: "BACKLOG.md", reads_every_row: true }
                .tasks()
        };
        let eligible = |key| -> Vec<String> {
            let eligible =
                tasks(key).into_iter().filter(|task| task.eligibility == Eligibility::Eligible);
            eligible.map(|task| task.reference).collect()
        };
        assert_eq!(eligible("local:shop"), ["7", "A-3"]);
        assert_eq!(eligible("acme/shop"), ["A-3"]);

        let states: Vec<_> =
            tasks("local:shop")[4].dependencies.iter().map(|on| on.state).collect();
        assert_eq!(states, [DependencyState::Met, DependencyState::Open, DependencyState::Missing]);
    }
}
