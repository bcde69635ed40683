//! `ra-session`: runs one agent on a terminal of its own, and records how it ended.
//!
//! It takes the session's lock, then claims the session's row, and only then starts the agent, so
//! an attempt starts at most once. From there on it needs neither the database nor any other
//! binary. The exit record is written after all that the agent started has gone, and before the
//! lock is freed. Whatever it must write waits for room on a full disk.

mod mirror;
mod recorder;
mod relay;
mod typist;

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use self::relay::Relay;
use crate::audit::{Component, Log};
use crate::model::id::SessionId;
use crate::model::session::{Exit, SessionState};
use crate::model::time::Time;
use crate::ports::spawn::{INBOX_SIGNAL, Launch};
use crate::store::{self, Store};
use crate::sys::files;
use crate::sys::lock::Lock;
use crate::sys::process::{self, Process, ProcessSet};
use crate::sys::signals::{STOPS, Signal, Signals};
use crate::sys::terminal::{Pty, Size};

const LOOK_FOR_ROOM_EVERY: Duration = Duration::from_millis(500);

enum AgentEnd {
    Exited(i32),
    /// The signal that killed the agent, or that told the wrapper to stop.
    Signalled(i32),
}

/// A wrapper's whole work. If another wrapper has the session, or it has been given up, this starts
/// nothing and records nothing.
pub fn supervise(launch_file: &Path) -> Result<()> {
    let mut caught = STOPS.to_vec();
    caught.extend([Signal::SIGCHLD, Signal::SIGWINCH, INBOX_SIGNAL]);
    let signals = Signals::catch(&caught)?;
    let launch = Launch::take(launch_file)?;
    let Some(_lock) = Lock::try_take(&launch.state.session_lock(&launch.session_id))? else {
        return Ok(());
    };
    process::adopt_orphans()?;
    let wrapper = Process::of(std::process::id())?;

    let mut exit = Exit::of(launch.session_id.clone());
    match run_agent(&launch, wrapper, &signals) {
        Ok(None) => return Ok(()),
        Ok(Some(AgentEnd::Exited(code))) => exit.exit_code = Some(code),
        Ok(Some(AgentEnd::Signalled(signal))) => exit.signal = Some(signal),
        Err(error) => exit.error = Some(launch.secrets.scrub(&format!("{error:#}"))),
    }
    end_descendants(wrapper)?;
    exit.ended_at = Time::now();
    let (file, record) = (launch.state.exit(&launch.session_id), serde_json::to_vec(&exit)?);
    once_there_is_room(&signals, || Ok(files::replace_durably(&file, &record)?))
}

/// Gives up when the wrapper is told to stop.
fn once_there_is_room<T>(signals: &Signals, write: impl Fn() -> Result<T>) -> Result<T> {
    loop {
        match write() {
            Err(error) if store::is_out_of_room(&error) && signals.take_stop().is_none() => {
                signals.nap(LOOK_FOR_ROOM_EVERY)?;
            }
            result => return result,
        }
    }
}

/// How the agent ended, or `None` if this attempt is not ours to start.
fn run_agent(launch: &Launch, wrapper: Process, signals: &Signals) -> Result<Option<AgentEnd>> {
    let log = Log::new(launch.state.logs(), Component::Daemon);
    let store =
        once_there_is_room(signals, || Store::open(&launch.state, log.clone(), launch.level))?;
    if !once_there_is_room(signals, || claim(&store, &launch.session_id, wrapper))? {
        return Ok(None);
    }
    let pty = Pty::open(Size::of(io::stdout()).unwrap_or(Size::DETACHED))?;
    let agent =
        launch.run_on(&pty).with_context(|| format!("cannot start {}", launch.program()))?;
    once_there_is_room(signals, || {
        store.update_session(&launch.session_id, |session| session.process = Some(agent))
    })?;
    drop(store);

    let mut relay = Relay::new(launch, pty, signals)?;
    let end = relay.run_until_end(agent)?;
    end_descendants(wrapper)?;
    relay.finish()?;
    Ok(Some(end))
}

/// Whether the session was still starting, and so is now this wrapper's.
fn claim(store: &Store, session_id: &SessionId, wrapper: Process) -> Result<bool> {
    let claimed = store.move_session(
        session_id,
        SessionState::Starting,
        SessionState::Running,
        "its wrapper has claimed it",
        |session| session.wrapper = Some(wrapper),
    )?;
    Ok(claimed.is_some())
}

/// The wrapper adopts orphans, so this reaches all that the agent started.
fn end_descendants(wrapper: Process) -> Result<()> {
    ProcessSet { spared: Some(wrapper), ..ProcessSet::default() }.end()?;
    Ok(())
}
