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
    /// A wait of some seconds that its maker means to end sooner, and that ends by itself if the
    /// maker dies.
    pub fn grace(now: Time) -> Backoff {
        Backoff { failures: 4, failed_at_ms: now.0 }
    }

    pub fn after_failure(self, now: Time) -> Backoff {
        Backoff { failures: self.failures.saturating_add(1), failed_at_ms: now.0 }
    }

    pub fn delay(self) -> Duration {
        match self.failures {
            0 => Duration::ZERO,
            failures => Duration::from_secs(1 << (failures - 1).min(16)).min(LONGEST),
        }
    }

    /// A failure in the future means that the clock went back, which must not stall anything.
    pub fn is_over(self, now: Time) -> bool {
        let failed_at = Time(self.failed_at_ms);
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
