//! Where an open pull request stands: its checks, its reviews, and whether it could merge.

use std::time::Duration;

use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::Gitea;
use super::wire::{self, Branch, ReviewState};
use crate::model::follow::{Check, PullStatus, Ruling};
use crate::model::item::PullState;
use crate::model::notes::Unmergeable;
use crate::model::task::asks_for_manual_merge;
use crate::model::time::Time;
use crate::ports::forge::api::repo_path;

/// After a push to either side, Gitea calls a pull request unmergeable until it has checked, which
/// takes an idle server about two seconds.
const TIME_TO_CHECK: Duration = Duration::from_secs(10);

impl Gitea<'_> {
    pub(super) fn branch(&self, repo_key: &str, name: &str) -> Result<Option<Branch>> {
        let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
        self.api.get(&format!("{}/branches/{name}", repo_path(repo_key)))
    }
}

/// `None` unless it is open.
pub(super) fn of(gitea: &Gitea, repo_key: &str, pull: &wire::Pull) -> Result<Option<PullStatus>> {
    let is_mergeable = is_mergeable(gitea, repo_key, pull)?;
    if pull.state() != PullState::Open {
        return Ok(None);
    }
    let checks = gitea.checks(repo_key, &pull.head.sha)?;
    let reviews = gitea.reviews(repo_key, pull.number)?;
    let Some(base) = gitea.branch(repo_key, &pull.base.branch)? else { return Ok(None) };
    let ruling = match unmet_rule(&base, &checks, &reviews) {
        Some(rule) => Ruling::Forbidden(format!("{} says that {rule}", gitea.api.title())),
        None if is_mergeable.is_none() => Ruling::Unknown,
        None => Ruling::Allowed,
    };
    let labels = pull.labels.iter().map(|label| &label.name);
    let mut texts = [&pull.title, &pull.body].into_iter().chain(labels);
    Ok(Some(PullStatus {
        number: pull.number,
        branch: pull.head.branch.clone(),
        head: pull.head.sha.clone(),
        base: pull.base.branch.clone(),
        base_has_checks: gitea.has_checks(repo_key, &base.commit.id)?,
        base_head: base.commit.id,
        is_draft: pull.draft,
        asks_for_manual_merge: texts.any(|text| asks_for_manual_merge(text)),
        is_mergeable,
        ruling,
        checks,
        reviews: reviews.iter().map(wire::Review::as_verdict).collect(),
        // There is no merge queue, and the method is chosen when it is merged.
        ..PullStatus::default()
    }))
}

/// `mergeable` is false for a conflict, but also for a draft and while Gitea checks. So it means a
/// conflict only once it has lasted, with the same commits on both sides.
fn is_mergeable(gitea: &Gitea, repo_key: &str, pull: &wire::Pull) -> Result<Option<bool>> {
    let store = &gitea.api.ports.store;
    let key = format!("{repo_key}#{}", pull.number);
    let known: Option<Unmergeable> = store.note_on(&key)?;
    let holds_its_base = pull.merge_base == pull.base.sha;
    if pull.mergeable || pull.draft || holds_its_base || pull.state() != PullState::Open {
        if known.is_some() {
            store.delete_note_on::<Unmergeable>(&key)?;
        }
        return Ok(pull.mergeable.then_some(true));
    }
    let now = Time::now();
    if let Some(known) = known
        && known.head == pull.head.sha
        && known.base_head == pull.base.sha
    {
        return Ok((now.since(known.since) >= TIME_TO_CHECK).then_some(false));
    }
    let head = pull.head.sha.clone();
    store.set_note_on(&key, &Unmergeable { head, base_head: pull.base.sha.clone(), since: now })?;
    Ok(None)
}

/// Of the rules that the base shows to every token. The server applies the rest when it is asked to
/// merge.
fn unmet_rule(base: &Branch, checks: &[Check], reviews: &[wire::Review]) -> Option<String> {
    if !base.user_can_merge {
        return Some("this token may not merge into its base".into());
    }
    let approves = |review: &&wire::Review| {
        review.state == ReviewState::Approved && review.official && !review.dismissed
    };
    let approvals = reviews.iter().filter(approves).count();
    if approvals < base.required_approvals {
        let required = base.required_approvals;
        return Some(format!("a review is required: it has {approvals} of {required} approvals"));
    }
    let is_missing = |pattern: &&String| {
        // Gitea's globs have braces too, and such a pattern is left to it.
        let glob = glob::Pattern::new(pattern).ok().filter(|_| !pattern.contains('{'));
        let is_meant = |check: &Check, glob: &glob::Pattern| {
            check.name == **pattern || glob.matches(&check.name)
        };
        glob.is_some_and(|glob| !checks.iter().any(|check| is_meant(check, &glob)))
    };
    let mut required = base.status_check_contexts.iter().filter(|_| base.enable_status_check);
    Some(format!(
        "its base requires the check \"{}\", which has not run",
        required.find(is_missing)?
    ))
}
