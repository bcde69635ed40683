//! The rows of a backlog file. It is read as the base has it committed, and only when the base has
//! moved. A row is closed by the commit that marks it Done.

use anyhow::{Context, Result, bail};

use super::{Depth, Edit, Intake, Rules, Tracker, next_in_turn};
use crate::audit::Record;
use crate::model::backlog::{self as format, LARGEST_FILE, Row, Status};
use crate::model::item::{Item, Source};
use crate::model::message::Message;
use crate::model::naming;
use crate::model::notes::BacklogCursor;
use crate::model::repo::Repo;
use crate::model::task::{Dependency, DependencyState, Eligibility, Task};
use crate::model::trouble::{Cause, Part, Problem, Subject};
use crate::ports::Ports;
use crate::store::anomalies::AnomalyKind;

const MOST_PROBLEMS_SHOWN: usize = 20;

pub struct Backlog;

impl Tracker for Backlog {
    fn rules(&self) -> Rules {
        Rules {
            shows_ineligible: false,
            lets_operator_waive: true,
            has_admission: false,
            lists_everything: true,
            why_gone: "its row is no longer in the backlog",
        }
    }

    fn list(&self, ports: &Ports, repos: &[Repo], depth: Depth, intake: &dyn Intake) -> Result<()> {
        // A missing clone is reconcile's to report.
        let has_backlog = |repo: &&Repo| ports.config.backlog(repo).is_some() && repo.path.exists();
        let repos: Vec<&Repo> = repos.iter().filter(has_backlog).collect();
        let with_remote: Vec<&Repo> =
            repos.iter().copied().filter(|repo| repo.remote.is_some()).collect();
        let turn = next_in_turn(ports, "backlog", &with_remote)?;
        let cursors = ports.store.notes::<BacklogCursor>()?;
        for repo in repos {
            let known = cursors.get(&repo.key);
            let is_its_turn = known.is_none() || turn.is_some_and(|turn| turn.key == repo.key);
            let remote = Part::Remote.of(&repo.key);
            let should_fetch = repo.remote.is_some()
                && (depth == Depth::Everything || (is_its_turn && intake.may_try(&remote)?));
            if should_fetch {
                report(intake, repo, remote, fetch(ports, repo))?;
            }

            let known_stamp = known.and_then(|cursor| cursor.stamp.as_deref());
            let known_stamp = known_stamp.filter(|_| depth == Depth::Changes);
            let stamp = read_if_changed(ports, repo, known_stamp, depth, intake)?;
            if known.is_none_or(|cursor| cursor.stamp != stamp) {
                ports.store.set_note_on(&repo.key, &BacklogCursor { stamp })?;
            }
        }
        Ok(())
    }

    fn read(
        &self,
        ports: &Ports,
        repo: &Repo,
        reference: &str,
        base_commit: Option<&str>,
    ) -> Result<Option<Task>> {
        let commit = match base_commit {
            Some(commit) => commit.to_owned(),
            None => ports.git(repo).base_commit(ports.config.base(repo).0)?,
        };
        let backlog = at_commit(ports, repo, &commit)?.unwrap_or_default();
        let Some(row) = backlog.row(reference) else { return Ok(None) };
        let mut task = task_of(repo, &backlog, row);
        if let Some(link) = story_link(row) {
            match story(ports, repo, &link, &commit)? {
                Some(story) => task.body = story,
                None => {
                    task.body =
                        format!("(The story file {link} is not committed in this repository.)");
                    task.warning =
                        Some(format!("{}: its story file, {link}, is not committed", row.id));
                }
            }
        }
        Ok(Some(task))
    }

    fn comment(&self, _: &Item, _: String) -> Option<Message> {
        None
    }

    fn closing_message(&self, _: &Item) -> Option<Message> {
        None
    }

