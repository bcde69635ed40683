//! Waiting, in awake time: `Instant` stands still while the machine sleeps.

use std::io;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollTimeout, poll};

/// Asks, ever less often, until there is an answer or `limit` has passed.
pub fn until<T, E>(
    limit: Duration,
    mut ask: impl FnMut() -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    let start = Instant::now();
    loop {
        let answer = ask()?;
        if answer.is_some() || start.elapsed() >= limit {
            return Ok(answer);
        }
        sleep((start.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(100)));
    }
}

/// Sleeps until a descriptor is ready, a signal is caught, or `limit` has passed.
pub fn for_descriptors(descriptors: &mut [PollFd], limit: Option<Duration>) -> io::Result<()> {
    let timeout = match limit {
        // Rounding up keeps a caller from waking just short of its limit.
        Some(limit) => PollTimeout::try_from(limit.as_millis() + 1).unwrap_or(PollTimeout::MAX),
        None => PollTimeout::NONE,
    };
    match poll(descriptors, timeout) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
