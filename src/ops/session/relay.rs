//! Passes bytes between the agent's terminal and the host's, and sleeps until something happens.
//! The agent goes on, and its output is still recorded, when the host's terminal has gone.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use memchr::memmem;
use nix::poll::PollFlags;

use super::AgentEnd;
use super::mirror::Mirror;
use super::recorder::Recorder;
use super::typist::Typist;
use crate::ports::spawn::{INBOX_SIGNAL, Launch};
use crate::sys::process::{self, Process};
use crate::sys::signals::{Signal, Signals};
use crate::sys::terminal::{self, Pty, RawKeys, Size};
use crate::sys::{env, files};

/// Some agents ask their terminal where the cursor is, and wait for the answer.
const WHERE_IS_THE_CURSOR: &[u8] = b"\x1b[6n";
const CURSOR_AT_TOP_LEFT: &[u8] = b"\x1b[1;1R";

struct HostTerminal {
    keyboard: File,
    /// Puts the terminal back as it was when this is dropped.
    _raw_keys: RawKeys,
}

pub struct Relay<'a> {
    pty: Pty,
    signals: &'a Signals,
    host: Option<HostTerminal>,
    /// We answer the agent's questions about its terminal, since nothing else would. tmux does,
    /// and so does the terminal of a person who has typed.
    answers_for_terminal: bool,
    recorder: Recorder,
    mirror: Option<Mirror>,
    typist: Typist,
    /// Where others leave keys for us to press.
    key_folder: PathBuf,
    /// Keys that the agent has not taken yet.
    keys: Vec<u8>,
}

impl<'a> Relay<'a> {
    pub fn new(launch: &Launch, pty: Pty, signals: &'a Signals) -> Result<Relay<'a>> {
        let folder = launch.state.session(&launch.session_id);
        let host = if io::stdin().is_terminal() {
            Some(HostTerminal { keyboard: terminal::keyboard()?, _raw_keys: RawKeys::begin()? })
        } else {
            None
        };
        let size = Size::of(&pty.master).unwrap_or(Size::DETACHED);
        let mirror = launch
            .is_full_screen
            .then(|| Mirror::new(folder.screen(), launch.secrets.clone(), size));
        files::make_folder(&folder.keys())?;
        Ok(Relay {
            pty,
            signals,
            host,
            answers_for_terminal: env::var("TMUX").is_none(),
            recorder: Recorder::open(folder.output(), launch.secrets.clone())?,
            mirror,
            typist: Typist::new(folder.inbox()),
            key_folder: folder.keys(),
            keys: Vec::new(),
        })
    }

    /// Relays until the agent has ended, or we are told to stop.
    pub fn run_until_end(&mut self, agent: Process) -> Result<AgentEnd> {
        loop {
            match process::reap(agent) {
                Some(Ok(code)) => return Ok(AgentEnd::Exited(code)),
                Some(Err(signal)) => return Ok(AgentEnd::Signalled(signal)),
                None => {}
            }
            if let Some(signal) = self.signals.take_stop() {
                return Ok(AgentEnd::Signalled(signal as i32));
            }
            self.step()?;
        }
    }

    /// Passes on and records the last of the output. Nothing may still be writing it.
    pub fn finish(mut self) -> Result<()> {
        while self.pass_output()? {}
        self.recorder.finish();
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        if self.signals.take(Signal::SIGWINCH)
            && let Some(size) = Size::of(io::stdout())
        {
            size.give(&self.pty.master)?;
            if let Some(mirror) = &mut self.mirror {
                mirror.resize(size);
            }
        }
        let has_new_message = self.signals.take(INBOX_SIGNAL);
        if has_new_message {
            self.take_left_keys()?;
        }
        let until_typing = self.typist.advance(has_new_message, &self.pty, &mut self.keys)?;
        let until_mirroring = self.mirror.as_mut().and_then(Mirror::advance);
        let has_typed = self.sleep(until_typing.into_iter().chain(until_mirroring).min())?;
        if has_typed {
            self.read_keyboard();
        }
        self.pass_output()?;
        self.pass_keys()
    }

    fn take_left_keys(&mut self) -> Result<()> {
        for file in files::list(&self.key_folder)? {
            let Some(keys) = files::read(&file)? else { continue };
            self.keys.extend(&keys);
            // A program that reads whole lines sees no key before Enter.
            if self.pty.gathers_lines()? && !keys.ends_with(b"\r") {
                self.keys.push(b'\r');
            }
            files::remove(&file)?;
        }
        Ok(())
    }

    /// Sleeps until there is something to do. Says whether the host's keyboard can be read.
    fn sleep(&self, limit: Option<Duration>) -> Result<bool> {
        let mut wanted = PollFlags::POLLIN;
        if !self.keys.is_empty() {
            wanted |= PollFlags::POLLOUT;
        }
        let mut watched = vec![(self.pty.master.as_fd(), wanted)];
        if let Some(host) = &self.host {
            watched.push((host.keyboard.as_fd(), PollFlags::POLLIN));
        }
        let ready = self.signals.sleep(&watched, limit)?;
        Ok(self.host.is_some() && ready[1])
    }

    fn read_keyboard(&mut self) {
        let Some(host) = &mut self.host else { return };
        let mut typed = [0; 4096];
        match host.keyboard.read(&mut typed) {
            Ok(0) | Err(_) => self.host = None,
            Ok(count) => {
                self.keys.extend(&typed[..count]);
                self.answers_for_terminal = false;
            }
        }
    }

    fn pass_keys(&mut self) -> Result<()> {
        if !self.keys.is_empty() {
            let taken = unless_blocked((&self.pty.master).write(&self.keys))?;
            self.keys.drain(..taken);
        }
        Ok(())
    }

    /// Says whether there was any.
    fn pass_output(&mut self) -> Result<bool> {
        let mut buffer = [0; 16 * 1024];
        let count = unless_blocked((&self.pty.master).read(&mut buffer))?;
        let output = &buffer[..count];
        if output.is_empty() {
            return Ok(false);
        }
        self.recorder.record(output);
        self.typist.note_output(output);
        if let Some(mirror) = &mut self.mirror {
            mirror.note_output(output);
        }
        if self.answers_for_terminal && memmem::find(output, WHERE_IS_THE_CURSOR).is_some() {
            self.keys.extend(CURSOR_AT_TOP_LEFT);
        }
        if self.host.is_some() && show_on_host(output).is_err() {
            self.host = None;
        }
        Ok(true)
    }
}

fn show_on_host(output: &[u8]) -> io::Result<()> {
    let mut screen = io::stdout();
    screen.write_all(output)?;
    screen.flush()
}

/// A read or write that would have had to wait has moved no bytes.
fn unless_blocked(result: io::Result<usize>) -> io::Result<usize> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
        other => other,
    }
}
