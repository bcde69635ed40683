//! Running a program to its end, under a time limit, without threads.
//!
//! A job has a session of its own, and is told to stop if we die. It ends when its program does,
//! even if something that the program left behind still holds the output open.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::libc;
use nix::poll::{PollFd, PollFlags};
use nix::sys::memfd::{MFdFlags, memfd_create};

use super::files::At;
use super::process::{self, Process, ProcessSet};
use super::signals::Signals;
use super::{terminal, wait};

/// How a job ended. Its text completes a sentence that opens with the program's name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Exited(i32),
    Killed(i32),
    TimedOut(Duration),
    FellSilent(Duration),
}

impl End {
    pub fn of(status: ExitStatus) -> End {
        match status.code() {
            Some(code) => End::Exited(code),
            None => End::Killed(status.signal().unwrap_or(0)),
        }
    }

    pub fn is_success(self) -> bool {
        self == End::Exited(0)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            End::Exited(code) => write!(f, "exited {code}"),
            End::Killed(signal) => write!(f, "was killed by signal {signal}"),
            End::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs()),
            End::FellSilent(limit) => write!(f, "was silent for {} s", limit.as_secs()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

pub struct Job<'a> {
    pub command: Command,
    pub input: &'a [u8],
    pub timeout: Duration,
    /// How long it may print nothing.
    pub idle_timeout: Duration,
    /// It is not told to stop if we die.
    pub outlives_us: bool,
    /// It is stopped, with all that it started, when one of these comes to us.
    pub stopped_by: Option<&'a Signals>,
}

pub struct Output {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().into()
    }

    /// The output of a success, or an error that says how `what` failed.
    pub fn checked(self, what: &str) -> io::Result<Output> {
        if self.end.is_success() {
            return Ok(self);
        }
        let was_killed = self.end == End::Killed(libc::SIGKILL);
        let kind = if was_killed { ErrorKind::Interrupted } else { ErrorKind::Other };
        Err(io::Error::new(kind, format!("{what} {}: {}", self.end, self.stderr.trim())))
    }
}

/// Whether the error is that of a job which was killed from outside, as when memory runs out.
pub fn was_killed(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::Interrupted)
}

/// The end of a stream of any length.
#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    const KEPT: usize = 32 * 1024;

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
        if self.0.len() > 2 * Tail::KEPT {
            self.0.drain(..self.0.len() - Tail::KEPT);
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into()
    }
}

