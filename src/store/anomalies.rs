//! Things that are wrong and need a person. Each is raised once, and goes when its cause does.

use anyhow::Result;
use serde_json::json;

use super::Store;
use crate::audit::Record;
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

    /// Raises, restates or, given no trouble, resolves one anomaly. Says whether anything changed.
    pub fn set_anomaly(
        &self,
        kind: AnomalyKind,
        entity_id: &str,
        trouble: Option<&str>,
    ) -> Result<bool> {
        let trouble = trouble.map(|detail| self.log.scrub(detail));
        if self.anomaly(kind, entity_id)?.map(|open| open.detail) == trouble {
            return Ok(false);
        }
        self.write(|| {
            let open = self.anomaly(kind, entity_id)?;
            let previous = open.as_ref().map(|open| open.detail.clone());
            let (action, id) = match (open, trouble.clone()) {
                _ if previous == trouble => return Ok(false),
                (None, None) => return Ok(false),
                (Some(open), None) => ("anomaly.resolved", self.delete(&open).map(|()| open.id)?),
                (Some(open), Some(detail)) => (
                    "anomaly.restated",
                    self.save(&Anomaly { detail, ..open.clone() }).map(|_| open.id)?,
                ),
                (None, Some(detail)) => {
                    let level = self.level;
                    let entity_id = entity_id.into();
                    let raised_at = Time::now();
                    (
                        "anomaly.raised",
                        self.save(&Anomaly {
                            id: 0,
                            level,
                            kind,
                            entity_id,
                            detail,
                            acknowledged: false,
                            raised_at,
                        })?,
                    )
                }
            };
            let reason = trouble.as_deref().unwrap_or("its cause is gone");
            let detail = json!({
                "kind": kind,
                "anomaly_entity_id": entity_id,
                "reason": reason,
                "previous": previous,
            });
            self.log.event(Record::new(action).entity("anomaly", id).with(detail))?;
            Ok(true)
        })
    }
}
