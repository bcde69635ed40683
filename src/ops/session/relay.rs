//! Passing bytes between the agent's terminal and the host's. It sleeps until something happens.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::fd::AsFd;

use anyhow::Result;
use memchr::memmem;
use nix::poll::PollFlags;

use super::recorder::Recorder;
use super::typist::Typist;
use crate::ports::spawn::{INBOX_SIGNAL, Launch};
use crate::sys::env;
use crate::sys::process::{self, Process, ProcessSet};
use crate::sys::signals::{Signal, Signals};
use crate::sys::terminal::{self, Pty, RawKeys, Size};

pub struct Relay<'a> {
    pty: Pty,
    signals: &'a Signals,
    /// The host's terminal, while there is one.
    host: Option<(File, RawKeys)>,
    /// Nothing would answer the agent's questions about its terminal.
    is_headless: bool,
    recorder: Recorder,
    typist: Typist,
    /// Keys that the agent has not taken yet.
    keys: Vec<u8>,
}

impl<'a> Relay<'a> {
    pub fn new(launch: &Launch, pty: Pty, signals: &'a Signals) -> Result<Relay<'a>> {
        let folder = launch.state.session(&launch.session_id);
        let host = if io::stdin().is_terminal() {
            Some((terminal::keyboard()?, RawKeys::begin()?))
        } else {
            None
        };
        Ok(Relay {
            pty,
            signals,
            host,
            is_headless: env::var("TMUX").is_none(),
            recorder: Recorder::open(folder.output(), launch.secrets.clone())?,
            typist: Typist::new(folder.inbox()),
            keys: Vec::new(),
        })
    }

    /// Runs until the agent has ended, and gives its exit code or the signal that ended it.
    pub fn run(mut self, agent: Process, me: Process) -> Result<Result<i32, i32>> {
        let ending = loop {
            if let Some(ending) = process::reap(agent) {
                break ending;
            }
            if let Some(signal) = self.signals.take_stop() {
                break Err(signal as i32);
            }
            self.step()?;
        };
        ProcessSet { spared: Some(me), ..ProcessSet::default() }.end()?;
        while self.pass_output()? {}
        self.recorder.finish();
        Ok(ending)
    }

    fn step(&mut self) -> Result<()> {
        if self.signals.take(Signal::SIGWINCH)
            && let Some(size) = Size::of(io::stdout())
        {
            size.give(&self.pty.master)?;
        }
        let patience =
            self.typist.work(self.signals.take(INBOX_SIGNAL), &self.pty, &mut self.keys)?;
        let wanted = if self.keys.is_empty() {
            PollFlags::POLLIN
        } else {
            PollFlags::POLLIN | PollFlags::POLLOUT
        };
        let mut watched = vec![(self.pty.master.as_fd(), wanted)];
        watched
            .extend(self.host.as_ref().map(|(keyboard, _)| (keyboard.as_fd(), PollFlags::POLLIN)));
        let ready = self.signals.sleep(&watched, patience)?;
        if let Some((keyboard, _)) = self.host.as_mut().filter(|_| ready[1]) {
            let mut typed = [0; 4096];
            match keyboard.read(&mut typed) {
                Ok(count @ 1..) => {
                    self.keys.extend(&typed[..count]);
                    self.is_headless = false;
                }
                _ => self.host = None,
            }
        }
        self.pass_output()?;
        let taken = if self.keys.is_empty() {
            0
        } else {
            unless_blocked((&self.pty.master).write(&self.keys))?
        };
        self.keys.drain(..taken);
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
        self.typist.hear(output);
        if self.is_headless && memmem::find(output, b"\x1b[6n").is_some() {
            self.keys.extend(b"\x1b[1;1R");
        }
        if self.host.is_some()
            && io::stdout().write_all(output).and_then(|()| io::stdout().flush()).is_err()
        {
            self.host = None;
        }
        Ok(true)
    }
}

fn unless_blocked(result: io::Result<usize>) -> io::Result<usize> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
        other => other,
    }
}