    fn closing_edit(
        &self,
        ports: &Ports,
        repo: &Repo,
        item: &Item,
        commit: &str,
    ) -> Result<Option<Edit>> {
        let Some(file) = ports.config.backlog(repo) else { return Ok(None) };
        let Some(bytes) = ports.git(repo).committed(commit, file, LARGEST_FILE)? else {
            return Ok(None);
        };
        // Writing back a lossy reading would change more than the one cell.
        let Ok(text) = String::from_utf8(bytes) else { bail!("{file} is no longer UTF-8") };
        let Some(content) = format::Backlog::with_done(&text, &[&item.reference]) else {
            return Ok(None);
        };
        Ok(Some(Edit {
            path: file.into(),
            content,
            message: format!("Mark {} done", item.reference),
        }))
    }
}

/// The repository's backlog as that commit has it, if it has one.
pub fn at_commit(ports: &Ports, repo: &Repo, commit: &str) -> Result<Option<format::Backlog>> {
    let Some(file) = ports.config.backlog(repo) else { return Ok(None) };
    let Some(bytes) = ports.git(repo).committed(commit, file, LARGEST_FILE)? else {
        return Ok(None);
    };
    let text =
        str::from_utf8(&bytes).with_context(|| format!("{file} is not UTF-8; save it as UTF-8"))?;
    Ok(Some(format::Backlog::parse(text)))
}

fn fetch(ports: &Ports, repo: &Repo) -> Result<()> {
    let base = ports.config.base(repo).0;
    let git = ports.git(repo);
    if git.fetch_quietly(base)? { Ok(()) } else { Err(git.no_base(base)) }
}

/// Tells `intake` how a use of the subject went. Gives the result's value, if it has one.
fn report<T>(
    intake: &dyn Intake,
    repo: &Repo,
    subject: Subject,
    result: Result<T>,
) -> Result<Option<T>> {
    match result.context(repo.key.clone()) {
        Ok(value) => {
            intake.worked(&subject)?;
            Ok(Some(value))
        }
        Err(error) => {
            let problem = Problem::of(&error, subject, Cause::Unusable);
            intake.failed(Record::new("backlog.poll").repo(&repo.key), &error, problem)?;
            Ok(None)
        }
    }
}

/// Gives the stamp of the backlog whose rows have been admitted, or `None` if it cannot be read.
fn read_if_changed(
    ports: &Ports,
    repo: &Repo,
    known_stamp: Option<&str>,
    depth: Depth,
    intake: &dyn Intake,
) -> Result<Option<String>> {
    let subject = Part::Backlog.of(&repo.key);
    let base = ports.config.base(repo).0;
    let file = ports.config.backlog(repo).unwrap_or_default();
    let stamp = ports.git(repo).stamp(base).map(|moved| format!("{base} {file} {moved}"));
    if known_stamp.is_some() && stamp.as_deref().ok() == known_stamp {
        return Ok(stamp.ok());
    }
    let lacks_base = ports
        .store
        .trouble(&Part::Remote.of(&repo.key))?
        .is_some_and(|trouble| trouble.cause == Cause::BaseMissing);
    if lacks_base || (depth == Depth::Changes && !intake.may_try(&subject)?) {
        return Ok(None);
    }
    let read = stamp.and_then(|stamp| admit_rows(ports, repo, intake).map(|()| stamp));
    report(intake, repo, subject, read)
}

fn admit_rows(ports: &Ports, repo: &Repo, intake: &dyn Intake) -> Result<()> {
    let base = ports.config.base(repo).0;
    let file = ports.config.backlog(repo).unwrap_or_default();
    let git = ports.git(repo);
    let set_anomaly = |detail: Option<&str>| {
        ports.store.set_anomaly(AnomalyKind::BacklogProblem, &repo.key, detail)
    };
    let problems = match at_commit(ports, repo, &git.base_commit(base)?) {
        Ok(Some(backlog)) => {
            let tasks: Vec<Task> =
                backlog.rows.iter().map(|row| task_of(repo, &backlog, row)).collect();
            intake.admit(repo, &tasks)?;
            if backlog.rows.is_empty() && backlog.problems.is_empty() {
                intake.warn(format!(
                    "{}: {file}: no rows were found: a table needs ID and Status columns, and a \
                     checklist reads `- [ ] US-1: text`",
                    repo.key
                ));
            }
            backlog.problems
        }
        // A clone may be used for `new` alone.
        Ok(None) if !is_expected(ports, repo)? => Vec::new(),
        Ok(None) => vec![format!(
            "it is not committed on {base}; commit it there, or name another file as backlog"
        )],
        Err(error) => {
            set_anomaly(Some(&format!("{error:#}")))?;
            return Err(error);
        }
    };
    let mut shown = Vec::new();
    for problem in problems.iter().take(MOST_PROBLEMS_SHOWN) {
        intake.warn(format!("{}: {file}: {problem}", repo.key));
        shown.push(format!("{file}: {problem}"));
    }
    let detail = (!shown.is_empty()).then(|| shown.join("\n"));
    set_anomaly(detail.as_deref())?;
    Ok(())
}

