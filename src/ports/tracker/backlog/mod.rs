//! The rows of a backlog file. It is read as the base has it committed, and only when the base has
//! moved. A row is closed by the commit that marks it Done.

mod linked;
mod rows;

use anyhow::{Context, Result, bail};

pub use self::rows::Rows;
use super::{Depth, Edit, Intake, Rules, Tracker, next_in_turn};
use crate::audit::Record;
use crate::model::backlog::{self as format, LARGEST_FILE};
use crate::model::item::{Item, Source};
use crate::model::message::Message;
use crate::model::notes::BacklogCursor;
use crate::model::repo::Repo;
use crate::model::task::Task;
use crate::model::trouble::{Cause, Part, Problem, Subject};
use crate::ports::Ports;
use crate::store::anomalies::AnomalyKind;

pub const MOST_PROBLEMS_SHOWN: usize = 20;

/// Part of every stamp, so that a release which reads more reads each backlog again.
const READER_VERSION: u32 = 2;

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
        let Some(rows) = Rows::at(ports, repo, &commit)? else { return Ok(None) };
        let Some(row) = rows.backlog.row(reference) else { return Ok(None) };
        let linked = linked::read(ports, repo, row, &commit)?;
        let mut parts = vec![row.details.clone()];
        parts.extend(linked.texts);
        parts.retain(|part| !part.is_empty());
        Ok(Some(Task { body: parts.join("\n\n"), warning: linked.warning, ..rows.task_of(row) }))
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
    let stamp =
        ports.git(repo).stamp(base).map(|moved| format!("{READER_VERSION} {base} {file} {moved}"));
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
    let git = ports.git(repo);
    let set_anomaly = |detail: Option<&str>| {
        ports.store.set_anomaly(AnomalyKind::BacklogProblem, &repo.key, detail)
    };
    let problems = match Rows::at(ports, repo, &git.base_commit(base)?) {
        Ok(Some(rows)) => {
            intake.admit(repo, &rows.tasks())?;
            rows.problems()
        }
        Ok(None) => missing_file(ports, repo)?.into_iter().collect(),
        Err(error) => {
            set_anomaly(Some(&format!("{error:#}")))?;
            return Err(error);
        }
    };
    let shown = &problems[..problems.len().min(MOST_PROBLEMS_SHOWN)];
    for problem in shown {
        intake.warn(format!("{}: {problem}", repo.key));
    }
    let detail = (!shown.is_empty()).then(|| shown.join("\n"));
    set_anomaly(detail.as_deref())?;
    Ok(())
}

/// What to say of a backlog that is not on the base, if the config names it or it has been read
/// before. Otherwise the clone may be there for `new` alone.
pub fn missing_file(ports: &Ports, repo: &Repo) -> Result<Option<String>> {
    let is_named = ports.config.of(&repo.key).repo.backlog.is_some();
    if !is_named && !ports.store.has_items_from(&repo.key, Source::Backlog)? {
        return Ok(None);
    }
    Ok(Some(format!(
        "{}: it is not committed on {}; commit it there, or name another file as backlog",
        ports.config.backlog(repo).unwrap_or_default(),
        ports.config.base(repo).0
    )))
}
