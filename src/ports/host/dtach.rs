//! dtach, with one socket for each session.

use std::path::Path;

use anyhow::Result;

use super::{Host, HostAddress, START_TIMEOUT, host_command, socket_path};
use crate::sys::job::Job;

pub struct Dtach;

fn socket_name(address: &HostAddress) -> String {
    format!("{}.sock", address.name)
}

impl Host for Dtach {
    fn program(&self) -> Option<&'static str> {
        Some("dtach")
    }

    fn start(&self, address: &HostAddress, wrapper: &Path, launch_file: &Path) -> Result<()> {
        let mut command = host_command(Path::new("dtach"));
        command.arg("-n").arg(socket_path(address, &socket_name(address))?);
        command.args([wrapper, launch_file]);
        Job::new(command, START_TIMEOUT).output()?.checked("dtach")?;
        Ok(())
    }

    /// dtach keeps no screen, so `-r winch` has the agent draw it again.
    fn attach(&self, address: &HostAddress) -> Option<Vec<String>> {
        let socket = address.socket_dir.join(socket_name(address));
        let words = ["dtach", "-a", &socket.to_string_lossy(), "-r", "winch"];
        Some(words.map(String::from).into())
    }
}
