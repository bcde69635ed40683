//! dtach: one socket for each session.

use std::path::Path;

use anyhow::Result;

use super::{Host, HostAddress, TIMEOUT, bare, socket};
use crate::sys::job::Job;

pub struct Dtach;

fn socket_name(address: &HostAddress) -> String {
    format!("{}.sock", address.name)
}

impl Host for Dtach {
    fn program(&self) -> Option<&'static str> {
        Some("dtach")
    }

    fn start(&self, address: &HostAddress, wrapper: &Path, file: &Path) -> Result<()> {
        let mut command = bare(Path::new("dtach"));
        command.arg("-n").arg(socket(address, &socket_name(address))?).args([wrapper, file]);
        Job::new(command, TIMEOUT).output()?.checked("dtach")?;
        Ok(())
    }

    fn attach(&self, address: &HostAddress) -> Option<Vec<String>> {
        let socket = address.socket_dir.join(socket_name(address));
        Some(["dtach", "-a", &socket.to_string_lossy(), "-r", "winch"].map(String::from).into())
    }
}
