//! Starting the server afresh, in the same process and on the same port.
//!
//! One failed accept ends tiny_http's listening for good, and a connection that takes the last
//! descriptor makes it panic. A new image frees every descriptor and thread, and needs none to be
//! free. Writing to the log may, so the new image logs the reason.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;
use std::{panic, thread};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::sys::env;

const VARIABLE: &str = "RA_WEB_RESTART";
/// Keeps a cause that lasts from making us spin.
const REST: Duration = Duration::from_millis(200);

/// What one image tells the next.
#[derive(Serialize, Deserialize)]
pub struct Restart {
    pub port: u16,
    pub reason: String,
}

impl Restart {
    /// The restart that began this image, if one did.
    pub fn last() -> Option<Restart> {
        serde_json::from_str(&env::var(VARIABLE)?).ok()
    }

    /// Returns only if it fails.
    pub fn exec(&self) -> Result<()> {
        thread::sleep(REST);
        let error = Command::new(env::sibling("ra-web")?)
            .args(std::env::args_os().skip(1))
            .env(VARIABLE, serde_json::to_string(self)?)
            .exec();
        Err(error).with_context(|| format!("{}, and ra-web cannot be started again", self.reason))
    }
}

/// From now on a panic on any thread restarts the server, where it would have aborted it.
pub fn on_panic(port: u16) {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let restart = Restart { port, reason: panic.to_string() };
        if restart.exec().is_err() {
            usual(panic);
        }
    }));
}
