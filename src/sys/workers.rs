//! Overlaps small jobs without threads, each in a copy of this process. Only a process that has one
//! thread may use this.

use std::io;

use nix::libc;
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork};

/// Those that still run are killed when this is dropped, or when we die.
#[derive(Default)]
pub struct Workers(Vec<Pid>);

impl Workers {
    /// The copy holds all our descriptors, and ends without dropping anything of ours.
    pub fn start(&mut self, job: impl FnOnce()) -> io::Result<()> {
        // SAFETY: there is no other thread, so the copy may do all that we may.
        match unsafe { fork() }? {
            ForkResult::Parent { child } => self.0.push(child),
            ForkResult::Child => {
                if prepare_copy().is_ok() {
                    job();
                }
                // SAFETY: this only ends the process.
                unsafe { libc::_exit(0) }
            }
        }
        Ok(())
    }

    /// Reaps those that have ended, and gives how many are left.
    pub fn count(&mut self) -> usize {
        let runs =
            |pid: &Pid| waitpid(*pid, Some(WaitPidFlag::WNOHANG)) == Ok(WaitStatus::StillAlive);
        self.0.retain(runs);
        self.0.len()
    }
}

/// Whatever signal is meant for the whole, its parent decides when a copy ends.
fn prepare_copy() -> nix::Result<()> {
    for ignored in super::signals::STOPS.into_iter().chain([Signal::SIGQUIT]) {
        // SAFETY: no handler is installed.
        unsafe { signal(ignored, SigHandler::SigIgn) }?;
    }
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)
}

impl Drop for Workers {
    fn drop(&mut self) {
        for pid in &self.0 {
            // A child that has not been reaped keeps its pid, so neither call can fail.
            let _ = kill(*pid, Signal::SIGKILL);
            let _ = waitpid(*pid, None);
        }
    }
}
