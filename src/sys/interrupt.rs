//! Being told to stop while we wait for a step or a gate.
//!
//! A job has a session of its own, so the signal never reaches it. We put off our death until the
//! job has been stopped, and then die of that same signal. So an interruption leaves only what a
//! kill would, and no caller can take it for a failure of the job.

use std::io::{self, Write};

use nix::sys::signal::raise;

use super::signals::{self, STOPS, Signals};

/// Runs `work`, which is to give the signals to its job as `stopped_by`. `what` is as in "gate".
///
/// A signal that is ignored, or that the command catches for itself, is left alone.
pub fn deferred<T>(what: &str, work: impl FnOnce(&Signals) -> T) -> io::Result<T> {
    let fatal: Vec<_> = STOPS.into_iter().filter(|&signal| signals::is_default(signal)).collect();
    let mut caught = Signals::catch(&fatal)?;
    let outcome = work(&caught);
    // Released before it is asked, so that no signal can come in between and be lost.
    caught.release();
    if let Some(signal) = caught.pending() {
        // The terminal may have gone.
        let _ =
            writeln!(io::stderr(), "robot-army: interrupted by {signal}; the {what} is stopped");
        raise(signal)?;
    }
    Ok(outcome)
}
