//! What happened in a period, and what is left for the user at its end.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::View;
use super::item::ItemView;
use super::status::{Finished, Group, Selection};
use super::troubles::TroubleView;
use crate::model::build::run::{CombinedReview, CombinedVerdict, Run};
use crate::model::build::verdict::Finding;
use crate::model::build::words::Words;
use crate::model::build::{Phase, Role};
use crate::model::id::ItemId;
use crate::model::item::{Item, PullState, State};
use crate::model::time::Time;
use crate::store::history::Spend;
use crate::store::unless_unreadable;

/// Each list is oldest first.
#[derive(Serialize)]
pub struct Digest {
    pub since: Time,
    pub merged: Vec<ItemView>,
    /// Pushed in the period, and not merged yet.
    pub published: Vec<ItemView>,
    /// All that `status` lists under that heading, however long it has waited.
    pub needs_you: Vec<ItemView>,
    pub troubles: Vec<TroubleView>,
    /// The most serious come first.
    pub findings: Vec<OpenFinding>,
    pub runs: Vec<RunDigest>,
    #[serde(flatten)]
    pub spend: Spend,
}

/// What the last review of an item found. No agent has answered it since.
#[derive(Serialize)]
pub struct OpenFinding {
    pub item_id: ItemId,
    /// As `REPO#REF`.
    pub item: String,
    pub reviewer: String,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Serialize)]
pub struct RunDigest {
    pub run_id: String,
    pub started_at: Time,
    pub done: bool,
    /// What it was asked to build. Release 0.1.0 did not record that.
    pub scope: Option<String>,
    pub progress: Progress,
    pub review: Option<CombinedReview>,
    pub compromised: Option<String>,
}

/// How many of a run's items came to each end.
#[derive(Default, Serialize)]
pub struct Progress {
    pub items: usize,
    pub merged: usize,
    /// They passed, and wait for a person on a branch or in a pull request.
    pub for_review: usize,
    pub failed: usize,
    pub at_work: usize,
    pub waiting: usize,
}

impl Progress {
    fn of(run: &Run) -> Progress {
        let mut progress = Progress { items: run.tickets.len(), ..Progress::default() };
        for ticket in run.tickets.values() {
            let count = match ticket.phase {
                Some(Phase::Merged) => &mut progress.merged,
                Some(Phase::Published) => &mut progress.for_review,
                Some(Phase::Failed) => &mut progress.failed,
                None | Some(Phase::Pending | Phase::Blocked | Phase::Paused) => {
                    &mut progress.waiting
                }
                Some(_) => &mut progress.at_work,
            };
            *count += 1;
        }
        progress
    }

    /// As in `2 of 3 merged, 1 failed`.
    pub fn words(&self) -> String {
        let mut words = format!("{} of {} merged", self.merged, self.items);
        for (count, what) in [
            (self.for_review, "left for review"),
            (self.failed, "failed"),
            (self.at_work, "at work"),
            (self.waiting, "waiting"),
        ] {
            if count > 0 {
                words += &format!(", {count} {what}");
            }
        }
        words
    }
}

impl RunDigest {
    /// Its story, for a person.
    pub fn lines(&self) -> Vec<String> {
        let scope = self.scope.as_ref().map_or(String::new(), |scope| format!(", on {scope}"));
        let going = if self.done { "" } else { "; it has not finished" };
        let mut lines = vec![
            format!("{}{scope}", self.started_at.local()),
            format!("{}{going}", self.progress.words()),
        ];
        lines.extend(self.compromised.iter().map(|why| format!("it was stopped: {why}")));
        lines.extend(self.review.iter().flat_map(review_lines));
        lines
    }
}

fn review_lines(review: &CombinedReview) -> Vec<String> {
    let verdict = match review.verdict {
        CombinedVerdict::Ship => "passed",
        CombinedVerdict::Block => "did not pass",
        CombinedVerdict::Unreadable => "gave no verdict",
    };
    let mut lines = vec![format!("the review of all its changes together {verdict}")];
    lines.extend(review.findings.iter().map(|finding| finding.line()));
    lines
}

