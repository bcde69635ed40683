//! Runs a program as a shell would: on our own stdin, stdout, stderr and terminal, with no limit.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use nix::poll::PollFlags;
use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::signals::{Signal, Signals};
use super::{job, process};

/// The terminal sends these to the program too, and it decides what they mean.
const FROM_KEYS: [Signal; 2] = [Signal::SIGINT, Signal::SIGQUIT];
const PASSED_ON: [Signal; 2] = [Signal::SIGTERM, Signal::SIGHUP];

/// Gives its exit code, or 128 plus the signal that killed it.
pub fn run(mut command: Command) -> io::Result<u8> {
    let mut child = process::tether(&mut command).spawn()?;
    // Caught only now, so that the program inherits what `nohup` has had us ignore.
    let signals = Signals::catch(&[FROM_KEYS, PASSED_ON].concat())?;
    let ended = job::ending_of(&child)?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(code_of(status));
        }
        for signal in PASSED_ON {
            if signals.take(signal) {
                // Until the child is reaped, its pid can be no other's.
                kill(Pid::from_raw(child.id() as i32), signal)?;
            }
        }
        signals.sleep(&[(ended.as_fd(), PollFlags::POLLIN)], None)?;
    }
}

fn code_of(status: ExitStatus) -> u8 {
    let by_signal = || 128 + status.signal().unwrap_or(0);
    status.code().unwrap_or_else(by_signal) as u8
}

/// The code with which a shell exits when this is why a program did not start.
pub fn code_for_failed_start(error: &io::Error) -> Option<u8> {
    match error.kind() {
        io::ErrorKind::NotFound => Some(127),
        io::ErrorKind::PermissionDenied => Some(126),
        _ => None,
    }
}
