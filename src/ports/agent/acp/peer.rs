//! The agent's process, as lines in and lines out. Nothing here waits for it but `end`.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::poll::PollFlags;
use serde_json::Value;

use crate::sys::job::{self, End, Tail};
use crate::sys::{process, terminal, wait};

const LONGEST_MESSAGE: usize = 64 << 20;
/// It ends once its stdin has, but some take many seconds over that.
const ENDING: Duration = Duration::from_secs(1);

pub struct Peer {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    unsent: Vec<u8>,
    unfinished_line: Vec<u8>,
    complaints: Tail,
}

/// Reads what is there. A pipe that has closed becomes `None`.
fn drain(pipe: &mut Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut buffer = vec![0; 64 * 1024];
    let count = match pipe.as_mut().map(|open| open.read(&mut buffer)) {
        Some(Ok(0)) => {
            *pipe = None;
            0
        }
        Some(Ok(count)) => count,
        Some(Err(error)) if error.kind() != ErrorKind::WouldBlock => return Err(error),
        _ => 0,
    };
    buffer.truncate(count);
    Ok(buffer)
}

impl Peer {
    pub fn start(words: &[OsString]) -> Result<Peer> {
        let (program, arguments) = words.split_first().context("there is no agent to run")?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        process::tether(process::detach(&mut command));
        let mut child =
            command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
        let peer = Peer {
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            child,
            unsent: Vec::new(),
            unfinished_line: Vec::new(),
            complaints: Tail::default(),
        };
        let input = peer.stdin.as_ref().map(AsFd::as_fd);
        for pipe in peer.awaited().into_iter().map(|(pipe, _)| pipe).chain(input) {
            terminal::never_block(pipe)?;
        }
        Ok(peer)
    }

    pub fn send(&mut self, message: &Value) {
        self.unsent.extend(format!("{message}\n").bytes());
    }

    /// What to sleep on until `exchange` has something to do.
    pub fn awaited(&self) -> Vec<(BorrowedFd<'_>, PollFlags)> {
        let mut pipes = Vec::new();
        pipes.extend(self.stdout.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::POLLIN)));
        pipes.extend(self.stderr.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::POLLIN)));
        let input = self.stdin.as_ref().filter(|_| !self.unsent.is_empty());
        pipes.extend(input.map(|pipe| (pipe.as_fd(), PollFlags::POLLOUT)));
        pipes
    }

    /// Sends what it will take, and gives the lines that it has finished. `None` once it has ended,
    /// and all that it wrote has been given.
    pub fn exchange(&mut self) -> Result<Option<Vec<String>>> {
        // Asking before reading means that one which has ended has nothing left unread.
        let has_exited = self.child.try_wait()?.is_some();
        match self.stdin.as_mut().map(|pipe| pipe.write(&self.unsent)) {
            Some(Ok(count)) => drop(self.unsent.drain(..count)),
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            // It has stopped reading, and its exit will say why.
            _ => self.stdin = None,
        }
        self.complaints.push(&drain(&mut self.stderr)?);
        let bytes = drain(&mut self.stdout)?;
        if has_exited && bytes.is_empty() {
            return Ok(None);
        }
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished_line.extend(piece);
            if piece.ends_with(b"\n") {
                lines.push(String::from_utf8_lossy(&self.unfinished_line).trim_end().into());
                self.unfinished_line.clear();
            }
        }
        let most = LONGEST_MESSAGE >> 20;
        ensure!(
            self.unfinished_line.len() <= LONGEST_MESSAGE,
            "it sent a message of over {most} MiB"
        );
        Ok(Some(lines))
    }

    /// Whether it has exited, so that no more will come to wake us.
    pub fn has_exited(&mut self) -> io::Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }

    /// Ends it and all that it started. Gives how it ended, and the end of its stderr.
    pub fn end(mut self) -> Result<(End, String)> {
        self.stdin = None;
        let ask = || anyhow::Ok(self.exchange()?.is_none().then_some(()));
        if wait::until(ENDING, ask)?.is_none() && !self.has_exited()? {
            job::stop(&mut self.child)?;
        }
        Ok((End::of(self.child.wait()?), self.complaints.text()))
    }
}