impl Digest {
    /// `needs_you` without those that only wait in `published`.
    pub fn others_needing_you(&self) -> Vec<&ItemView> {
        let published: HashSet<ItemId> = self.published.iter().map(|item| item.id).collect();
        let is_elsewhere =
            |item: &ItemView| published.contains(&item.id) && item.question.is_none();
        self.needs_you.iter().filter(|item| !is_elsewhere(item)).collect()
    }
}

fn is_published(item: &Item) -> bool {
    let is_open = item.own_pull(PullState::Open).is_some();
    is_open || (item.state == State::AwaitingReview && item.is_pushed())
}

impl View<'_> {
    /// Of the last `period`.
    pub fn digest(&self, period: Duration) -> Result<Digest> {
        let since = Time::now() - period;
        let selection = Selection { finished: Finished::None, ..Selection::default() };
        let status = self.status(&selection)?;
        let mut needs_you = status.items;
        needs_you.retain(|item| item.group() == Group::NeedsYou);
        needs_you.sort_by_key(|item| (item.changed_at, item.id));

        let states = [&State::IN_FLIGHT[..], &[State::Done]].concat();
        let mut changed = self.store.items_since(&states, since)?;
        changed.retain(|item| self.shows(item.level));
        changed.sort_by_key(|item| (item.changed_at, item.id));
        let mut findings = Vec::new();
        for item in &changed {
            findings.extend(self.open_findings(item)?);
        }
        findings.sort_by_key(|open| open.finding.severity);

        Ok(Digest {
            since,
            merged: self.views_of(&changed, Item::has_merged)?,
            published: self.views_of(&changed, |item| is_published(item) && !item.has_merged())?,
            needs_you,
            troubles: status.troubles,
            findings,
            runs: self.runs_since(since, &changed)?,
            spend: self.spend_since(since)?,
        })
    }

    /// Those of its last review, unless it has been built anew since.
    fn open_findings(&self, item: &Item) -> Result<Vec<OpenFinding>> {
        let mut said = self.store.words_of(item.id)?;
        said.retain(|words| words.review.is_some() || words.role == Some(Role::Build));
        let Some(Words { review: Some(review), agent, .. }) = said.pop() else {
            return Ok(Vec::new());
        };
        let open = |finding| OpenFinding {
            item_id: item.id,
            item: item.to_string(),
            reviewer: agent.clone().unwrap_or_default(),
            finding,
        };
        Ok(review.findings.into_iter().map(open).collect())
    }

    fn views_of(&self, items: &[Item], is_wanted: fn(&Item) -> bool) -> Result<Vec<ItemView>> {
        let mut views = Vec::new();
        for item in items.iter().filter(|item| is_wanted(item)) {
            views.extend(unless_unreadable(self.item(item.clone(), None))?);
        }
        Ok(views)
    }

    /// The runs of `go` that were at work in the period. The run that an item has to itself tells
    /// no more than the item does.
    fn runs_since(&self, since: Time, changed: &[Item]) -> Result<Vec<RunDigest>> {
        let cycles = self.store.cycles_since(since)?;
        let shown = cycles.iter().filter(|cycle| self.shows(cycle.level));
        let of_cycles = shown.filter_map(|cycle| cycle.run_id.as_ref());
        let ids = of_cycles.chain(changed.iter().filter_map(Item::run_id));
        let mut runs = Vec::new();
        // An id begins with the time at which its run began.
        for id in ids.map(|id| id.as_str()).collect::<BTreeSet<_>>() {
            let Some(run) = self.run(id)? else { continue };
            let is_of_go = run.scope.is_some() || run.tickets.len() > 1;
            if is_of_go && run.updated_at >= since {
                runs.push(RunDigest {
                    progress: Progress::of(&run),
                    run_id: run.run_id,
                    started_at: run.started_at,
                    done: run.done,
                    scope: run.scope,
                    review: run.review,
                    compromised: run.compromised,
                });
            }
        }
        Ok(runs)
    }
}
