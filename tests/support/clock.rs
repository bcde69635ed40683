//! A wall clock that is wrong, or that leaps. The monotonic clock is left alone, as by a suspend.

use std::fs;
use std::process::Command;

use super::cli::Cli;
use super::{Machine, write};

impl Machine {
    /// Puts the clock off by, say, `+400d`, for every process started since the first call.
    pub fn set_clock(&self, offset: &str) {
        let (file, draft) = (self.path("clock"), self.path("clock.new"));
        write(&draft, offset);
        fs::rename(draft, &file).unwrap();

        let mut faketime = Command::new("faketime");
        faketime.args(["now", "sh", "-c", "echo $LD_PRELOAD"]);
        self.set_env("LD_PRELOAD", Cli::from(faketime).exits(0).stdout.trim());
        self.set_env("FAKETIME_TIMESTAMP_FILE", file.to_str().unwrap());
        for name in ["FAKETIME_NO_CACHE", "DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"] {
            self.set_env(name, "1");
        }
    }
}
