//! One run of an agent on an item, and what its ending means.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::id::SessionId;
use super::item::State;
use super::time::Time;

names! {
    SessionState {
        Starting = "starting",
        Running = "running",
        ExitedClean = "exited_clean",
        ExitedError = "exited_error",
        Lost = "lost",
    }
}

impl SessionState {
    pub fn may_become(self, next: SessionState) -> bool {
        use SessionState::*;
        match self {
            Starting => matches!(next, Running | Lost),
            Running => matches!(next, ExitedClean | ExitedError | Lost),
            ExitedClean | ExitedError | Lost => false,
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, SessionState::Starting | SessionState::Running)
    }
}

/// Where a session's host keeps it.
pub struct HostAddress {
    pub socket_dir: PathBuf,
    pub name: String,
}

impl HostAddress {
    pub fn launch_file(&self) -> PathBuf {
        self.socket_dir.join(format!("{}.launch", self.name))
    }
}

/// A kitty window that shows a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub socket: PathBuf,
    pub id: u64,
}

/// What `ra-session` leaves in the spool. Any later release must be able to read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(Default))]
pub struct Exit {
    pub version: u32,
    pub session_id: SessionId,
    pub ended_at: Time,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// Why the agent could not be started or looked after.
    pub error: Option<String>,
}

impl Exit {
    pub const VERSION: u32 = 1;

    /// An exit of which nothing is known yet.
    pub fn of(session_id: SessionId) -> Exit {
        Exit {
            version: Exit::VERSION,
            session_id,
            ended_at: Time::default(),
            exit_code: None,
            signal: None,
            error: None,
        }
    }

    pub fn session_state(&self) -> SessionState {
        if self.exit_code == Some(0) {
            SessionState::ExitedClean
        } else {
            SessionState::ExitedError
        }
    }

    /// The item's next state, and why.
    pub fn meaning(&self) -> (State, String) {
        match (&self.error, self.exit_code, self.signal) {
            (Some(error), ..) => (State::Failed, error.clone()),
            (_, Some(0), _) => (State::AwaitingReview, "the agent exited 0".into()),
            (_, Some(code @ 129..), _) => (State::Interrupted, format!("the agent exited {code}")),
            (_, Some(code), _) => (State::Failed, format!("the agent exited {code}")),
            (_, None, signal) => (
                State::Interrupted,
                format!("the agent was killed by signal {}", signal.unwrap_or(0)),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_code_decides_the_state() {
        let state = |exit_code| Exit { exit_code, ..Exit::default() }.meaning().0;
        assert_eq!(state(Some(0)), State::AwaitingReview);
        assert_eq!([state(Some(1)), state(Some(128))], [State::Failed; 2]);
        assert_eq!([state(Some(129)), state(None)], [State::Interrupted; 2]);
    }
}
