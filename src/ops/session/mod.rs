//! `ra-session`: runs one agent on a terminal of its own, and records how it ended.
//!
//! It takes the session's lock, then claims the session's row, and only then starts the agent, so
//! an attempt starts at most once. From there on it needs neither the database nor any other
//! binary. The exit record is written after all that the agent started has gone, and before the
//! lock is freed.

mod recorder;
mod relay;
mod typist;

use std::io::{self};
use std::path::Path;

use anyhow::{Context, Result};

use self::relay::Relay;
use crate::audit::{Component, Log};
use crate::model::session::{Exit, SessionState};
use crate::model::time::Time;
use crate::ports::spawn::{INBOX_SIGNAL, Launch};
use crate::store::Store;
use crate::store::sessions::Session;
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::sys::process::{self, Process, ProcessSet};
use crate::sys::signals::{STOPS, Signal, Signals};
use crate::sys::terminal::{Pty, Size};

pub fn supervise(launch_file: &Path) -> Result<()> {
    let signals =
        Signals::catch(&[&STOPS[..], &[Signal::SIGCHLD, Signal::SIGWINCH, INBOX_SIGNAL]].concat())?;
    let launch = Launch::take(launch_file)?;
    let Some(_lock) = Lock::try_take(&launch.state.session_lock(&launch.session_id))? else {
        return Ok(());
    };
    process::adopt_orphans()?;
    let me = Process::of(std::process::id())?;
    let mut exit =
        Exit { version: Exit::VERSION, session_id: launch.session_id.clone(), ..Exit::default() };
    match run_agent(&launch, me, &signals) {
        Ok(None) => return Ok(()),
        Ok(Some(Ok(code))) => exit.exit_code = Some(code),
        Ok(Some(Err(signal))) => exit.signal = Some(signal),
        Err(error) => exit.error = Some(launch.secrets.scrub(&format!("{error:#}"))),
    }
    ProcessSet { spared: Some(me), ..ProcessSet::default() }.end()?;
    exit.ended_at = Time::now();
    Ok(files::replace_durably(&launch.state.exit(&launch.session_id), serde_json::to_vec(&exit)?)?)
}

/// The agent's exit code or signal, or `None` if this attempt is not ours to start.
fn run_agent(launch: &Launch, me: Process, signals: &Signals) -> Result<Option<Result<i32, i32>>> {
    let store =
        Store::open(&launch.state, Log::new(launch.state.logs(), Component::Daemon), launch.level)?;
    let id = &launch.session_id;
    let claim = |session: &mut Session| session.wrapper = Some(me);
    if store
        .move_session(
            id,
            SessionState::Starting,
            SessionState::Running,
            "its wrapper has claimed it",
            claim,
        )?
        .is_none()
    {
        return Ok(None);
    }
    let pty = Pty::open(Size::of(io::stdout()).unwrap_or(Size::DETACHED))?;
    let agent =
        launch.run_on(&pty).with_context(|| format!("cannot start {}", launch.program()))?;
    store.update_session(id, |session| session.process = Some(agent))?;
    drop(store);
    Relay::new(launch, pty, signals)?.run(agent, me).map(Some)
}
