//! Starts programs outside the systemd unit that we run in, since every process of a unit is killed
//! when the unit stops.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::sys::env;
use crate::sys::job::Job;

const IN_A_UNIT: &str = "INVOCATION_ID";

fn in_own_scope(program: &Path) -> Command {
    let mut command = Command::new("systemd-run");
    command
        .args(["--user", "--scope", "--collect", "--quiet", "--"])
        .arg(program)
        .env_remove(IN_A_UNIT);
    command
}

/// A system unit has `IN_A_UNIT` too, but may have no user manager to ask.
fn has_user_manager() -> bool {
    let probe = Job::new(in_own_scope(Path::new("true")), Duration::from_secs(10));
    probe.tail().is_ok_and(|(end, _)| end.is_success())
}

/// A command that outlives our unit, if we have one.
pub fn independent(program: &Path) -> Command {
    let can_leave = is_in_a_unit() && has_user_manager();
    let mut command = if can_leave { in_own_scope(program) } else { Command::new(program) };
    command.current_dir("/");
    command
}

pub fn is_in_a_unit() -> bool {
    env::var(IN_A_UNIT).is_some()
}
