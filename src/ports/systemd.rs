//! The systemd user manager. Every process of a unit is killed when the unit stops, so what must
//! outlive ours is started outside it.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::sys::env;
use crate::sys::job::Job;

const IN_A_UNIT: &str = "INVOCATION_ID";
const TIMEOUT: Duration = Duration::from_secs(10);

/// The options for a scope, the best first. By default one process that runs out of memory ends
/// its whole scope, which under tmux is every session. An older systemd has no such policy for
/// scopes, and refuses the property.
const SCOPE_OPTIONS: [&[&str]; 2] = [&["--property=OOMPolicy=continue"], &[]];

fn in_own_scope(program: &Path, options: &[&str]) -> Command {
    let mut command = Command::new("systemd-run");
    command.args(["--user", "--scope", "--collect", "--quiet"]).args(options);
    command.arg("--").arg(program).env_remove(IN_A_UNIT);
    command
}

/// `None` if no scope can be made: a system unit has `IN_A_UNIT` too, but may have no user manager.
fn accepted_options() -> Option<&'static [&'static str]> {
    SCOPE_OPTIONS.into_iter().find(|options| {
        let probe = Job::new(in_own_scope(Path::new("true"), options), TIMEOUT);
        probe.tail().is_ok_and(|(end, _)| end.is_success())
    })
}

/// A command that outlives our unit, if we have one. It is in that unit until its program runs, so
/// the caller must not exit before it has heard from the program.
pub fn independent(program: &Path) -> Command {
    let options = if is_in_a_unit() { accepted_options() } else { None };
    let mut command = match options {
        Some(options) => in_own_scope(program, options),
        None => Command::new(program),
    };
    command.current_dir("/");
    command
}

/// Whether the user's manager runs from boot, and after the last logout.
pub fn lingers() -> io::Result<bool> {
    let mut command = Command::new("loginctl");
    command.args(["show-user", &env::user_id().to_string(), "--property=Linger", "--value"]);
    Ok(Job::new(command, TIMEOUT).output()?.checked("loginctl")?.text() == "yes")
}

pub fn is_in_a_unit() -> bool {
    env::var(IN_A_UNIT).is_some()
}
