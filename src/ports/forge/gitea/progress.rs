//! What has become of issues, branches and pull requests. Each query takes requests of its own, and
//! those about one repository share its list of pull requests.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde_json::json;

use super::wire::{self, Event, Issue, State};
use super::{Gitea, status};
use crate::model::item::{Pull, PullState};
use crate::model::{repo, text};
use crate::ports::Rejection;
use crate::ports::forge::{Answer, CheckedCommit, Denied, OpenPull, Progress, Query};

/// `Gitea::recent_pulls`, by repository.
type RecentPulls<'a> = HashMap<&'a str, Vec<wire::Pull>>;

pub(super) fn ask(gitea: &Gitea, queries: &[Query]) -> Result<Vec<Answer>> {
    let mut recent = RecentPulls::new();
    let mut answers = Vec::new();
    for query in queries {
        answers.push(match progress_of(gitea, query, &mut recent) {
            Ok(progress) => Answer::Found(Box::new(progress)),
            Err(error) => answer_after(gitea, query, error)?,
        });
    }
    Ok(answers)
}

/// A refusal is one repository's, and any other failure is the whole forge's. Where the token sees a
/// repository but not its issues or its pull requests, those are "not found".
fn answer_after(gitea: &Gitea, query: &Query, error: anyhow::Error) -> Result<Answer> {
    match Rejection::status_of(&error) {
        Some(404) if !gitea.has_repository(query.repo_key)? => Ok(Answer::Unseen),
        Some(403 | 404) => Ok(Answer::Denied(Denied(format!("{error:#}")))),
        _ => Err(error),
    }
}

fn progress_of<'a>(
    gitea: &Gitea,
    query: &Query<'a>,
    recent: &mut RecentPulls<'a>,
) -> Result<Progress> {
    let key = query.repo_key;
    let issue = match query.issue {
        Some(number) => gitea.issue_or_pull(key, number)?,
        None => None,
    };
    let needs_list = query.branch.is_some() || query.all_open_pulls;
    let listed: &[wire::Pull] = match recent.entry(key) {
        _ if !needs_list => &[],
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(unknown) => unknown.insert(gitea.recent_pulls(key)?),
    };
    let named = named_pulls(gitea, query, issue.as_ref())?;

    let is_asked_for = |pull: &&wire::Pull| {
        let branch = Some(pull.head.branch.as_str());
        pull.comes_from(query.fork_owner) && [query.branch, query.other_branch].contains(&branch)
    };
    // Each is there once, as it was read last.
    let all = listed.iter().filter(is_asked_for).chain(&named);
    let by_number: BTreeMap<u64, &wire::Pull> = all.map(|pull| (pull.number, pull)).collect();

    let mut progress = Progress {
        is_closed: issue.as_ref().map(|issue| issue.state == State::Closed),
        pulls: Vec::new(),
        from_other_branches: Vec::new(),
        pull_status: None,
        base: base_of(gitea, query)?,
        open_pulls: listed.iter().filter(|_| query.all_open_pulls).filter_map(if_ready).collect(),
        activity: activity_of(gitea, query, issue.as_ref())?,
    };
    for pull in by_number.into_values() {
        add_pull(gitea, query, pull, &mut progress)?;
    }
    Ok(progress)
}

/// Those of this repository that close the issue, and the one that was asked for by number.
fn named_pulls(gitea: &Gitea, query: &Query, issue: Option<&Issue>) -> Result<Vec<wire::Pull>> {
    let mut numbers = Vec::from_iter(query.open_pull);
    if let Some(issue) = issue.filter(|_| query.branch.is_some()) {
        let is_here = |pull: &&Issue| {
            pull.repository.full_name.eq_ignore_ascii_case(repo::full_name(query.repo_key))
        };
        let events = gitea.timeline(query.repo_key, issue.number)?;
        numbers.extend(events.iter().filter_map(Event::closer).filter(is_here).map(|it| it.number));
    }
    numbers.sort_unstable();
    numbers.dedup();
    let mut pulls = Vec::new();
    for number in numbers {
        pulls.extend(gitea.pull(query.repo_key, number)?);
    }
    Ok(pulls)
}

fn add_pull(gitea: &Gitea, query: &Query, pull: &wire::Pull, to: &mut Progress) -> Result<()> {
    let is_from_our_remote = pull.comes_from(query.fork_owner);
    let is_of_branch = query.branch == Some(&pull.head.branch);
    if is_from_our_remote && !is_of_branch {
        to.from_other_branches.push((pull.number, pull.head.branch.clone()));
    }
    if query.open_pull == Some(pull.number) {
        to.pull_status = status::of(gitea, query.repo_key, pull)?;
    }
    to.pulls.push(Pull {
        number: pull.number,
        state: pull.state(),
        url: pull.html_url.clone(),
        head: gitea.head_of(query.repo_key, pull)?,
        ours: is_from_our_remote && is_of_branch,
    });
    Ok(())
}

fn if_ready(pull: &wire::Pull) -> Option<OpenPull> {
    (pull.state() == PullState::Open && !pull.draft).then(|| OpenPull {
        number: pull.number,
        head: pull.head.sha.clone(),
        author: pull.by.login().unwrap_or_default(),
    })
}

fn base_of(gitea: &Gitea, query: &Query) -> Result<Option<CheckedCommit>> {
    let Some(name) = query.base else { return Ok(None) };
    let Some(branch) = gitea.branch(query.repo_key, name)? else { return Ok(None) };
    let checks = gitea.checks(query.repo_key, &branch.commit.id)?;
    Ok(Some(CheckedCommit { commit: branch.commit.id, checks }))
}

/// A time alone misses the rest of its second. `known` has been read already.
fn activity_of(gitea: &Gitea, query: &Query, known: Option<&Issue>) -> Result<String> {
    let signs_of = |thread: &Issue| {
        let mut reviews = 0;
        if thread.is_pull() {
            reviews = gitea.reviews(query.repo_key, thread.number)?.len();
        }
        anyhow::Ok(json!([thread.number, thread.updated_at, thread.comments, reviews]))
    };
    let mut signs = Vec::new();
    for number in query.threads.into_iter().flatten() {
        if let Some(thread) = known.filter(|known| known.number == number) {
            signs.push(signs_of(thread)?);
        } else if let Some(thread) = gitea.issue_or_pull(query.repo_key, number)? {
            signs.push(signs_of(&thread)?);
        }
    }
    Ok(text::digest(json!(signs).to_string()))
}
