//! A session as it is shown.

use anyhow::Result;
use serde::Serialize;

use super::View;
use crate::model::build::Mode;
use crate::model::session::SessionState;
use crate::model::text;
use crate::model::time::Time;
use crate::ports::host;
use crate::store::sessions::Session;
use crate::sys::lock::Lock;

#[derive(Serialize)]
pub struct SessionView {
    pub id: String,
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
}

impl View<'_> {
    pub fn session(&self, session: Session) -> Result<SessionView> {
        let attach = self.attach_command(&session)?.map(|words| text::command_line(&words));
        let Session {
            id,
            attempt,
            state,
            mode,
            agent,
            host,
            process,
            exit_code,
            signal,
            started_at,
            ended_at,
            ..
        } = session;
        Ok(SessionView {
            id,
            attempt,
            state,
            mode,
            agent,
            host,
            pid: process.map(|agent| agent.pid),
            exit_code,
            signal,
            attach,
            started_at,
            ended_at,
        })
    }

    /// Whether its wrapper is alive.
    pub fn is_attended(&self, session: &Session) -> Result<bool> {
        Ok(session.state.is_open() && Lock::is_held(&self.config.state.session_lock(&session.id))?)
    }

    pub fn attach_command(&self, session: &Session) -> Result<Option<Vec<String>>> {
        if !self.is_attended(session)? {
            return Ok(None);
        }
        Ok(host::named(&session.host)?.attach(&session.seat()))
    }
}
