//! A session as it is shown.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::View;
use crate::model::build::Mode;
use crate::model::item::Item;
use crate::model::session::SessionState;
use crate::model::text;
use crate::model::time::Time;
use crate::ports::agent::{self, AgentState};
use crate::ports::host;
use crate::store::sessions::Session;
use crate::sys::files;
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

/// What a live session's agent is doing.
pub struct Activity {
    pub is_waiting: bool,
    /// The agent's own word. Without it, waiting is a guess from its silence.
    pub said: Option<AgentState>,
    pub last_output_at: Time,
}

impl Activity {
    pub fn quiet_for(&self) -> Duration {
        Time::now().since(self.last_output_at)
    }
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

    pub fn activity(&self, item: &Item, session: &Session) -> Result<Activity> {
        let [_, output] = self.config.state.session(&session.id).output();
        let last_output_at = files::optional(output.metadata().and_then(|meta| meta.modified()))?
            .map_or(session.started_at, Time::from);
        let said = match session.process {
            _ if session.mode == Mode::Unattended => Some(AgentState::Working),
            Some(process) => {
                let spec = self.config.agent(&session.agent, self.config.of(&item.repo_key));
                agent::kind_of(&spec).report(process, &session.conversation)?
            }
            None => None,
        };
        let is_waiting = said.map_or(
            Time::now().since(last_output_at) >= *self.config.daemon.idle_seconds,
            |state| state != AgentState::Working,
        );
        Ok(Activity { is_waiting, said, last_output_at })
    }

    /// Whether the screen offers a choice about trusting the folder, which only a person may make.
    pub fn is_at_trust_question(&self, item: &Item, session: &Session) -> Result<bool> {
        let is_asking = agent::is_trust_question(&self.screen(session, 20)?.join(" "));
        Ok(is_asking && self.activity(item, session)?.said.is_none())
    }

    /// Whether a message can be typed with nobody looking: Enter must not answer a question.
    pub fn takes_a_message(&self, item: &Item, session: &Session) -> Result<bool> {
        let activity = self.activity(item, session)?;
        let is_asking = match activity.said {
            Some(state) => state == AgentState::Asking,
            None => agent::is_dialog(&self.screen(session, 12)?.join(" ")),
        };
        Ok(activity.is_waiting && !is_asking && self.has_live_wrapper(session)?)
    }

    /// Whether its wrapper is alive.
    pub fn has_live_wrapper(&self, session: &Session) -> Result<bool> {
        Ok(session.state.is_open() && Lock::is_held(&self.config.state.session_lock(&session.id))?)
    }

    pub fn attach_command(&self, session: &Session) -> Result<Option<Vec<String>>> {
        if !self.has_live_wrapper(session)? {
            return Ok(None);
        }
        Ok(host::named(&session.host)?.attach(&session.address()))
    }
}
