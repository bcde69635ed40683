//! A wall clock that is wrong, or that leaps. The monotonic clock is left alone, as by a suspend.

use std::fs;

use super::{Machine, write};

impl Machine {
    /// Puts the clock off by, say, `+400d`, for every process started since the first call.
    pub fn set_clock(&self, offset: &str) {
        let (file, draft) = (self.path("clock"), self.path("clock.new"));
        write(&draft, offset);
        fs::rename(draft, &file).unwrap();

        // The loader expands $LIB. The faketime command would give this too, but it also makes a
        // semaphore named after its pid, and fails where a killed process has left one behind.
        self.set_env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketime.so.1");
        self.set_env("FAKETIME_TIMESTAMP_FILE", file.to_str().unwrap());
        for name in ["FAKETIME_NO_CACHE", "DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"] {
            self.set_env(name, "1");
        }
    }
}