impl Job<'_> {
    pub fn new(command: Command, timeout: Duration) -> Self {
        Job {
            command,
            input: &[],
            timeout,
            idle_timeout: timeout,
            outlives_us: false,
            stopped_by: None,
        }
    }

    /// Runs the job, and gives all of its stdout and the end of its stderr.
    pub fn output(self) -> io::Result<Output> {
        let mut stdout = Vec::new();
        let mut stderr = Tail::default();
        let end = self.stream(&mut |stream, bytes| {
            match stream {
                Stream::Out => stdout.extend(bytes),
                Stream::Err => stderr.push(bytes),
            }
            Ok(())
        })?;
        Ok(Output { end, stdout, stderr: stderr.text() })
    }

    /// Runs the job, and gives how it ended and the end of all that it printed.
    pub fn tail(self) -> io::Result<(End, String)> {
        let mut tail = Tail::default();
        let end = self.stream(&mut |_, bytes| {
            tail.push(bytes);
            Ok(())
        })?;
        Ok((end, tail.text()))
    }

    /// Runs the job, and hands `sink` its output as it comes.
    pub fn stream(self, sink: &mut dyn FnMut(Stream, &[u8]) -> io::Result<()>) -> io::Result<End> {
        let timeout = self.timeout;
        let idle_timeout = self.idle_timeout;
        // Sleeping on signals that are another's would use up the wake that it is to get.
        let stopped_by = self.stopped_by.filter(|signals| signals.is_catching());
        let (mut child, mut pipes) = self.spawn()?;
        let ended = ending_of(&child)?;
        let start = Instant::now();
        let mut last_output = start;
        // One read empties a pipe of this size, so a flood cannot outrun the limits.
        let mut buffer = vec![0; 64 * 1024];
        loop {
            // Asking before reading means that a job which has ended has no output left unread.
            let status = child.try_wait()?;
            for (stream, pipe) in std::mem::take(&mut pipes) {
                match (&pipe).read(&mut buffer) {
                    // A pipe that has closed is not put back.
                    Ok(0) => continue,
                    Ok(count) => {
                        last_output = Instant::now();
                        sink(stream, &buffer[..count])?;
                    }
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    Err(error) => return Err(error),
                }
                pipes.push((stream, pipe));
            }
            if let Some(status) = status {
                return Ok(End::of(status));
            }
            if let Some(signal) = stopped_by.and_then(Signals::pending) {
                stop(&mut child)?;
                return Ok(End::Killed(signal as i32));
            }
            let total_left = timeout.saturating_sub(start.elapsed());
            let idle_left = idle_timeout.saturating_sub(last_output.elapsed());
            if total_left.is_zero() {
                stop(&mut child)?;
                return Ok(End::TimedOut(timeout));
            }
            if idle_left.is_zero() {
                stop(&mut child)?;
                return Ok(End::FellSilent(idle_timeout));
            }
            let watched = pipes.iter().map(|(_, pipe)| pipe.as_fd()).chain([ended.as_fd()]);
            sleep(watched, stopped_by, total_left.min(idle_left))?;
        }
    }

    fn spawn(mut self) -> io::Result<(Child, Vec<(Stream, PipeReader)>)> {
        // A file in memory takes input of any size at once, where a pipe would need feeding.
        let mut input = File::from(memfd_create("input", MFdFlags::MFD_CLOEXEC)?);
        input.write_all(self.input)?;
        input.rewind()?;
        let (out, out_end) = io::pipe()?;
        let (err, err_end) = io::pipe()?;
        terminal::never_block(&out)?;
        terminal::never_block(&err)?;
        process::detach(&mut self.command);
        if !self.outlives_us {
            process::tether(&mut self.command);
        }
        self.command.stdin(input).stdout(out_end).stderr(err_end);
        let child = self.command.spawn().at(Path::new(self.command.get_program()))?;
        Ok((child, vec![(Stream::Out, out), (Stream::Err, err)]))
    }
}

/// Until there is something to read, one of the signals comes, or `limit` has passed.
fn sleep<'a>(
    watched: impl Iterator<Item = BorrowedFd<'a>>,
    signals: Option<&Signals>,
    limit: Duration,
) -> io::Result<()> {
    if let Some(signals) = signals {
        let watched: Vec<_> = watched.map(|fd| (fd, PollFlags::POLLIN)).collect();
        signals.sleep(&watched, Some(limit))?;
    } else {
        let mut polled: Vec<_> = watched.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        wait::for_descriptors(&mut polled, Some(limit))?;
    }
    Ok(())
}

/// Ends a child and all that it started, and reaps it.
pub fn stop(child: &mut Child) -> io::Result<()> {
    let root = Process::of(child.id())?;
    ProcessSet { roots: vec![root], ..ProcessSet::default() }.end()?;
    child.try_wait()?;
    Ok(())
}

/// A descriptor that becomes readable when the child ends.
pub fn ending_of(child: &Child) -> io::Result<OwnedFd> {
    // SAFETY: pidfd_open takes two integers and returns a new descriptor that nothing else owns.
    unsafe {
        let descriptor = nix::Error::result(libc::syscall(libc::SYS_pidfd_open, child.id(), 0))?;
        Ok(OwnedFd::from_raw_fd(descriptor as i32))
    }
}

/// A user's own command line, from the config, to be run in `folder`.
pub fn shell(line: &str, folder: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "--", line]).current_dir(folder);
    command
}
