//! Hosts: what holds a session's terminal. A host only starts `ra-session` and lets a person
//! attach. Whether a session lives is asked of its lock, so a host that hangs or vanishes misleads
//! no one.

kinds!(Host: tmux::Tmux, dtach::Dtach, background::Background);

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::systemd;
use crate::model::session::HostAddress;
use crate::sys::env;

const START_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_SOCKET_PATH: usize = 107;

/// All that a host, which may outlive many sessions, inherits from the dispatcher that starts it.
const INHERITED: [&str; 11] = [
    "PATH",
    "HOME",
    "USER",
    "SHELL",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TERM",
    "TZ",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
];

pub trait Host {
    /// The program that it needs, if any.
    fn program(&self) -> Option<&'static str>;

    /// Starts `wrapper launch_file`, and returns without waiting for it.
    fn start(&self, address: &HostAddress, wrapper: &Path, launch_file: &Path) -> Result<()>;

    /// The command that attaches a terminal, if one can be attached.
    fn attach(&self, address: &HostAddress) -> Option<Vec<String>>;
}

/// What is wrong with this host here, if anything.
pub fn lack(name: &str) -> Result<Option<String>> {
    let Some(program) = named(name)?.program() else { return Ok(None) };
    if env::which(program).is_some() {
        return Ok(None);
    }
    Ok(Some(format!(
        "{program} is not on the dispatcher's PATH; install it, or set host = \"background\""
    )))
}

/// The path for a new socket, if the kernel would take it.
fn socket_path(address: &HostAddress, name: &str) -> Result<PathBuf> {
    let path = address.socket_dir.join(name);
    ensure!(
        path.as_os_str().len() <= LONGEST_SOCKET_PATH,
        "{} is too long for a socket; shorten [paths] socket_dir",
        path.display()
    );
    Ok(path)
}

/// A command that outlives the dispatcher's unit, and has none of the dispatcher's secrets.
fn host_command(program: &Path) -> Command {
    let mut command = systemd::independent(program);
    command.env_clear();
    for name in INHERITED {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    command
}
