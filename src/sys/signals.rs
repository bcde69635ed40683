//! Caught signals, as something to poll. Handlers reset on exec, so children are unaffected.

use std::io::{self, PipeReader, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::time::Duration;

use nix::libc;
use nix::poll::{PollFd, PollFlags};
pub use nix::sys::signal::Signal;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, sigaction};

use super::{terminal, wait};

pub const STOPS: [Signal; 3] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];

/// A bit for each signal that has come and has not been taken.
static CAUGHT: AtomicU64 = AtomicU64::new(0);
/// The pipe to which the handler writes, to wake whoever sleeps.
static WAKER: AtomicI32 = AtomicI32::new(-1);
/// Its other end. Neither is ever closed, so one pipe serves every `Signals`.
static WAKES: OnceLock<PipeReader> = OnceLock::new();

extern "C" fn note(signal: libc::c_int) {
    CAUGHT.fetch_or(1 << signal, SeqCst);
    // SAFETY: write is async-signal-safe, and the descriptor is never closed.
    unsafe { libc::write(WAKER.load(SeqCst), [0u8].as_ptr().cast(), 1) };
}

fn wakes() -> io::Result<&'static PipeReader> {
    if let Some(wakes) = WAKES.get() {
        return Ok(wakes);
    }
    let (wakes, waker) = io::pipe()?;
    terminal::never_block(&wakes)?;
    terminal::never_block(&waker)?;
    Ok(WAKES.get_or_init(|| {
        WAKER.store(waker.into_raw_fd(), SeqCst);
        wakes
    }))
}

/// Whether the signal is neither caught nor ignored.
pub fn is_default(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action this only fills in the present one, and all zeros is valid too.
    unsafe {
        libc::sigaction(signal as libc::c_int, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_DFL
    }
}

/// While this lives, its signals are noted instead of acted on.
pub struct Signals {
    wakes: &'static PipeReader,
    before: Vec<(Signal, SigAction)>,
}

impl Signals {
    pub fn catch(signals: &[Signal]) -> io::Result<Signals> {
        let wakes = wakes()?;
        let action =
            SigAction::new(SigHandler::Handler(note), SaFlags::SA_RESTART, SigSet::empty());
        let mut before = Vec::new();
        for &signal in signals {
            // SAFETY: `note` touches only atomics and calls only write.
            let old_action = unsafe { sigaction(signal, &action) }?;
            before.push((signal, old_action));
        }
        Ok(Signals { wakes, before })
    }

    /// Whether this signal has come since it was last asked about.
    pub fn take(&self, signal: Signal) -> bool {
        let bit = 1 << signal as u64;
        CAUGHT.fetch_and(!bit, SeqCst) & bit != 0
    }

    /// As `take`, for the first of `STOPS` that has come.
    pub fn take_stop(&self) -> Option<Signal> {
        STOPS.into_iter().find(|&signal| self.take(signal))
    }

    /// The first of its own signals that has come and has not been taken.
    pub fn pending(&self) -> Option<Signal> {
        let mut own = self.before.iter().map(|(signal, _)| *signal);
        own.find(|&signal| CAUGHT.load(SeqCst) & (1 << signal as u64) != 0)
    }

    /// Has its signals acted on as they were before.
    pub fn release(&mut self) {
        for (signal, action) in &self.before {
            // SAFETY: this puts back the action that the kernel gave us, which cannot be refused.
            let _ = unsafe { sigaction(*signal, action) };
        }
    }

    /// Whether it catches any signal at all.
    pub fn is_catching(&self) -> bool {
        !self.before.is_empty()
    }

    /// Sleeps until a signal comes, one of `others` is ready, or `limit` has passed. Says of each of
    /// `others`, in their order, whether it is ready.
    pub fn sleep(
        &self,
        others: &[(BorrowedFd, PollFlags)],
        limit: Option<Duration>,
    ) -> io::Result<Vec<bool>> {
        let own = (self.wakes.as_fd(), PollFlags::POLLIN);
        let mut polled: Vec<_> =
            others.iter().chain([&own]).map(|(fd, flags)| PollFd::new(*fd, *flags)).collect();
        wait::for_descriptors(&mut polled, limit)?;
        // Emptying the pipe lets the next sleep last.
        let mut wakes = self.wakes;
        while wakes.read(&mut [0; 64]).is_ok_and(|count| count > 0) {}
        Ok(polled.iter().map(|fd| fd.any().unwrap_or(true)).collect())
    }

    /// Sleeps until a signal comes or `limit` has passed.
    pub fn nap(&self, limit: Duration) -> io::Result<()> {
        self.sleep(&[], Some(limit))?;
        Ok(())
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.release();
    }
}