/// Whether the config names a backlog, or one has been read before.
fn is_expected(ports: &Ports, repo: &Repo) -> Result<bool> {
    let is_named = ports.config.of(&repo.key).repo.backlog.is_some();
    Ok(is_named || ports.store.has_items_from(&repo.key, Source::Backlog)?)
}

fn eligibility_of(repo: &Repo, row: &Row) -> Eligibility {
    let ineligible = |why: &str| Eligibility::Ineligible(why.into());
    if row.status == Some(Status::Done) {
        return Eligibility::Finished("its row says Done".into());
    }
    if repo.has_forge() && row.id.parse::<u64>().is_ok() {
        return ineligible("its id could be an issue's number");
    }
    if row.is_idea() {
        return ineligible("an IDEA never starts");
    }
    match row.status {
        Some(Status::Todo) => Eligibility::Eligible,
        Some(status) => ineligible(&format!("its row says {status}")),
        None => ineligible("its row has an unknown status"),
    }
}

/// The row without its story.
fn task_of(repo: &Repo, backlog: &format::Backlog, row: &Row) -> Task {
    let dependency = |id: &String| {
        let state = match backlog.row(id) {
            None => DependencyState::Missing,
            Some(other) if other.status == Some(Status::Done) => DependencyState::Met,
            Some(_) => DependencyState::Open,
        };
        Dependency { state, ..Dependency::on(&repo.key, id) }
    };
    Task {
        reference: row.id.clone(),
        title: row.title.clone(),
        position: Some(row.position()),
        tags: row.tags.clone(),
        dependencies: row.depends_on.iter().map(dependency).collect(),
        eligibility: eligibility_of(repo, row),
        ..Task::default()
    }
}

/// The file that the row's id links to, unless that is a URL or only an anchor.
fn story_link(row: &Row) -> Option<String> {
    let link = row.story.as_deref()?;
    let file = link.split('#').next().unwrap_or_default();
    (!link.contains("://") && !file.is_empty()).then(|| file.replace("%20", " "))
}

/// The committed file at `link`, from the backlog's folder or else from the root.
fn story(ports: &Ports, repo: &Repo, link: &str, commit: &str) -> Result<Option<String>> {
    let backlog = ports.config.backlog(repo).unwrap_or_default();
    let (folder, _) = backlog.rsplit_once('/').unwrap_or_default();
    for path in [&format!("{folder}/{link}"), link].into_iter().filter_map(naming::inside) {
        if let Some(bytes) = ports.git(repo).committed(commit, &path, LARGEST_FILE)? {
            return Ok(Some(String::from_utf8_lossy(&bytes).into()));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_todo_row_is_eligible_and_its_dependencies_come_from_the_same_file() {
        let backlog = format::Backlog::parse(
            "| ID | Title | Status |\n|-|-|-|\n| A-1 | x | Done |\n| A-2 | x | Hold |\n\
             | IDEA-1 | x | Todo |\n| 7 | x | Todo |\n| A-3 | x depends-on:A-1,A-2,A-9 | Todo |",
        );
        let tasks = |key: &str| -> Vec<Task> {
            let repo = Repo { key: key.into(), ..Repo::default() };
            backlog.rows.iter().map(|row| task_of(&repo, &backlog, row)).collect()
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
