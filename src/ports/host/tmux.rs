//! tmux, on a private socket. The user's own tmux.conf is not read, since it could end or revive
//! sessions.

use std::path::Path;

use anyhow::Result;

use super::{Host, HostAddress, TIMEOUT, bare, socket};
use crate::sys::job::Job;
use crate::sys::terminal::Size;

pub struct Tmux;

const SOCKET: &str = "tmux";

/// A server whose last session has just ended turns away the client that was connecting.
const TRIES: usize = 5;

impl Host for Tmux {
    fn program(&self) -> Option<&'static str> {
        Some("tmux")
    }

    fn start(&self, address: &HostAddress, wrapper: &Path, file: &Path) -> Result<()> {
        let Size { rows, columns } = Size::DETACHED;
        for tried in 1.. {
            let mut command = bare(Path::new("tmux"));
            command.args(["-u", "-f", "/dev/null", "-S"]).arg(socket(address, SOCKET)?);
            command.args([
                "new-session",
                "-d",
                "-s",
                &address.name,
                "-x",
                &columns.to_string(),
                "-y",
                &rows.to_string(),
                "--",
            ]);
            command.args([wrapper, file]);
            let output = Job::new(command, TIMEOUT).output()?;
            if tried == TRIES
                || !["server exited", "lost server"]
                    .iter()
                    .any(|words| output.stderr.contains(words))
            {
                output.checked("tmux")?;
                break;
            }
        }
        Ok(())
    }

    fn attach(&self, address: &HostAddress) -> Option<Vec<String>> {
        let socket = address.socket_dir.join(SOCKET);
        Some(
            ["tmux", "-S", &socket.to_string_lossy(), "attach", "-t", &format!("={}", address.name)]
                .map(String::from)
                .into(),
        )
    }
}
