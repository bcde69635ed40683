//! Tests wait for conditions, never for a length of time.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it is generous enough for a loaded machine.
const PATIENCE: Duration = Duration::from_secs(45);

/// Asks until there is an answer.
#[track_caller]
pub fn wait_for<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for this: {what}");
        sleep((began.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(200)));
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
