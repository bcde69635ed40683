//! A session as it is shown.

use anyhow::Result;
use serde::Serialize;

use super::View;
use crate::model::build::Mode;
use crate::model::id::SessionId;
use crate::model::session::SessionState;
use crate::model::text;
use crate::model::time::Time;
use crate::ops::sessions;
use crate::store::sessions::Session;

#[derive(Serialize)]
pub struct SessionView {
    pub id: SessionId,
    pub attempt: u32,
    pub state: SessionState,
    pub mode: Mode,
    pub agent: String,
    pub host: String,
    pub pid: Option<i32>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// Given only where it would reach this very session.
    pub attach: Option<String>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    /// Why we ended it, if we did.
    pub stop_reason: Option<String>,
}

impl SessionView {
    /// Its state, for a person. One that we ended left no exit of its own, but is not lost.
    pub fn label(&self) -> String {
        match (&self.stop_reason, self.state) {
            (Some(reason), _) if self.ended_at.is_some() => format!("stopped: {reason}"),
            (_, state) => state.to_string(),
        }
    }
}

impl View<'_> {
    pub fn session(&self, session: Session) -> Result<SessionView> {
        let attach = sessions::attach_command(self.ctx, &session)?;
        Ok(SessionView {
            id: session.id,
            attempt: session.attempt,
            state: session.state,
            mode: session.mode,
            agent: session.agent,
            host: session.host,
            pid: session.process.map(|agent| agent.pid),
            exit_code: session.exit_code,
            signal: session.signal,
            attach: attach.map(|words| text::command_line(&words)),
            started_at: session.started_at,
            ended_at: session.ended_at,
            stop_reason: session.stop_reason,
        })
    }
}
