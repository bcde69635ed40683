//! A run's `run.json` and `report.json`. A run is a group of items that are built unattended.
//!
//! Other programs read these files, and so does an older release that is still at work, so their
//! keys keep their names and a missing key takes its default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Phase;
use super::verdict::Finding;
use crate::model::id::ItemId;
use crate::model::item::Item;
use crate::model::time::Time;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Run {
    pub run_id: String,
    pub repo: PathBuf,
    /// What its `go` was asked to build, in words. An item that runs alone has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    pub started_at: Time,
    pub updated_at: Time,
    pub done: bool,
    /// Its items, by the names that `ticket_of` gives.
    pub tickets: BTreeMap<String, Ticket>,
    /// Each agent's calls so far.
    pub pools: BTreeMap<String, Pool>,
    pub sandboxed: bool,
    /// Why the repository can no longer be trusted, if it cannot.
    pub compromised: Option<String>,
    pub review: Option<CombinedReview>,
    pub report: Option<Report>,
}

/// How far one item of the run has come.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    pub item_id: ItemId,
    pub phase: Option<Phase>,
    pub model: Option<String>,
    pub strikes: usize,
    pub detail: Option<String>,
    /// Its phase is `published`, but its work has not left this machine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unpushed: bool,
    pub updated_at: Time,
}

/// One agent's calls in the run.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Pool {
    pub cap: Option<usize>,
    pub in_flight: usize,
    pub requests: usize,
}

/// What became of a run's items.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Report {
    pub run_id: String,
    pub merged: Vec<String>,
    pub published: Vec<String>,
    /// They have passed, and are only on their local branches.
    pub unpushed: Vec<String>,
    pub failed: BTreeMap<String, String>,
    /// What is left, and why.
    pub waiting: BTreeMap<String, String>,
    pub requests: BTreeMap<String, usize>,
    pub enforcement_available: bool,
    pub enforcement_reason: String,
    pub compromised: Option<String>,
    pub review: Option<CombinedReview>,
}

names! {
    CombinedVerdict {
        Ship = "ship",
        Block = "block",
        /// No reviewer gave an answer that could be read.
        Unreadable = "unreadable",
    }
}

/// The review of several items' combined change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CombinedReview {
    /// The reviewer whose answer counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub verdict: CombinedVerdict,
    pub findings: Vec<Finding>,
}

impl CombinedReview {
    pub fn has_passed(&self) -> bool {
        self.verdict == CombinedVerdict::Ship
    }
}

impl Report {
    /// Whether an item failed, the repository was compromised or the combined review did not pass.
    /// Items that still wait are no failure.
    pub fn has_failed(&self) -> bool {
        let review_failed = self.review.as_ref().is_some_and(|review| !review.has_passed());
        !self.failed.is_empty() || self.compromised.is_some() || review_failed
    }
}

impl Run {
    /// An item's ref, or its whole name where another repository's item has that ref.
    pub fn ticket_of(&self, item: &Item) -> String {
        self.ticket_name(Some(item.id), &item.repo_key, &item.reference)
    }

    /// The reference, with the repository's key before it if another item has that reference.
    pub fn ticket_name(&self, item_id: Option<ItemId>, repo_key: &str, reference: &str) -> String {
        match self.tickets.get(reference) {
            Some(other) if Some(other.item_id) != item_id => format!("{repo_key}#{reference}"),
            _ => reference.into(),
        }
    }

    /// Keeps one repository's review. A pass never hides what another repository's review found.
    pub fn note_review(&mut self, review: CombinedReview) {
        if self.review.is_none() || !review.has_passed() {
            self.review = Some(review);
        }
    }

    /// The report as it stands now.
    pub fn summary(&self) -> Report {
        let requests = self.pools.iter().map(|(agent, pool)| (agent.clone(), pool.requests));
        let enforcement_reason = if self.sandboxed {
            "bubblewrap kept the checkout read-only"
        } else {
            "no agent ran under bubblewrap"
        };
        let passed = self.details_in(&[Phase::Published]).into_keys();
        let (unpushed, published) = passed.partition(|name| self.tickets[name].is_unpushed);
        Report {
            run_id: self.run_id.clone(),
            merged: self.details_in(&[Phase::Merged]).into_keys().collect(),
            published,
            unpushed,
            failed: self.details_in(&[Phase::Failed]),
            waiting: self.details_in(&[Phase::Pending, Phase::Blocked, Phase::Paused]),
            requests: requests.collect(),
            enforcement_available: self.sandboxed,
            enforcement_reason: enforcement_reason.into(),
            compromised: self.compromised.clone(),
            review: self.review.clone(),
        }
    }

    /// The name and detail of each ticket that is in one of these phases.
    fn details_in(&self, phases: &[Phase]) -> BTreeMap<String, String> {
        self.tickets
            .iter()
            .filter(|(_, ticket)| ticket.phase.is_some_and(|phase| phases.contains(&phase)))
            .map(|(name, ticket)| (name.clone(), ticket.detail.clone().unwrap_or_default()))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::CombinedVerdict::{Block, Ship, Unreadable};
    use super::*;

    fn review(verdict: CombinedVerdict) -> CombinedReview {
        CombinedReview { agent: None, verdict, findings: Vec::new() }
    }

    #[test]
    fn a_run_fails_by_an_item_a_compromise_or_its_review() {
        let one_item = || BTreeMap::from([("US-1".to_owned(), "why".to_owned())]);
        assert!(!Report::default().has_failed());
        assert!(!Report { waiting: one_item(), ..Report::default() }.has_failed());
        assert!(Report { failed: one_item(), ..Report::default() }.has_failed());
        assert!(Report { compromised: Some("a hook".into()), ..Report::default() }.has_failed());
        for (verdict, has_failed) in [(Ship, false), (Block, true), (Unreadable, true)] {
            let report = Report { review: Some(review(verdict)), ..Report::default() };
            assert_eq!(report.has_failed(), has_failed, "{verdict}");
        }
    }

    #[test]
    fn a_pass_does_not_hide_an_earlier_block() {
        let mut run = Run::default();
        for (verdict, kept) in [(Ship, Ship), (Block, Block), (Ship, Block)] {
            run.note_review(review(verdict));
            assert_eq!(run.review, Some(review(kept)));
        }
    }

    #[test]
    fn a_review_keeps_its_stored_form() {
        for stored in [
            "null",
            r#"{"verdict":"unreadable","findings":[]}"#,
            r#"{"agent":"codex","verdict":"ship","findings":[]}"#,
        ] {
            let review: Option<CombinedReview> = serde_json::from_str(stored).unwrap();
            assert_eq!(serde_json::to_string(&review).unwrap(), stored);
        }
    }
}
