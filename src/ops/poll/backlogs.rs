//! Backlog files, read from the base branch as committed, and only when that branch has moved.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Ctx, admit, next_in_turn, source};
use crate::audit::Record;
use crate::model::backoff::Backoff;
use crate::model::item::Source;
use crate::model::repo::Repo;
use crate::model::time::Time;
use crate::store::anomalies::AnomalyKind;

const TOPIC: &str = "backlog";
const MOST_PROBLEMS_SHOWN: usize = 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Cursor {
    stamp: String,
    backoff: Backoff,
}

pub fn poll(ctx: &Ctx, repos: &[Repo], all: bool) -> Result<()> {
    // A missing clone is reconcile's to report.
    let repos: Vec<&Repo> = repos
        .iter()
        .filter(|repo| ctx.config.backlog(repo).is_some() && repo.path.exists())
        .collect();
    let with_remote: Vec<&Repo> =
        repos.iter().copied().filter(|repo| repo.remote.is_some()).collect();
    let turn = next_in_turn(ctx, TOPIC, &with_remote)?;
    let cursors = ctx.store.notes::<Cursor>(TOPIC)?;
    for repo in repos {
        let known = cursors.get(&repo.key);
        let before = known.cloned().unwrap_or_default();
        if all || before.backoff.is_over(Time::now()) {
            let should_fetch =
                all || known.is_none() || turn.is_some_and(|turn| turn.key == repo.key);
            let stamp = read(ctx, repo, should_fetch, if all { "" } else { &before.stamp })
                .map_err(|error| error.context(repo.key.clone()));
            let cursor = match ctx.carry_on(Record::new("backlog.poll").repo(&repo.key), stamp)? {
                Some(stamp) => Cursor { stamp, backoff: Backoff::default() },
                None => Cursor {
                    stamp: String::new(),
                    backoff: before.backoff.after_failure(Time::now()),
                },
            };
            if cursor != before {
                ctx.store.set_note(TOPIC, &repo.key, &cursor)?;
            }
        }
    }
    Ok(())
}

/// Admits the backlog's rows unless it still has the stamp `known`. Gives its stamp.
fn read(ctx: &Ctx, repo: &Repo, should_fetch: bool, known: &str) -> Result<String> {
    let base = ctx.config.base(repo).0;
    let file = ctx.config.backlog(repo).unwrap_or_default();
    let git = ctx.ports.git(repo);
    if should_fetch && !git.fetch_quietly(base)? {
        return Err(git.no_base(base));
    }
    let stamp = format!("{base} {file} {}", git.stamp(base)?);
    if stamp == known {
        return Ok(stamp);
    }
    let problems = match source::backlog_at(ctx, repo, &git.base_commit(base)?) {
        Ok(Some(backlog)) => {
            let tasks: Vec<_> =
                backlog.rows.iter().map(|row| source::row_task(repo, &backlog, row)).collect();
            admit(ctx, repo, Source::Backlog, &tasks)?;
            let is_blank = backlog.rows.is_empty() && backlog.problems.is_empty();
            let advice = "no rows were found: a table needs ID and Status columns, and a \
                          checklist reads `- [ ] US-1: text`";
            if is_blank {
                ctx.warn(format!("{}: {file}: {advice}", repo.key));
            }
            backlog.problems
        }
        Ok(None) => vec![format!(
            "it is not committed on {base}; commit it there, or name another file as backlog"
        )],
        Err(error) => {
            ctx.store.set_anomaly(
                AnomalyKind::BacklogProblem,
                &repo.key,
                Some(&format!("{error:#}")),
            )?;
            return Err(error);
        }
    };
    let problems: Vec<String> = problems
        .iter()
        .take(MOST_PROBLEMS_SHOWN)
        .map(|problem| format!("{file}: {problem}"))
        .collect();
    problems.iter().for_each(|problem| ctx.warn(format!("{}: {problem}", repo.key)));
    ctx.store.set_anomaly(
        AnomalyKind::BacklogProblem,
        &repo.key,
        Some(problems.join("\n")).filter(|all| !all.is_empty()).as_deref(),
    )?;
    Ok(stamp)
}
