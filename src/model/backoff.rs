//! The one back-off: a second, doubling, up to five minutes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::Time;

const LONGEST: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Backoff {
    pub failures: u32,
    failed_at_ms: i64,
}

impl Backoff {
    /// The back-off after that many failures in a row, the last of them now.
    pub fn after_failures(failures: u32, now: Time) -> Backoff {
        Backoff { failures, failed_at_ms: now.0 }
    }

    pub fn failed_at(self) -> Time {
        Time(self.failed_at_ms)
    }

    pub fn after_failure(self, now: Time) -> Backoff {
        Backoff::after_failures(self.failures.saturating_add(1), now)
    }

    pub fn delay(self) -> Duration {
        match self.failures {
            0 => Duration::ZERO,
            failures => Duration::from_secs(1 << (failures - 1).min(16)).min(LONGEST),
        }
    }

    /// A failure in the future means that the clock went back, which must not stall anything.
    pub fn is_over(self, now: Time) -> bool {
        let failed_at = self.failed_at();
        now < failed_at || now >= failed_at + self.delay()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_doubles_from_a_second_to_five_minutes() {
        let mut backoff = Backoff::default();
        assert!(backoff.is_over(Time(0)));
        for seconds in [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300] {
            backoff = backoff.after_failure(Time(5000));
            assert!(!backoff.is_over(Time(4999 + seconds * 1000)));
            assert!(backoff.is_over(Time(5000 + seconds * 1000)));
        }
        assert!(backoff.is_over(Time(4000)));
    }
}
