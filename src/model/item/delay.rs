//! What an item waits out before it is tried again. Every delay ends by itself.

use std::time::Duration;

use crate::model::backoff::Backoff;
use crate::model::time::Time;

/// How long an admission holds its item if the poll that began it dies.
pub const LONGEST_ADMISSION: Duration = Duration::from_secs(8);

/// How many kills in a row an item goes on from. More than that, over a minute, are its own doing.
pub const MOST_KILLS: u32 = 9;
/// After this many it waits longer each time, so that it outlasts whatever is killing processes.
const KILLS_WITHOUT_DELAY: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StartDelay {
    #[default]
    None,
    /// A poll has just queued it, and is still reading its project board and its dependencies.
    Admission { since: Time },
    /// Its last start, or its last session, came to nothing.
    AfterFailure(Backoff),
}

impl StartDelay {
    pub fn length(self) -> Duration {
        match self {
            StartDelay::None => Duration::ZERO,
            StartDelay::Admission { .. } => LONGEST_ADMISSION,
            StartDelay::AfterFailure(backoff) => backoff.delay(),
        }
    }

    /// One that begins in the future means that the clock went back, which must not stall anything.
    pub fn is_over(self, now: Time) -> bool {
        match self {
            StartDelay::None => true,
            StartDelay::Admission { since } => now < since || now >= since + LONGEST_ADMISSION,
            StartDelay::AfterFailure(backoff) => backoff.is_over(now),
        }
    }

    /// `kills` counts this one.
    pub(super) fn after_kill(self, kills: u32, now: Time) -> StartDelay {
        match kills.saturating_sub(KILLS_WITHOUT_DELAY) {
            0 => self,
            failures => StartDelay::AfterFailure(Backoff::after_failures(failures, now)),
        }
    }

    pub(super) fn after_failure(self, now: Time) -> StartDelay {
        let so_far = match self {
            StartDelay::AfterFailure(backoff) => backoff,
            StartDelay::None | StartDelay::Admission { .. } => Backoff::default(),
        };
        StartDelay::AfterFailure(so_far.after_failure(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_admission_ends_by_itself_and_is_no_failure() {
        let admission = StartDelay::Admission { since: Time(10_000) };
        let is_over = [9_999, 10_000, 17_999, 18_000].map(|now| admission.is_over(Time(now)));
        assert_eq!(is_over, [true, false, false, true]);
        assert_eq!(admission.after_failure(Time(20_000)).length(), Duration::from_secs(1));
    }
}
