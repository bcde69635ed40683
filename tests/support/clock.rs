//! A wall clock that is wrong, or that leaps. The monotonic clock is left alone, as by a suspend.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use super::{Machine, wait_for, write};

/// The loader expands $LIB.
const LIBRARY: &str = "/usr/$LIB/faketime/libfaketime.so.1";

/// Each ends when this process does, which closes its stdin.
static OWNERS: Mutex<Vec<Child>> = Mutex::new(Vec::new());

/// The library has a process make a semaphore for its children, named after its pid. They fail once
/// it has ended, as a session's dispatcher does. This gives the names of one that outlasts the test.
fn lasting_semaphore() -> String {
    wait_for("libfaketime makes its semaphore", || {
        let mut owner = Command::new("bash");
        owner.args(["-c", r#"echo "$FAKETIME_SHARED"; read -r"#]).env("LD_PRELOAD", LIBRARY);
        let mut owner = owner.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let names = BufReader::new(owner.stdout.take().unwrap()).lines().next();
        OWNERS.lock().unwrap().push(owner);
        // A killed process may have left one behind under the same pid.
        names?.ok().filter(|names| !names.is_empty())
    })
}

impl Machine {
    /// Puts the clock off by, say, `+400d`, for every process started since the first call.
    pub fn set_clock(&self, offset: &str) {
        let (file, draft) = (self.path("clock"), self.path("clock.new"));
        let is_first = !file.exists();
        write(&draft, offset);
        fs::rename(draft, &file).unwrap();
        if is_first {
            self.set_env("FAKETIME_SHARED", &lasting_semaphore());
        }
        self.set_env("LD_PRELOAD", LIBRARY);
        self.set_env("FAKETIME_TIMESTAMP_FILE", file.to_str().unwrap());
        for name in ["FAKETIME_NO_CACHE", "DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"] {
            self.set_env(name, "1");
        }
    }
}
