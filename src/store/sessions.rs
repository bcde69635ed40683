//! Sessions. A state changes only through `move_session`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Store, unless_unreadable};
use crate::audit::Record;
use crate::model::build::Mode;
use crate::model::id::{ItemId, SessionId};
use crate::model::item::Item;
use crate::model::session::{HostAddress, SessionState, Window};
use crate::model::text;
use crate::model::time::Time;
use crate::sys::process::{Process, ProcessSet};

/// One run of `ra-session` on an item: an interactive agent, or a pipeline.
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    pub id: SessionId,
    pub item_id: ItemId,
    pub attempt: u32,
    pub state: SessionState,
    pub mode: Mode,
    pub agent: String,
    /// The id of the session that began the agent's conversation.
    pub conversation: SessionId,
    pub host: String,
    pub socket_dir: PathBuf,
    pub wrapper: Option<Process>,
    /// The agent. Its being here is what confirms the session.
    pub process: Option<Process>,
    /// Why we are ending it. It is written before anything is signalled.
    pub stop_reason: Option<String>,
    pub window: Option<Window>,
    /// When its agent last printed something before the user was told that it waits, and the id of
    /// its question then.
    pub noticed_silence: Option<Time>,
    pub noticed_screen: Option<String>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
}

columns!(named SessionState, Mode);
columns!(json Process, Window);
table!(Session in "sessions":
    id item_id attempt state mode agent conversation host socket_dir wrapper process stop_reason
    window noticed_silence noticed_screen exit_code signal started_at ended_at
);

impl Session {
    /// Every process of a session inherits this variable, set to the session's id.
    pub const MARK: &str = "RA_SESSION_ID";

    pub fn address(&self) -> HostAddress {
        let name = format!("ra-{}-{}", self.item_id, text::head(&self.id, 8));
        HostAddress { socket_dir: self.socket_dir.clone(), name }
    }

    pub fn is_unattended(&self) -> bool {
        self.mode == Mode::Unattended
    }

    /// As it stands in the environment of each of its processes.
    pub fn mark(&self) -> String {
        format!("{}={}", Session::MARK, self.id)
    }

    /// The agent and all that it started, but not the wrapper, which must live to record the exit.
    pub fn processes(&self) -> ProcessSet {
        ProcessSet {
            roots: self.process.into_iter().collect(),
            mark: Some(self.mark()),
            spared: self.wrapper,
        }
    }
}

impl Store {
    pub fn find_session(&self, id: &str) -> Result<Option<Session>> {
        self.select_one("WHERE id = ?", [id])
    }

    pub fn session(&self, id: &SessionId) -> Result<Session> {
        self.find_session(id)?.with_context(|| format!("session {id} is not in state.db"))
    }

    /// Oldest first.
    pub fn sessions_of(&self, item: ItemId) -> Result<Vec<Session>> {
        self.select("WHERE item_id = ? ORDER BY attempt", [item.0])
    }

    pub fn open_session_of(&self, item: ItemId) -> Result<Option<Session>> {
        self.select_one("WHERE item_id = ? AND ended_at IS NULL", [item.0])
    }

    /// Of every level.
    pub fn open_sessions(&self) -> Result<Vec<Session>> {
        self.select("WHERE ended_at IS NULL ORDER BY item_id", [])
    }

    /// Of every level, each with its item. One whose item cannot be read is left out.
    pub fn open_sessions_with_items(&self) -> Result<Vec<(Session, Item)>> {
        let mut pairs = Vec::new();
        for session in self.open_sessions()? {
            if let Some(item) = unless_unreadable(self.item(session.item_id))? {
                pairs.push((session, item));
            }
        }
        Ok(pairs)
    }

    /// Whether any unattended session of this repository is open, even one that cannot be read.
    pub fn has_open_pipeline(&self, repo_key: &str) -> Result<bool> {
        let sql = "SELECT count(*) FROM sessions JOIN work_items ON work_items.id = item_id \
           WHERE ended_at IS NULL AND mode = 'unattended' AND repo_key = ?";
        self.query_value(sql, [repo_key])
    }

    pub fn add_session(&self, session: &Session) -> Result<()> {
        self.write(|| {
            self.save(session)?;
            self.log_session(session, None, "launching")
        })
    }

    /// Changes anything but the state, on the row as it is now.
    pub fn update_session(
        &self,
        id: &SessionId,
        change: impl FnOnce(&mut Session),
    ) -> Result<Session> {
        self.write(|| {
            let mut session = self.session(id)?;
            let state = session.state;
            change(&mut session);
            ensure!(session.state == state, "session {id} cannot change state without a record");
            self.save(&session)?;
            Ok(session)
        })
    }

    /// Compare-and-set: gives `None`, and changes nothing, if the session is no longer in `from`.
    pub fn move_session(
        &self,
        id: &SessionId,
        from: SessionState,
        to: SessionState,
        reason: &str,
        change: impl FnOnce(&mut Session),
    ) -> Result<Option<Session>> {
        self.write(|| {
            let Some(mut session) = self.find_session(id)?.filter(|session| session.state == from)
            else {
                return Ok(None);
            };
            ensure!(from.may_become(to), "session {id} cannot go from {from} to {to}");
            session.state = to;
            if !to.is_open() {
                session.ended_at = Some(Time::now());
            }
            change(&mut session);
            self.save(&session)?;
            self.log_session(&session, Some(from), reason)?;
            Ok(Some(session))
        })
    }

    fn log_session(
        &self,
        session: &Session,
        from: Option<SessionState>,
        reason: &str,
    ) -> Result<()> {
        let Session { id, item_id, attempt, state, exit_code, signal, .. } = session;
        let detail = json!({
            "item_id": item_id,
            "attempt": attempt,
            "from": from,
            "to": state,
            "reason": reason,
            "exit_code": exit_code,
            "signal": signal,
        });
        self.log.event(Record::new("state.session").session(id).with(detail))
    }
}
