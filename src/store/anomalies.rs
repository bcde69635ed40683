//! Things that are wrong and need a person. Each is raised once, and goes when its cause does.

use anyhow::Result;
use serde_json::json;

use super::Store;
use crate::audit::Record;
use crate::model::id::ItemId;
use crate::model::level::Level;
use crate::model::names::Named;
use crate::model::time::Time;

names! {
    AnomalyKind {
        OrphanSession = "orphan_session",
        OrphanWorktree = "orphan_worktree",
        PrunableWorktree = "prunable_worktree",
        ClonePathMissing = "clone_path_missing",
        CloneOriginChanged = "clone_origin_changed",
        RejectedExit = "malformed_exit_record",
        BacklogProblem = "backlog_problem",
        BoardPrecondition = "board_precondition",
        CardCreateFailing = "card_create_failing",
        StaleClaim = "stale_claim",
        CheckoutLeak = "checkout_leak",
        Compromised = "compromised",
        UnreadableRow = "unreadable_row",
    }
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Anomaly {
    pub id: i64,
    #[serde(skip)]
    pub level: Level,
    pub kind: AnomalyKind,
    pub entity_id: String,
    pub detail: String,
    pub acknowledged: bool,
    pub raised_at: Time,
}

columns!(named AnomalyKind);
table!(Anomaly in "anomalies": id level kind entity_id detail acknowledged raised_at);

impl Store {
    /// Of every level, oldest first.
    pub fn anomalies(&self) -> Result<Vec<Anomaly>> {
        self.select("ORDER BY id", [])
    }

    /// Of every level, oldest first.
    pub fn anomalies_of(&self, kind: AnomalyKind) -> Result<Vec<Anomaly>> {
        self.select("WHERE kind = ? ORDER BY id", [kind.name()])
    }

    pub fn anomaly(&self, kind: AnomalyKind, entity_id: &str) -> Result<Option<Anomaly>> {
        self.select_one(
            "WHERE kind = ? AND entity_id = ? AND level = ?",
            [kind.name(), entity_id, self.level.name()],
        )
    }

    /// Says whether there is such an anomaly.
    pub fn acknowledge(&self, id: i64) -> Result<bool> {
        Ok(self.execute("UPDATE anomalies SET acknowledged = 1 WHERE id = ?", [id])? > 0)
    }

    /// Raises, restates or, given no detail, resolves one anomaly. Says whether anything changed.
    /// An acknowledgement covers only the detail that was there to be read.
    pub fn set_anomaly(
        &self,
        kind: AnomalyKind,
        entity_id: &str,
        detail: Option<&str>,
    ) -> Result<bool> {
        let detail = detail.map(|detail| self.log.scrub(detail));
        // Most calls change nothing, and must not wait for the write lock.
        if self.anomaly(kind, entity_id)?.map(|open| open.detail) == detail {
            return Ok(false);
        }
        self.write(|| {
            let open = self.anomaly(kind, entity_id)?;
            let previous = open.as_ref().map(|open| open.detail.clone());
            let (action, id) = match (open, detail.clone()) {
                (None, None) => return Ok(false),
                (None, Some(detail)) => {
                    ("anomaly.raised", self.add_anomaly(kind, entity_id, detail)?)
                }
                (Some(open), None) => {
                    self.delete(&open)?;
                    ("anomaly.resolved", open.id)
                }
                (Some(open), Some(detail)) if open.detail == detail => return Ok(false),
                (Some(open), Some(detail)) => {
                    let id = open.id;
                    self.save(&Anomaly { detail, acknowledged: false, ..open })?;
                    ("anomaly.restated", id)
                }
            };
            let record = Record::new(action).entity("anomaly", id).with(json!({
                "kind": kind,
                "anomaly_entity_id": entity_id,
                "reason": detail.as_deref().unwrap_or("its cause is gone"),
                "previous": previous,
            }));
            let mut log = self.log.clone();
            log.item = self.item_of_anomaly(kind, entity_id)?.or(log.item);
            log.event(record)?;
            Ok(true)
        })
    }

    /// The one item that such an anomaly is about, if there is one.
    pub fn item_of_anomaly(&self, kind: AnomalyKind, entity_id: &str) -> Result<Option<ItemId>> {
        let sql = match kind {
            AnomalyKind::PrunableWorktree => "SELECT id FROM work_items WHERE id = ?",
            AnomalyKind::OrphanSession => "SELECT item_id FROM sessions WHERE id = ?",
            AnomalyKind::StaleClaim => {
                "SELECT id FROM work_items WHERE state = 'ready' AND repo_key || '#' || reference = ?"
            }
            _ => return Ok(None),
        };
        Ok(self.query(sql, [entity_id], |row| Ok(ItemId(row.get(0)?)))?.pop())
    }

    /// Gives its id.
    fn add_anomaly(&self, kind: AnomalyKind, entity_id: &str, detail: String) -> Result<i64> {
        let id = self.next_id::<Anomaly>()?;
        self.save(&Anomaly {
            id,
            level: self.level,
            kind,
            entity_id: entity_id.into(),
            detail,
            acknowledged: false,
            raised_at: Time::now(),
        })?;
        Ok(id)
    }
}
