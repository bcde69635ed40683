//! tmux, on a private socket. The user's own tmux.conf is not read, since it could end or revive
//! sessions.

use std::path::Path;

use anyhow::Result;

use super::{Host, HostAddress, START_TIMEOUT, host_command, socket_path};
use crate::sys::job::{Job, Output};
use crate::sys::terminal::Size;

pub struct Tmux;

const SOCKET: &str = "tmux";
const RETRIES: usize = 4;
const OPTIONS: [(&str, &str); 2] =
    [("mouse", "on"), ("status-right", "Ctrl-B then D leaves it running")];

impl Host for Tmux {
    fn program(&self) -> Option<&'static str> {
        Some("tmux")
    }

    fn start(&self, address: &HostAddress, wrapper: &Path, launch_file: &Path) -> Result<()> {
        let mut output = new_session(address, wrapper, launch_file)?;
        for _ in 0..RETRIES {
            if !met_closing_server(&output) {
                break;
            }
            output = new_session(address, wrapper, launch_file)?;
        }
        output.checked("tmux")?;
        Ok(())
    }

    fn attach(&self, address: &HostAddress) -> Option<Vec<String>> {
        let socket = address.socket_dir.join(SOCKET);
        let exact_name = format!("={}", address.name);
        let words = ["tmux", "-S", &socket.to_string_lossy(), "attach", "-t", &exact_name];
        Some(words.map(String::from).into())
    }
}

fn new_session(address: &HostAddress, wrapper: &Path, launch_file: &Path) -> Result<Output> {
    let Size { rows, columns } = Size::DETACHED;
    let mut command = host_command(Path::new("tmux"));
    command.args(["-u", "-f", "/dev/null", "-S"]).arg(socket_path(address, SOCKET)?);
    for (option, value) in OPTIONS {
        command.args(["set-option", "-g", option, value, ";"]);
    }
    command.args(["new-session", "-d", "-s", &address.name]);
    command.args(["-x", &columns.to_string(), "-y", &rows.to_string()]);
    command.arg("--").args([wrapper, launch_file]);
    Ok(Job::new(command, START_TIMEOUT).output()?)
}

/// A server whose last session has just ended turns away the client that was connecting.
fn met_closing_server(output: &Output) -> bool {
    ["server exited", "lost server"].iter().any(|words| output.stderr.contains(words))
}
